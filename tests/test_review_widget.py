import pytest
from review_helpers import answers, button, click, edit, page_of, read_csv, written

from postabs import Review, Reviewer, write_table

pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning:postabs")


@pytest.fixture
def path(tmp_path):
    return written(tmp_path / "a.csv")


def test_each_decision_is_saved_and_the_work_resumes(path):
    widget = Reviewer(path)
    assert "Question 1 of 4, id <bdi>0</bdi>" in page_of(widget)
    click(widget, "Option 2")
    Review(path).decide("3", typed="a colleague's")
    widget.typed.value = "=Bob"
    click(widget, "Save typed")
    widget.close()

    resumed = Reviewer(path)
    assert resumed.position == 2
    click(resumed, "No answer")
    expected = {"0": "0042", "1": "=Bob", "2": "", "3": "a colleague's"}
    assert Review(path).verdicts() == expected
    assert resumed.message.value == "4 of 4 reviewed"
    assert "postabs review" in page_of(resumed)


def test_the_users_text_stays_text(tmp_path):
    table = answers(1, topic="<img src=x>", ids=["<i>"]).assign(typed_answer="")
    write_table(table, tmp_path / "a.csv")
    page = page_of(Reviewer(tmp_path / "a.csv"))
    assert "<img" not in page and "<i>" not in page
    assert page.count("&lt;img") == 3  # the question, a sentence and the passage


def test_after_a_sort_the_answer_goes_to_the_question_shown(path):
    widget = Reviewer(path)
    read_csv(path).iloc[[3, 2, 0]].to_csv(path, index=False)
    click(widget, "Option 1")
    assert Review(path).verdicts() == {"0": "Ann 0"}


def test_a_conflict_is_shown_and_settled_by_the_reviewer(path):
    widget = Reviewer(path)
    for key, label in [("0", "Keep theirs"), ("1", "Use mine")]:
        Review(path).decide(key, typed="Bob")
        click(widget, "Option 1")
        assert "someone else has just answered “Bob”" in page_of(widget)
        click(widget, label)
    assert Review(path).verdicts() == {"0": "Bob", "1": "Ann 1"}


def test_the_last_question_is_shared_with_a_note(tmp_path):
    path = written(tmp_path / "a.csv", 2)
    widgets = [Reviewer(path) for _ in range(3)]
    assert [widget.position for widget in widgets] == [0, 1, 0]
    assert "Another reviewer" in page_of(widgets[2])


def test_a_second_click_on_one_button_does_nothing(path):
    option = button(Reviewer(path), "Option 1")
    option.click()
    option.click()
    assert Review(path).verdicts() == {"0": "Ann 0"}


def test_back_drafts_and_an_empty_box(path):
    widget = Reviewer(path)
    click(widget, "Option 1")
    widget.typed.value = "a draft"
    click(widget, "Skip")
    assert (widget.position, widget.typed.value) == (2, "")
    click(widget, "Back")
    assert widget.position == 0
    click(widget, "Save typed")
    assert Review(path).verdicts() == {"0": "Ann 0"}
    click(widget, "Clear")
    click(widget, "Skip")
    assert (widget.position, widget.typed.value) == (1, "a draft")
    assert Review(path).verdicts() == {}


def test_a_bad_cell_is_named_and_left_alone(path):
    widget = Reviewer(path)
    edit(path, 1, choice="Maria")
    click(widget, "Option 1")
    assert "row 3: the choice &#x27;Maria&#x27;" in page_of(widget)
    assert widget.position == 2
    assert read_csv(path)["choice"].tolist() == ["1", "Maria", "", ""]


def test_a_file_that_is_gone_is_reported_and_the_text_stays(path):
    widget = Reviewer(path)
    path.unlink()
    widget.typed.value = "Bob"
    click(widget, "Save typed")
    assert "Not saved" in page_of(widget)
    assert widget.typed.value == "Bob"


def test_opening_puts_lost_decisions_back_in_the_file(path):
    old_copy = path.read_bytes()
    Review(path).decide("0", 1)
    path.write_bytes(old_copy)
    assert "Restored 1" in page_of(Reviewer(path))
    assert read_csv(path)["choice"][0] == "1"


def test_a_huge_passage_is_shown_around_its_options(tmp_path):
    filler = "Nothing happened. " * 30_000
    path = written(tmp_path / "a.csv", 1, passage=f"{filler}Ann 0 won. {filler}")
    page = page_of(Reviewer(path))
    assert "<mark>Ann 0</mark><sup" in page
    assert len(page) < 50_000
