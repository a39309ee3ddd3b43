"""The explorer: a notebook widget for trying thresholds on a run."""

import io
from collections.abc import Mapping
from html import escape
from itertools import pairwise
from typing import Any

import ipywidgets as widgets
import pandas as pd

from postabs import plots
from postabs.display.text_box import text_box
from postabs.experiment.answers import READER
from postabs.experiment.record import Run, load_runs
from postabs.methods.registry import make_method
from postabs.plots.theme import figure_of, hidden_axes

_HUMAN = ("hi", "hi-retop")
_BLENDING = ("retop", "hi-retop")  # the methods that have an alpha
_PERSON = (
    "Here a perfect simulated person picks a right option whenever one is offered, so "
    "this is an upper bound, and not comparable with the automatic methods."
)


def marked_passage(context: str, candidates: pd.DataFrame) -> str:
    """The passage as HTML, shaded by how much probability lies on each stretch."""
    spans = candidates[candidates["end"] > 0]
    cuts = sorted({0, len(context), *spans["start"], *spans["end"]})
    pieces = []
    for start, end in pairwise(cuts):
        text = escape(context[start:end])
        covering = spans[(spans["start"] <= start) & (spans["end"] >= end)]
        if len(covering):
            mass = covering["probability"].sum()
            # Both colours are opaque, so that a dark theme changes neither.
            lightness = 90 - 40 * min(mass, 1)
            style = f"color:black;background:hsl(38,95%,{lightness:.0f}%)"
            text = f'<mark style="{style}" title="{mass:.2f}">{text}</mark>'
        pieces.append(text)
    return "".join(pieces)


def _row_of(*controls: widgets.Widget) -> widgets.HBox:
    return widgets.HBox(controls, layout={"flex_flow": "row wrap"})


