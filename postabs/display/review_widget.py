"""The notebook widget in which a person answers questions and checks answers."""

import shlex
from collections.abc import Callable
from functools import partial
from html import escape
from pathlib import Path

import ipywidgets as widgets
from IPython.core.getipython import get_ipython

from postabs.data.sentences import sentence_around
from postabs.deploy.review.checks import Mark
from postabs.deploy.review.columns import NO_ANSWER, options_in
from postabs.deploy.review.desk import Desk
from postabs.deploy.review.identity import Question
from postabs.deploy.review.rows import Row
from postabs.deploy.review.saving import Conflict
from postabs.deploy.review.verdicts import Verdict
from postabs.display import review_html as html
from postabs.display.review_controls import AnswerBox, DecisionButtons
from postabs.display.text_box import text_box
from postabs.errors import InputError
from postabs.io.layout import plain_name

_latest_desks: dict[Path, Desk] = {}  # by file, in this notebook


def _take_over(desk: Desk) -> None:
    """A notebook is one person. If they run the cell again, they get their question."""
    if get_ipython() is None:
        return
    path = desk.file.path.resolve()
    if path in _latest_desks:
        _latest_desks[path].leave()
    _latest_desks[path] = desk


def _sentence_of(mark: Mark, passage: str) -> str:
    """The sentence that holds a marked answer, or "" if none is known to."""
    end = mark.start + len(mark.said)
    if not mark.said or passage[mark.start : end] != mark.said:
        return ""
    return sentence_around(passage, mark.start, end)


