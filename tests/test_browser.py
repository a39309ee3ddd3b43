from browser import PATIENCE, lab, page, run_all
from playwright.sync_api import expect

__all__ = ["lab", "page"]


def test_a_slider_moves_the_plot_in_jupyterlab(lab, page):
    run_all(page, lab("import postabs\npostabs.Explorer()"))
    counts, picture = (
        page.get_by_text("The reader answers"),
        page.locator("img.widget-image"),
    )
    expect(counts).to_be_visible(timeout=PATIENCE)
    words, pixels = counts.inner_text(), picture.screenshot()

    for _ in range(5):
        page.locator(".noUi-handle").first.press("ArrowRight")
    expect(page.locator(".widget-readout").first).to_have_text("0.60")
    expect(counts).not_to_have_text(words, timeout=PATIENCE)
    assert picture.screenshot() != pixels
