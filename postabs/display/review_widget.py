"""The notebook widget in which a person answers abstained questions."""

from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from postabs.deploy.review import NO_ANSWER, Review
from postabs.display.text_box import text_box
from postabs.errors import InputError


class Reviewer(widgets.VBox):
    """Opens a file that `answer` wrote at its first open question, and saves after every choice."""

    def __init__(self, path: str | Path, encoding: str = "utf-8") -> None:
        super().__init__()
        self.review = Review(path, encoding)
        self.ids = self.review.queue["id"].tolist()
        self.message, self.typed = (
            text_box(),
            widgets.Text(placeholder="or type the answer"),
        )
        self._show(self._next_open(0))

    def __repr__(self) -> str:
        return f"Reviewer of {len(self.ids)} abstained questions (run the notebook to use it)"

    def _next_open(self, start: int) -> int:
        done = self.review.verdicts()
        order = [*range(start, len(self.ids)), *range(start)]
        return next((at for at in order if self.ids[at] not in done), len(self.ids))

    @staticmethod
    def _button(label: str, action: Any) -> widgets.Button:
        button = widgets.Button(description=label, layout={"flex": "none"})
        button.on_click(lambda _: action())
        return button

    def _enter(self, choice: int | str = "", typed: str = "") -> None:
        try:
            self.review.decide(self.ids[self.position], choice, typed.strip())
        except (InputError, OSError) as error:
            self.message.value = f"<b>Not saved:</b> {escape(str(error))}"
        else:
            self._show(self._next_open(self.position))

    def _show(self, position: int) -> None:
        self.position, done = position, self.review.verdicts()
        self.message.value = (
            f"{len(done.keys() & set(self.ids))} of {len(self.ids)} reviewed"
        )
        back = self._button("Back", lambda: self._show(max(position - 1, 0)))
        if position >= len(self.ids):
            self.children = [self.message, back]
            return
        row = self.review.queue.iloc[position]
        self.typed.value = row["typed_answer"]
        so_far = (
            f"<br>So far: {escape(done[row['id']] or NO_ANSWER)}"
            if row["id"] in done
            else ""
        )
        options = []
        for number in range(1, len(row)):
            if row.get(f"option_{number}"):
                sentence = escape(
                    row.get(f"sentence_{number}") or row[f"option_{number}"]
                )
                pick = self._button(
                    f"Option {number}", lambda number=number: self._enter(number)
                )
                options.append(
                    widgets.HBox(
                        [
                            pick,
                            text_box(
                                sentence.replace("⟦", "<mark>").replace("⟧", "</mark>")
                            ),
                        ]
                    )
                )
        actions = [
            self.typed,
            self._button("Save typed", lambda: self._enter(typed=self.typed.value)),
            self._button("No answer", lambda: self._enter(NO_ANSWER)),
            self._button("Skip", lambda: self._show((position + 1) % len(self.ids))),
            back,
        ]
        passage = f"<details><summary>Passage</summary>{escape(row.get('context', ''))}</details>"
        question = text_box(f"<b>{escape(row['question'])}</b>{so_far}")
        self.children = [
            self.message,
            question,
            *options,
            widgets.HBox(actions),
            text_box(passage),
        ]
