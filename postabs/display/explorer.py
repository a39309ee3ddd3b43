"""The explorer: pick a run and a method, move the threshold and alpha, and step through questions."""

import io
from collections.abc import Mapping
from dataclasses import replace
from html import escape
from itertools import pairwise
from typing import Any

import ipywidgets as widgets
import pandas as pd
from matplotlib.figure import Figure

from postabs import plots
from postabs.display.text_box import text_box
from postabs.evaluation.selective import THRESHOLDS
from postabs.experiment.answers import READER
from postabs.experiment.record import Run, load_runs
from postabs.methods.registry import make_method
from postabs.methods.retop import REToP


def marked_passage(context: str, candidates: pd.DataFrame) -> str:
    """The passage as HTML, shaded by how much probability lies on each stretch."""
    spans = candidates[candidates["end"] > 0]
    cuts, pieces = sorted({0, len(context), *spans["start"], *spans["end"]}), []
    for start, end in pairwise(cuts):
        text = escape(context[start:end])
        mass = spans["probability"][(spans["start"] <= start) & (spans["end"] >= end)]
        shade = f"rgba(222,143,5,{0.15 + 0.7 * mass.sum():.2f})"
        pieces.append(
            f'<mark style="background:{shade}" title="{mass.sum():.2f}">{text}</mark>'
            if len(mass)
            else text
        )
    return "".join(pieces)


class Explorer(widgets.VBox):
    """`runs` is one run or several by name; by default the recorded study. No model is loaded."""

    def __init__(self, runs: Run | Mapping[str, Run] | None = None) -> None:
        self.runs = {runs.title: runs} if isinstance(runs, Run) else runs or load_runs()
        self.data = widgets.Dropdown(options=list(self.runs), description="Data set")
        self.method = widgets.Dropdown(options=self.run.methods, description="Method")
        self.threshold = widgets.FloatSlider(
            0.5, min=0, max=1, step=0.02, description="Threshold"
        )
        self.alpha = widgets.FloatSlider(
            0.6, min=0, max=1, step=0.05, description="Alpha"
        )
        self.number = widgets.BoundedIntText(1, min=1, description="Question")
        self.picture, self.counts, self.passage = (
            widgets.Image(format="png"),
            text_box(),
            text_box(),
        )
        self.picture.layout.max_width = "560px"
        controls = [
            widgets.HBox([self.data, self.method]),
            widgets.HBox([self.threshold, self.alpha]),
        ]
        super().__init__(
            [*controls, self.counts, self.picture, self.number, self.passage]
        )
        self._figure = Figure((5.6, 3.4))
        self._ax = self._figure.add_axes((0.12, 0.15, 0.85, 0.82))
        self._shown: tuple = ()
        for control in (
            self.data,
            self.method,
            self.threshold,
            self.alpha,
            self.number,
        ):
            control.observe(self._update, "value")
        self._update()

    @property
    def run(self) -> Run:
        return self.runs[self.data.value]

    def _choose(self, name: str) -> None:
        """Work out the method's answers and draw its curve. A new threshold needs neither."""
        about = self.run.about.methods[name]
        method: Any = name
        self.alpha.disabled = about.method not in ("retop", "hi-retop")
        if not self.alpha.disabled:
            stored = make_method(about.method, about.settings)
            method = (
                replace(stored, alpha=self.alpha.value)
                if isinstance(stored, REToP)
                else name
            )
        self._result = self.run.result(method)
        self._table = self._result.improvement()
        curves = {READER: self._result.curve(), name: self._result.curve(None, READER)}
        for line in self._ax.get_lines():
            line.remove()
        plots.risk_coverage(curves, self._ax)
        self._points = [
            self._ax.plot([], [], "o", color=plots.colour(shown))[0] for shown in curves
        ]

    def _update(self, _: Any = None) -> None:
        if (name := self.method.value) is None:
            return
        if list(self.method.options) != self.run.methods:
            with self.method.hold_trait_notifications():
                self.method.options = self.run.methods
                self.method.value = name = (
                    name if name in self.run.methods else self.run.methods[0]
                )
        if self._shown != (wanted := (self.data.value, name, self.alpha.value)):
            self._shown = wanted
            self._choose(name)
        threshold = THRESHOLDS[round(50 * self.threshold.value)]
        row, rescued = self._table.loc[threshold], self._result.rescued(None, threshold)
        for point, side in zip(self._points, ("reader ", ""), strict=True):
            point.set_data([row[f"{side}coverage"]], [row[f"{side}risk"]])
        picture = io.BytesIO()
        self._figure.savefig(
            picture, format="png", dpi=100, pil_kwargs={"compress_level": 1}
        )
        self.picture.value = picture.getvalue()
        right = rescued["after", "correct"].sum()
        self.counts.value = (
            f"The reader answers {row['reader coverage']:.1f}% of {len(self._result.questions)} questions. "
            f"{escape(name)} answers <b>{len(rescued)}</b> more, {right} of them right, "
            f"for an improvement of <b>{row['improvement']:.2f}</b> points."
        )
        self._show_question(rescued)

    def _show_question(self, rescued: pd.DataFrame) -> None:
        visible = self.run.has_text and len(rescued) > 0
        self.number.layout.display = None if visible else "none"
        if not visible:
            self.passage.value = ""
            return
        self.number.max = len(rescued)
        row = rescued.iloc[self.number.value - 1]
        question, candidates = self._result.questions.loc[row.name], self.run.candidates
        lines = [
            f"<b>{escape(question['question'])}</b>",
            f"Gold: {escape(' | '.join(question['answers']))}",
        ]
        for side in ("before", "after"):
            answer, verdict = row[side], "right" if row[side, "correct"] else "wrong"
            text = escape(answer["text"] or "(no answer)")
            lines.append(
                f"{side.title()}: {text} ({answer['confidence']:.2f}, {verdict})"
            )
        lines.append(
            marked_passage(
                question["context"], candidates[candidates["id"] == row.name]
            )
        )
        self.passage.value = "<br>".join(lines)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """Where widgets do not run, as on GitHub, the picture stands in."""
        still = {
            "image/png": bytes(self.picture.value),
            "text/plain": "Explorer (run the notebook to use it)",
        }
        return super()._repr_mimebundle_(**options) | still