class Explorer(widgets.VBox):
    """A notebook widget that shows what a method adds to the reader, at any threshold.

    Pick a run and a method, and move the threshold and REToP's alpha. If the run holds
    its text, step through the questions that the method answers. No model is loaded.

    Args:
        runs: One `Run`, or several by name. By default, the recorded study.

    Attributes:
        runs: The runs, by name.
        data: The dropdown of runs. Setting a control's `value` is the same as using it.
        method: The dropdown of the chosen run's methods.
        threshold: The slider for what a confidence must exceed.
        alpha: The slider for REToP's alpha. It starts at the value that was run.
        number: Which of the newly answered questions is shown, from 1.
        counts: The sentences on the chosen threshold.
        picture: Risk against coverage, with a dot at that threshold on each curve.
        passage: The question, its answers, and the passage with the reader's
            candidates shaded.

    Example:
        >>> explorer = postabs.Explorer()
        >>> explorer.threshold.value = 0.4
        >>> explorer
    """

    def __init__(self, runs: Run | Mapping[str, Run] | None = None) -> None:
        if isinstance(runs, Run):
            runs = {runs.title: runs}
        self.runs = runs or load_runs()
        self.data = widgets.Dropdown(options=list(self.runs), description="Data set")
        self.method = widgets.Dropdown(description="Method")
        self.threshold = widgets.FloatSlider(
            0.5, min=0, max=1, step=0.02, description="Threshold"
        )
        self.alpha = widgets.FloatSlider(
            0.6, min=0, max=1, step=0.05, description="Alpha"
        )
        self.number = widgets.BoundedIntText(1, min=1, description="Question")
        self.counts = text_box()
        self.picture = widgets.Image(format="png")
        self.picture.layout.width = "560px"
        self.picture.layout.max_width = "95%"
        self.passage = text_box()
        super().__init__(
            [
                _row_of(self.data, self.method),
                _row_of(self.threshold, self.alpha),
                self.counts,
                self.picture,
                self.number,
                self.passage,
            ]
        )

        # Each step below ends by calling the next, so a control redoes only what
        # depends on it.
        self._steps = {
            self.data: self._list_methods,
            self.method: self._take_method,
            self.alpha: self._draw_curves,
            self.threshold: self._show_threshold,
            self.number: self._show_question,
        }
        self._wanted: str | None = None
        self._busy = False
        for control in self._steps:
            control.observe(self._changed, "value")
        self._changed({"owner": self.data})

    @property
    def run(self) -> Run:
        """The `Run` that is chosen."""
        return self.runs[self.data.value]

    def _changed(self, change: Mapping[str, Any]) -> None:
        if self._busy:
            return  # a step is setting a later control, and will get to it
        self._busy = True
        try:
            self._steps[change["owner"]]()
        finally:
            self._busy = False

    def _list_methods(self) -> None:
        """Show the method that the user last chose, or else an automatic one."""
        names = self.run.methods or [READER]
        facts = self.run.about.methods
        automatic = [name for name in facts if facts[name].method not in _HUMAN]
        self.method.options = names
        if self._wanted in names:
            self.method.value = self._wanted
        else:
            self.method.value = (automatic or names)[0]
        self._reset_alpha()

    def _take_method(self) -> None:
        self._wanted = self.method.value
        self._reset_alpha()

    def _reset_alpha(self) -> None:
        facts = self.run.about.methods.get(self.method.value)
        if facts and facts.method in _BLENDING:
            self.alpha.disabled = False
            self.alpha.value = facts.settings["alpha"]
        else:
            self.alpha.disabled = True
        self._draw_curves()

    def _draw_curves(self) -> None:
        method = self.method.value
        if not self.alpha.disabled:
            facts = self.run.about.methods[method]
            if self.alpha.value != facts.settings["alpha"]:
                settings = facts.settings | {"alpha": self.alpha.value}
                method = make_method(facts.method, settings)
        self._result = self.run.result(method)

        curves = {READER: self._result.curve()}
        if self._result.methods:
            sequence = f"{READER}+{self.method.value}"
            if self._result.human:
                sequence += " (a perfect person)"
            curves[sequence] = self._result.curve(None, READER)
        ax = hidden_axes(5.6, 3.4)
        self._figure = figure_of(ax)
        # A fixed place, as laying it out anew would slow the slider.
        self._figure.set_layout_engine(None)
        ax.set_position((0.12, 0.15, 0.85, 0.82))
        plots.risk_coverage(curves, ax)
        (self._before,) = ax.plot([], [], "o", color=plots.colour(READER))
        (self._after,) = ax.plot([], [], "o", color=plots.colour(self.method.value))
        self._show_threshold()

    def _show_threshold(self) -> None:
        threshold = round(self.threshold.value, 9)  # a slider's steps add up inexactly
        row = self._result.improvement(None, [threshold]).iloc[0]
        self._before.set_data([row["reader coverage"]], [row["reader risk"]])
        self._after.set_data([row["coverage"]], [row["risk"]])
        picture = io.BytesIO()
        quickly = {"compress_level": 1}
        self._figure.savefig(picture, format="png", dpi=100, pil_kwargs=quickly)
        self.picture.value = picture.getvalue()

        self._rescued = self._result.rescued(None, threshold)
        self.counts.value = self._in_words(row)
        self.number.max = max(len(self._rescued), 1)
        self._show_question()

    def _in_words(self, row: pd.Series) -> str:
        name = escape(self.method.value)
        questions = f"{len(self._result.questions):,} questions"
        if len(self._result.questions) < len(self.run.questions):
            questions = f"the {questions} that {name} scored"
        sentences = [
            f"The reader answers {row['reader coverage']:.1f}% of {questions} at "
            f"threshold {row.name}."
        ]
        sentences.append(f"It is {escape(self.run.about.reader.title)}.")
        if not self._result.methods:
            sentences.append("This run has no method.")
        elif self._rescued.empty:
            sentences.append(f"{name} answers no more.")
        else:
            right = self._rescued["after", "correct"].sum()
            sentences.append(
                f"{name} answers <b>{len(self._rescued):,}</b> more, {right:,} of them "
                f"right, for an improvement of <b>{row['improvement']:z.2f}</b> points."
            )
        if self._result.human:
            sentences.append(_PERSON)
        return " ".join(sentences)

    def _show_question(self) -> None:
        if self._rescued.empty or not self.run.has_text:
            self.number.layout.display = "none"
            self.passage.value = ""
            return
        self.number.layout.display = None
        row = self._rescued.iloc[self.number.value - 1]
        question = self._result.questions.loc[row.name]
        gold = " | ".join(question["answers"]) or "(no answer)"
        lines = [f"<b>{escape(question['question'])}</b>", f"Gold: {escape(gold)}"]
        for side in ("before", "after"):
            answer = row[side]
            text = escape(answer["text"] or "(no answer)")
            verdict = "right" if answer["correct"] else "wrong"
            confidence = answer["confidence"]
            lines.append(f"{side.title()}: {text} ({confidence:.3f}, {verdict})")
        candidates = self.run.candidates
        own = candidates[candidates["id"] == row.name]
        lines.append(marked_passage(question["context"], own))
        self.passage.value = "<br>".join(lines)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """Where widgets do not run, as on GitHub, the picture stands in.

        ipywidgets 7 shows a widget by another way, and never calls this.
        """
        still = {
            "image/png": bytes(self.picture.value),
            "text/plain": "Explorer (run the notebook to use it)",
        }
        return super()._repr_mimebundle_(**options) | still