class Reviewer(widgets.VBox):
    """Shows a sheet's abstained questions one at a time, and saves each decision.

    Answers that are marked to be checked come among them, to confirm or correct. It
    opens at the first question that is left. Several people may use it on one file at
    once, and are given different questions.

    Args:
        path: A file that `answer` wrote.
        encoding: That of a text file which is not UTF-8.

    Raises:
        InputError: If the file is no such sheet.

    Example:
        >>> postabs.Reviewer("answers.xlsx")
    """

    def __init__(self, path: str | Path, encoding: str = "utf-8") -> None:
        super().__init__()
        self._desk = Desk(Path(path), encoding)
        _take_over(self._desk)
        self._drafts: dict[Question, str] = {}
        self._option_rows: list[widgets.HBox] = []

        # These stay in place from question to question, so that focus stays too.
        self.message = text_box()
        self.typed = AnswerBox(on_enter=self._save_typed)
        self._buttons = DecisionButtons(on_ignored=self.typed.take_focus)
        self._question = text_box()
        self._options = widgets.VBox(layout={"max_height": "16em", "flex": "none"})
        self._deciding = widgets.HBox(layout={"flex": "none"})
        self._skip = self._moving_button("Skip", self._desk.advance)
        self._back = self._moving_button("Back", self._desk.back)
        self._alert = text_box()
        self._alert_buttons = widgets.HBox()
        self._passage = text_box()
        actions = widgets.HBox(
            [self.typed, self._deciding, self._skip, self._back],
            layout={"flex_flow": "row wrap"},
        )
        self.children = [
            self.message,
            self._question,
            self._options,
            actions,
            self._alert,
            self._alert_buttons,
            self._passage,
            widgets.HTML(html.STYLE, layout={"display": "none"}),
        ]
        self.add_class("postabs-review")
        self._move(self._desk.advance)

    def __repr__(self) -> str:
        sheet = self._desk.sheet
        marked = sum(sheet.asked[each][0].mark is not None for each in sheet.queue)
        work = f"{len(sheet.queue) - marked} abstained questions"
        if marked:
            work += f" and {marked} answers to check"
        return f"Reviewer of {work} (run the notebook to use it)"

    @property
    def position(self) -> int:
        """The place of the question on show among those to review, from 0."""
        return self._desk.position

    def close(self) -> None:
        """Remove the widget, and leave its question to other reviewers."""
        if hasattr(self, "_desk"):  # not if the file could not be opened
            self._desk.leave()
        super().close()

    # What the reviewer does

    def _moving_button(self, label: str, step: Callable[[], None]) -> widgets.Button:
        def pressed(_: widgets.Button) -> None:
            if self._desk.row:
                self._drafts[self._desk.row.question] = self.typed.value
            self._move(step)

        layout = {"flex": "none", "width": "5em"}
        button = widgets.Button(description=label, layout=layout)
        button.on_click(pressed)
        return button

    def _move(self, step: Callable[[], None]) -> None:
        trouble = []
        try:
            step()
            self._desk.file.restore()
        except (InputError, OSError) as error:
            trouble.append(str(error))
        self._show(trouble)

    def _save_typed(self) -> None:
        text = self.typed.value.strip()
        if plain_name(text) == NO_ANSWER:
            self._save("")
        elif text:
            self._save(text, as_typed=True)

    def _save(self, verdict: Verdict, as_typed: bool = False) -> None:
        row = self._desk.row
        if row is None:
            return
        try:
            self._desk.decide(verdict, as_typed)
        except Conflict as conflict:
            self._show_conflict(conflict.theirs, verdict, as_typed)
        except (InputError, OSError) as error:
            self._alert.value = html.notices_html([f"Not saved: {error}"])
        else:
            self._drafts.pop(row.question, None)
            if verdict is None:
                self._show([])
            else:
                self._move(self._desk.advance)

    # What the reviewer sees

    def _show_conflict(self, theirs: Verdict, mine: Verdict, as_typed: bool) -> None:
        def use_mine() -> None:
            self._desk.known = theirs
            self._save(mine, as_typed)

        self._alert.value = html.notices_html(
            [f"Not saved: someone else has just answered “{theirs or NO_ANSWER}”."]
        )
        self._alert_buttons.children = [
            self._buttons.make("Keep theirs", partial(self._move, self._desk.advance)),
            self._buttons.make("Use mine", use_mine),
        ]

    def _show(self, trouble: list[str]) -> None:
        desk = self._desk
        self._buttons.retire()
        self.message.value = (
            f"{len(desk.reviewed())} of {len(desk.sheet.queue)} reviewed"
        )
        problems = [f"To mend in the file: {each}" for each in desk.sheet.problems()]
        self._alert.value = html.notices_html(trouble + problems + desk.sheet.notices)
        self._alert_buttons.children = []
        self._back.disabled = not desk.can_go_back
        for control in (self.typed, self._skip):
            control.layout.display = None if desk.row else "none"
        if desk.row:
            self._show_question(desk.row)
            self.typed.take_focus()
        else:
            self._show_end()

    def _show_question(self, row: Row) -> None:
        desk = self._desk
        heading = html.question_html(
            row.cells, desk.position + 1, len(desk.sheet.queue)
        )
        deciding = [
            self._buttons.make("Save typed", self._save_typed),
            self._buttons.make("No answer", partial(self._save, "")),
        ]
        if row.mark:
            heading += html.check_html(row.mark.said)
        if desk.known is not None:
            heading += f"So far: {html.isolated(desk.known or NO_ANSWER)}"
            deciding.append(self._buttons.make("Clear", partial(self._save, None)))
        elif desk.is_shared:
            heading += "<i>Another reviewer has this question open too.</i>"
        self._question.value = heading
        self._deciding.children = deciding
        self.typed.value = self._drafts.get(
            row.question, str(row.cells["typed_answer"])
        )

        evidence = {}
        for number, option in options_in(row.cells).items():
            evidence[number] = option, row.cells.get(f"sentence_{number}", "")
        passage = row.cells.get("context", "")
        if row.mark:  # the system's answer is the only option, and has no number
            evidence = {"": (row.mark.said, _sentence_of(row.mark, passage))}
        self._show_options(evidence)
        self._passage.value = html.passage_html(passage, evidence)

    def _show_options(self, evidence: dict[str, tuple[str, str]]) -> None:
        while len(self._option_rows) < len(evidence):
            line = widgets.HBox([text_box()], layout={"flex": "none"})
            line.children[0].layout.flex = "1"
            self._option_rows.append(line)
        lines = self._option_rows[: len(evidence)]
        for line, number in zip(lines, evidence, strict=True):
            option, sentence = evidence[number]
            text = line.children[-1]
            text.value = html.option_html(option or NO_ANSWER, sentence)
            label = f"Option {number}" if number else "Confirm"
            pick = self._buttons.make(label, partial(self._save, option))
            line.children = [pick, text]
        self._options.children = lines

    def _show_end(self) -> None:
        self._options.children = []
        self._deciding.children = []
        self._passage.value = ""
        path = self._desk.file.path
        merged = path.with_stem(f"{path.stem}-merged")
        command = shlex.join(["postabs", "review", str(path), "--out", str(merged)])
        self._question.value = (
            "<b>No open question is left.</b> Next, merge the decisions:<br>"
            f"<code>{escape(command)}</code><br>"
            f"or <code>{escape(f'postabs.Review({str(path)!r}).merged()')}</code>"
        )
