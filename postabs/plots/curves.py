"""Figures of lines: risk, improvement, reliability and loss."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from postabs.evaluation.certificate import SPANS, Certificate
from postabs.plots.theme import (
    AFTER_READER,
    COVERAGE,
    GREY,
    PALETTE,
    RISK,
    WRONG,
    colour,
    drawing,
    legend,
    note,
    plain,
)

Tables = Mapping[str, pd.DataFrame]
_DASHES = ["-", "--", ":", "-."]
_MOST_POINTS = 2000  # more would not show, and are slow to draw


def _styles(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """A method alone is never solid, and lines of one colour differ in their dashes."""
    used: dict[str, list[Any]] = defaultdict(list)  # dashes, by colour
    styles = {}
    for name in names:
        shade = colour(name)
        is_alone = str(name).endswith(" alone")
        allowed = _DASHES[1:] if is_alone else _DASHES
        dashes = min(allowed, key=used[shade].count)
        used[shade].append(dashes)
        styles[name] = {"color": shade, "linestyle": dashes, "label": plain(name)}
    return styles


def _line(ax: Axes, x: Any, y: pd.Series, style: dict[str, Any]) -> None:
    """A line of one point would be invisible, so it gets a marker."""
    marker = "o" if y.count() == 1 else ""
    ax.plot(x, y, marker=marker, **style)


def _band(ax: Axes, x: Any, table: pd.DataFrame, shade: str) -> None:
    """Shade from `low` to `high`, at the rows that have them."""
    if "low" not in table:
        return
    known = table["low"].notna().to_numpy()
    low = table["low"][known]
    high = table["high"][known]
    ax.fill_between(x[known], low, high, color=shade, alpha=0.15, linewidth=0)


def risk_coverage(curves: Tables, ax: Axes | None = None) -> Axes:
    """Risk against coverage. Lower is better. `Result.plot` is the short way to it.

    Args:
        curves: What `Result.curve` returns, under the legend's words for it, which
            `Result.label` gives. Columns `low` and `high`, if any, become a band.
        ax: The axes to draw on; by default new ones.

    Returns:
        The axes. The first 2% of coverage, a handful of answers, may leave them.

    Example:
        >>> names = ["reader", "reader+retop", "retop"]
        >>> curves = {result.label(name): result.curve(name) for name in names}
        >>> ax = postabs.plots.risk_coverage(curves)
    """
    highest = 0.0
    with drawing(ax, COVERAGE, RISK) as ax:
        for name, style in _styles(curves).items():
            curve = curves[name]
            count = min(len(curve), _MOST_POINTS)
            rows = np.linspace(0, len(curve) - 1, count).round().astype(int)
            _line(ax, curve["coverage"].iloc[rows], curve["risk"].iloc[rows], style)
            _band(ax, curve["coverage"], curve, style["color"])
            settled = curve[curve["coverage"] >= 2]
            highest = max(highest, settled.filter(["risk", "high"]).max(axis=None))
        # Room on the right, as a method that never abstains is a line at 100.
        ax.set_xlim(0, 104)
        ax.set_ylim(0, 1.1 * highest + 1)
        if curves and highest == 0:
            note(ax, "No answer is wrong")
        legend(ax)
    return ax


def equal_coverage(
    curve: pd.DataFrame, row: pd.Series, method: str, ax: Axes | None = None
) -> Axes:
    """How an improvement is measured: against the reader at equal coverage (Figure 2).

    Args:
        curve: The reader's, from `Result.curve`.
        row: One threshold's row of `Result.improvement`.
        method: The name of the method that the row is of.
        ax: The axes to draw on; by default new ones.

    Returns:
        The axes, which show the part of the curve around that threshold.

    Example:
        >>> row = result.improvement("retop").loc[0.5]
        >>> ax = postabs.plots.equal_coverage(result.curve(), row, "retop")
    """
    before = row["reader coverage"]
    after = row["coverage"]
    fair_risk = row["reader risk at new coverage"]
    near = curve[curve["coverage"].between(before - 5, after + 5)]
    shade = colour("reader")
    with drawing(ax, COVERAGE, RISK) as ax:
        if after == 0:
            note(ax, f"Nothing is answered at threshold {row.name}")
            ax.set(xlim=(0, 100), ylim=(0, 100))
            return ax
        if after == before:
            ax.set_title(f"The method answers nothing more at threshold {row.name}")

        label = "reader, at any threshold"
        ax.plot(near["coverage"], near["risk"], color=shade, linewidth=1, label=label)
        label = f"reader, at {row.name}"
        ax.plot(before, row["reader risk"], "o", color=shade, label=label)
        label = plain("reader+" + method.removeprefix("reader+"))
        ax.plot(after, row["risk"], "o", color=colour(method), label=label)
        label = "reader, at that coverage"
        ax.plot(after, fair_risk, "o", color=shade, fillstyle="none", label=label)
        label = f"improvement: {row['improvement']:z.2f} points"
        ax.vlines(after, row["risk"], fair_risk, color=WRONG, label=label)
        legend(ax)
    return ax


def reliability(tables: Tables, ax: Axes | None = None) -> Axes:
    """Accuracy against confidence. Below the diagonal, a method is too sure.

    Args:
        tables: By method, what `Result.reliability` returns.
        ax: The axes to draw on; by default new ones.

    Returns:
        The axes. A dot's area grows with its bin's share of the questions, and an
        empty bin has none.

    Example:
        >>> ax = postabs.plots.reliability({"retop": result.reliability("retop")})
    """
    with drawing(ax, "Mean confidence (%)", "Accuracy (% of answers right)") as ax:
        ax.plot([0, 100], [0, 100], ":", color=GREY, label="calibrated")
        for name, style in _styles(tables).items():
            bins = tables[name].query("questions > 0")
            share = bins["questions"] / bins["questions"].sum()
            x = bins["confidence"]
            y = bins["accuracy"]
            ax.plot(x, y, **style)
            ax.scatter(x, y, s=6 + 300 * share, color=style["color"], zorder=3)
        ax.set(xlim=(-4, 104), ylim=(-4, 104))
        legend(ax, "right")  # a bin of one answer may lie in any corner
    return ax


def tau(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """How the bar for answering, and not saying "no answer", moves the scores.

    Args:
        table: The columns `exact` and `f1`, in percent, indexed by tau.
        ax: The axes to draw on; by default new ones.

    Returns:
        The axes, with a line for each score.
    """
    x_label = "Tau (lead over the null score that a span needs, in logits)"
    with drawing(ax, x_label, "Score (%)") as ax:
        f1_style = {"color": PALETTE[0], "label": "F1"}
        exact_style = {"color": PALETTE[1], "linestyle": "--", "label": "exact match"}
        _line(ax, table.index, table["f1"], f1_style)
        _line(ax, table.index, table["exact"], exact_style)
        legend(ax)
    return ax


def loss(histories: Tables, ax: Axes | None = None) -> Axes:
    """The loss during training.

    Args:
        histories: By model, the history that training returns, with `step` and `loss`.
        ax: The axes to draw on; by default new ones.

    Returns:
        The axes, with a line for each model.
    """
    with drawing(ax, "Training step", "Loss (nats)") as ax:
        for name, style in _styles(histories).items():
            history = histories[name]
            _line(ax, history["step"], history["loss"], style)
        ax.set_ylim(bottom=0)
        legend(ax)
    return ax


def improvement(tables: Tables, ax: Axes | None = None) -> Axes:
    """What each method gains after the reader, at each threshold (Figure 4).

    Args:
        tables: By method, what `Result.improvement` returns. Its `low` and `high`, if
            any, become a band.
        ax: The axes to draw on; by default new ones.

    Returns:
        The axes. A method helps where its line is above 0.

    Example:
        >>> gains = result.improvement("retop", intervals=True)
        >>> ax = postabs.plots.improvement({"retop": gains})
    """
    with drawing(ax, "Threshold", "Improvement (percentage points of risk)") as ax:
        ax.axhline(0, color=GREY, linewidth=1)
        largest = []
        for name, style in _styles(tables).items():
            table = tables[name]
            _line(ax, table.index, table["improvement"], style)
            _band(ax, table.index, table, style["color"])
            largest.append(table["improvement"].abs().max())
        if tables and np.allclose(largest, 0):
            note(ax, "The improvement is 0 at every threshold shown")
            ax.set_ylim(-1, 1)
        legend(ax, title=AFTER_READER)
    return ax


def human_effort(tables: Tables, ax: Axes | None = None) -> Axes:
    """What a person's time buys, if they always pick a right option (Table 3).

    Args:
        tables: By method, what `Result.human_effort` returns.
        ax: The axes to draw on; by default new ones.

    Returns:
        The axes, with risk against the number of questions reviewed.
    """
    with drawing(ax, "Questions that a person looks at", RISK) as ax:
        reviewed = []
        for name, style in _styles(tables).items():
            table = tables[name]
            _line(ax, table["reviewed"], table["risk"], style)
            reviewed.append(table["reviewed"].max())
        if tables and not any(reviewed):
            note(ax, "No question reaches the person")
            ax.set_xlim(-0.1, 1)
        legend(ax, title=AFTER_READER)
    return ax


def certificate(certified: Certificate, ax: Axes | None = None) -> Axes:
    """The thresholds that a certificate tested, and the one that it certifies.

    Testing starts at several places, so the certified point may lie beyond a stretch
    where the bound is above the target.

    Args:
        certified: What `Result.certify` returns, or a system's `certificate`.
        ax: The axes to draw on; by default new ones.

    Returns:
        The axes. Each kind of answer has its risk on the labels, an upper bound on its
        true risk, and a dot at the last threshold that passed.
    """
    with drawing(ax, COVERAGE, RISK) as ax:
        ax.axhline(100 * certified.max_risk, color=WRONG, label="target")
        for kind, tests in certified.tests.groupby("kind", sort=False):
            shade = PALETTE[0] if kind == SPANS else PALETTE[2]
            coverage = 100 * tests["answered"] / certified.questions
            risk = 100 * tests["wrong"] / tests["answered"]
            bound = 100 * tests["bound"]
            ax.plot(coverage, risk, color=shade, label=f"{kind}: on the labels")
            ax.plot(coverage, bound, "--", color=shade, label=f"{kind}: upper bound")
            passed = np.flatnonzero(tests["passed"])
            if len(passed):
                x = coverage.iloc[passed[-1]]
                y = bound.iloc[passed[-1]]
                ax.plot(x, y, "o", color=shade, label=f"{kind}: certified")
        ax.set_xlim(0, 104)
        ax.set_ylim(bottom=0)
        legend(ax)
    return ax
