"""Figures of lines and points."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from postabs.evaluation.certificate import SPANS, Certificate
from postabs.plots.theme import GREY, PALETTE, WRONG, colour, drawing, plain

Tables = Mapping[str, pd.DataFrame]
COVERAGE, RISK = "Coverage (% of questions answered)", "Risk (% of answers wrong)"
TOTAL = "Total improvement (percentage points)"
_DASHES = ["-", "--", ":", "-."]
_MOST_POINTS = 2000


def _styles(methods: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Lines that share a colour differ in their dashes."""
    used: Counter[str] = Counter()
    styles = {}
    for name in methods:
        shade = colour(name)
        styles[name] = {
            "color": shade,
            "linestyle": _DASHES[used[shade] % 4],
            "label": plain(name),
        }
        used[shade] += 1
    return styles


def risk_coverage(curves: Tables, ax: Axes | None = None) -> Axes:
    """`Result.curve` for each method. The first 2% of coverage, a handful of answers, sets no axis limit."""
    with drawing(ax, COVERAGE, RISK) as ax:
        for name, style in _styles(curves).items():
            curve = curves[name].iloc[
                np.unique(
                    np.linspace(0, len(curves[name]) - 1, _MOST_POINTS).astype(int)
                )
            ]
            ax.plot(curve["coverage"], curve["risk"], **style)
        highest = max(
            curve["risk"][curve["coverage"] >= 2].max() for curve in curves.values()
        )
        ax.set(xlim=(0, 100), ylim=(0, 1.1 * highest + 1))
        ax.legend()
    return ax


def equal_coverage(
    curve: pd.DataFrame, row: pd.Series, method: str, ax: Axes | None = None
) -> Axes:
    """The reader's curve around one row of `Result.improvement` (Figure 2)."""
    start, end, fair = (
        row["reader coverage"],
        row["coverage"],
        row["reader risk at new coverage"],
    )
    near = curve[curve["coverage"].between(start - 5, end + 5)]
    with drawing(ax, COVERAGE, RISK) as ax:
        shade = colour("reader")
        ax.plot(
            near["coverage"],
            near["risk"],
            color=shade,
            linewidth=1,
            label="the reader, any threshold",
        )
        ax.plot(
            start,
            row["reader risk"],
            "o",
            color=shade,
            label=f"the reader at {row.name}",
        )
        ax.plot(
            end, row["risk"], "o", color=colour(method), label=f"after {plain(method)}"
        )
        ax.plot(
            end,
            fair,
            "o",
            color=shade,
            markerfacecolor="white",
            label="the reader at that coverage",
        )
        ax.vlines(
            end,
            row["risk"],
            fair,
            color=WRONG,
            label=f"improvement: {row['improvement']:.2f} points",
        )
        ax.legend()
    return ax


def tau(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Exact match and F1, indexed by tau."""
    with drawing(
        ax, "Tau (lead over the null score that a span needs, in logits)", "Score (%)"
    ) as ax:
        ax.plot(table.index, table["f1"], label="F1")
        ax.plot(table.index, table["exact"], "--", label="exact match")
        ax.legend()
    return ax


def loss(histories: Tables, ax: Axes | None = None) -> Axes:
    """The history that training returns, for each model."""
    with drawing(ax, "Training step", "Loss (nats)") as ax:
        for name, style in _styles(histories).items():
            ax.plot(histories[name]["step"], histories[name]["loss"], **style)
        ax.set_ylim(bottom=0)
        ax.legend()
    return ax


def improvement(tables: Tables, ax: Axes | None = None) -> Axes:
    """`Result.improvement` for each method (Figure 4), with a band if it has `low` and `high`."""
    with drawing(ax, "Threshold", "Improvement (percentage points of risk)") as ax:
        ax.axhline(0, color=GREY, linewidth=1)
        for name, style in _styles(tables).items():
            table = tables[name]
            ax.plot(table.index, table["improvement"], **style)
            if "low" in table:
                ax.fill_between(
                    table.index,
                    table["low"],
                    table["high"],
                    color=colour(name),
                    alpha=0.15,
                    linewidth=0,
                )
        ax.legend()
    return ax


def alpha(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """`tables.by_alpha`: a line for each set."""
    with drawing(ax, "Alpha (weight of the reader's probability)", TOTAL) as ax:
        for number, (name, row) in enumerate(table.iterrows()):
            shade = [*PALETTE, colour("reader")][number % 11]
            ax.plot(
                row.index,
                row,
                color=shade,
                marker="osD^v<>PX*h"[number % 11],
                label=plain(name),
            )
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def human_effort(tables: Tables, ax: Axes | None = None) -> Axes:
    """`Result.human_effort` for each method: what a person's time buys."""
    with drawing(ax, "Questions that a person looks at", RISK) as ax:
        for name, style in _styles(tables).items():
            ax.plot(tables[name]["reviewed"], tables[name]["risk"], **style)
        ax.legend()
    return ax


def gain_against_cost(summary: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """`Result.summary`: a point for each method or sequence, with its interval if there is one."""
    with drawing(
        ax, "Extra cost (reader passes, if every question is re-attempted)", TOTAL
    ) as ax:
        for number, (name, row) in enumerate(summary.iterrows()):
            marker, shade = "osD^vPX*"[number % 8], colour(name)
            ax.plot(
                row["cost"],
                row["total_improvement"],
                marker,
                color=shade,
                label=plain(name),
                ms=8,
            )
            if "low" in row:
                ax.vlines(row["cost"], row["low"], row["high"], color=shade)
        ax.set_xscale("symlog", linthresh=1)
        ax.xaxis.set_major_formatter("{x:g}")
        ax.set_xlim(left=-0.2)
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def certificate(certified: Certificate, ax: Axes | None = None) -> Axes:
    """The tests in order, from left to right: the last before the bound crosses the target is certified."""
    with drawing(ax, COVERAGE, RISK) as ax:
        ax.axhline(100 * certified.max_risk, color=WRONG, label="target")
        for kind, tests in certified.tests.groupby("kind", sort=False):
            shade = PALETTE[0] if kind == SPANS else PALETTE[2]
            coverage, bound = (
                100 * tests["answered"] / certified.questions,
                100 * tests["bound"],
            )
            risk = 100 * tests["wrong"] / tests["answered"]
            ax.plot(coverage, risk, color=shade, label=f"{kind}: on the labels")
            ax.plot(coverage, bound, "--", color=shade, label=f"{kind}: upper bound")
            if last := tests["passed"].sum():
                point = coverage.iloc[last - 1], bound.iloc[last - 1]
                ax.plot(*point, "o", color=shade, label=f"{kind}: certified")
        ax.set(xlim=(0, 100), ylim=(0, None))
        ax.legend()
    return ax
