"""The review widget in a real JupyterLab."""

from browser import PATIENCE, lab, page, run_all
from playwright.sync_api import expect
from review_helpers import written

from postabs import Review

__all__ = ["lab", "page"]


def test_an_hours_work_in_jupyterlab(lab, page, tmp_path):
    passage = "A line.\n" * 300 + "Ann 0 won with 0042, or Ann 1, Ann 2, Ann 3, Ann 4."
    path = written(tmp_path / "a.csv", 6, passage=passage)
    page.set_viewport_size({"width": 1024, "height": 768})
    run_all(page, lab("import postabs\npostabs.Reviewer('a.csv')"))
    widget = page.locator(".postabs-review")
    box = widget.locator("input")

    def expect_question(number):
        expect(widget).to_contain_text(f"Question {number} of 6", timeout=PATIENCE)

    expect_question(1)
    assert widget.evaluate("w => w.scrollWidth <= w.clientWidth")
    assert widget.bounding_box()["height"] < 500
    assert widget.locator(".postabs-passage mark").all_inner_texts() == [
        "Ann 0",
        "0042",
    ]

    box.click()
    for number in (2, 3):  # the same text twice, with no click between
        page.keyboard.type("Bob, typed at speed\n")
        expect_question(number)
        expect(box).to_have_value("")
        expect(box).to_be_focused()

    page.keyboard.type("a dra")
    widget.get_by_role("button", name="Skip").click()
    expect_question(4)
    widget.get_by_role("button", name="Option 1").dblclick(delay=60)
    expect_question(5)
    for number in (6, 3):
        widget.get_by_role("button", name="Skip").click()
        expect_question(number)
    expect(box).to_have_value("a dra")
    box.press("End")
    page.keyboard.type("ft\n")
    expect_question(5)

    typed = "Bob, typed at speed"
    expected = {"0": typed, "1": typed, "2": "a draft", "3": "Ann 3"}
    assert Review(path).verdicts() == expected
    expect(page.locator("[data-mime-type$='stderr']")).to_have_count(0)
