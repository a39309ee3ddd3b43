"""Figures that compare total improvements: across sets, settings and costs."""

from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes

from postabs.plots.theme import (
    AFTER_READER,
    DISTINCT,
    GREY,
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
