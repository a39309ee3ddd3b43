from browser import PATIENCE, lab, page, run_all
from playwright.sync_api import expect

__all__ = ["lab", "page"]

EXPLORER = """
import pandas as pd
import postabs
from IPython.display import HTML, display
from postabs.display.explorer import marked_passage
span = pd.DataFrame({"start": [0], "end": [3], "probability": [0.1]})
display(HTML(marked_passage("Ann won.", span)), postabs.Explorer())
"""


def test_the_explorers_controls_work_in_jupyterlab(lab, page, record):
    run_all(page, lab(EXPLORER))
    counts = page.get_by_text("The reader answers")
    picture = page.locator("img.widget-image")
    data = page.locator(".widget-dropdown select").nth(0)
    method = page.locator(".widget-dropdown select").nth(1)

    def expect_shown(set_name, name, threshold=0.5):
        gains = record[set_name].result(name).improvement(name, [threshold])
        points = f"{gains['improvement'].iloc[0]:.2f} points"
        expect(counts).to_contain_text(points, timeout=PATIENCE)
        expect(counts).to_contain_text(f"{name} answers")
        expect(method).to_have_value(name)

    expect_shown("SQuAD", "retop")
    data.select_option("SQuAD2")  # it has no retop
    expect_shown("SQuAD2", "merge")
    data.select_option("SQuAD")
    expect_shown("SQuAD", "retop")
    method.select_option("hi")
    expect_shown("SQuAD", "hi")
    expect(counts).to_contain_text("perfect simulated person")
    pixels = picture.screenshot()
    method.select_option("retop")
    expect_shown("SQuAD", "retop")
    assert picture.screenshot() != pixels

    pixels = picture.screenshot()
    for _ in range(5):
        page.locator(".noUi-handle").first.press("ArrowRight")
    expect_shown("SQuAD", "retop", 0.6)
    assert picture.screenshot() != pixels

    # Black on an opaque, light colour can be read in a dark theme too.
    mark = page.locator(".jp-OutputArea mark")
    expect(mark).to_have_css("color", "rgb(0, 0, 0)")
    expect(mark).to_have_css("background-color", "rgb(253, 228, 185)")
