"""Figures that compare gains: across sets, settings and costs."""

from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes

from postabs.evaluation.certificate import Certificate
from postabs.plots.theme import (
    AFTER_READER,
    COVERAGE,
    DISTINCT,
    GREY,
    RIGHT,
    TOTAL,
    colour,
    drawing,
    legend,
    note,
    plain,
)

_MARKERS = "osD^vPX*<>h"


def totals(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each method's total improvement on each set (the paper's Table 2).

    Args:
        table: What `tables.totals` returns. Its `low` and `high`, if any, become bars.
        ax: The axes to draw on; by default new ones.

    Returns:
        The axes.
    """
    table = table.drop("reader", level="method", errors="ignore")
    sets = table.index.unique("set")
    methods = table.index.unique("method")
    with drawing(ax, TOTAL, "", rows=len(sets) * len(methods) * 2 // 3) as ax:
        ax.axvline(0, color=GREY, linewidth=1)
        markers = cycle(_MARKERS)
        for number, method in enumerate(methods):
            rows = table.xs(method, level="method")
            shift = (number + 0.5) / len(methods) - 0.5  # within a set's row
            y = sets.get_indexer(rows.index) + 0.7 * shift
            x = rows["total_improvement"]
            ax.plot(x, y, next(markers), color=colour(method), label=plain(method))
            if "low" in rows:
                ax.hlines(y, rows["low"], rows["high"], color=colour(method))
        ax.set_yticks(range(len(sets)), [plain(name) for name in sets])
        ax.invert_yaxis()
        legend(ax, "above", title=AFTER_READER)
    return ax


def alpha(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """REToP's total improvement against its alpha, with a line for each set.

    Args:
        table: What `tables.by_alpha` returns: sets in rows, and alphas in columns.
        ax: The axes to draw on; by default new ones.

    Returns:
        The axes.
    """
    x_label = "Alpha (weight of the reader's probability)"
    with drawing(ax, x_label, TOTAL, rows=len(table) + 3) as ax:
        shades = cycle(DISTINCT)
        markers = cycle(_MARKERS)
        for name, row in table.iterrows():
            shade = next(shades)
            marker = next(markers)
            ax.plot(row.index, row, color=shade, marker=marker, label=plain(name))
        legend(ax, "right", title="reader+retop on")
    return ax


def gain_against_cost(summary: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """What each method or sequence gains after the reader, against what it costs.

    Args:
        summary: What `Result.summary` returns. Its `low` and `high`, if any, become
            bars.
        ax: The axes to draw on; by default new ones.

    Returns:
        The axes. The cost's scale is linear up to 1, and logarithmic from there.
    """
    x_label = "Extra cost (reader passes, if every question is re-attempted)"
    with drawing(ax, x_label, TOTAL) as ax:
        markers = cycle(_MARKERS)
        for name, row in summary.iterrows():
            ax.plot(
                row["cost"],
                row["total_improvement"],
                next(markers),
                color=colour(name),
                markersize=8,
                label=plain(name),
            )
            if "low" in row:
                ax.vlines(row["cost"], row["low"], row["high"], color=colour(name))
        if summary["cost"].isna().any():
            note(ax, "Methods of unknown cost are not drawn")
        ax.set_xscale("symlog", linthresh=1)
        ax.xaxis.set_major_formatter("{x:g}")
        ax.set_xlim(-0.2, max(1, 1.5 * summary["cost"].max()))
        legend(ax, "right", title=AFTER_READER)
    return ax


def coverage_against_cost(certified: Certificate, ax: Axes | None = None) -> Axes:
    """A planned system beside each of its stages alone, and beside other plans.

    Only the system's own point is certified. The others show what would be answered at
    the same risk on the same labels.

    Args:
        certified: A system's `certificate`.
        ax: The axes to draw on; by default new ones.

    Returns:
        The axes.
    """
    with drawing(ax, "Mean cost (the dearest stage alone is 1)", COVERAGE) as ax:
        if certified.alternatives.empty:
            note(ax, "This system has no plan, so there is nothing to draw")
            return ax
        styles = zip(cycle(_MARKERS[1:]), cycle(DISTINCT[1:]))
        for name, rows in certified.alternatives.groupby("name", sort=False):
            rows = rows.sort_values("cost")
            x = rows["cost"]
            y = rows["coverage"]
            if name == "certified":
                ax.plot(x, y, "*", color=RIGHT, markersize=16, zorder=3, label=name)
            elif len(rows) > 1:
                ax.plot(x, y, ".:", color=GREY, label=plain(name))
            else:
                marker, shade = next(styles)
                ax.plot(x, y, marker, color=shade, label=plain(name))
        ax.set_xlim(-0.03, 1.08 * max(1, certified.alternatives["cost"].max()))
        ax.set_ylim(-3, 103)
        legend(ax, "right", title="At one risk on the labels")
    return ax
