"""Figures of bars and sets."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib_venn import venn2, venn3

from postabs.errors import InputError
from postabs.plots.curves import TOTAL
from postabs.plots.theme import GREY, PALE, RIGHT, WRONG, colour, drawing, plain


def outcomes(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """`Result.outcomes` (Figure 1)."""
    with drawing(ax, "Questions", "") as ax:
        left = table.cumsum(axis=1) - table
        for column, shade in (("right", RIGHT), ("wrong", WRONG), ("abstained", PALE)):
            bars = ax.barh(
                table.index, table[column], left=left[column], color=shade, label=column
            )
            ink = "black" if shade == PALE else "white"
            ax.bar_label(
                bars,
                [str(n or "") for n in table[column]],
                label_type="center",
                color=ink,
            )
        ax.invert_yaxis()
        ax.grid(visible=False)
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    return ax


def original_confidence(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """`Result.original_confidence` (Figure 5)."""
    low, high = (table.index.get_level_values(edge) for edge in ("from", "to"))
    layers = {
        "abstained": ("still abstained", PALE),
        "answered": ("answered, wrong", WRONG),
        "right": ("answered, right", RIGHT),
    }
    with drawing(ax, "The reader's original confidence", "Abstained questions") as ax:
        for column, (label, shade) in layers.items():
            ax.bar(
                low, table[column], high - low, align="edge", color=shade, label=label
            )
        ax.legend()
    return ax


def changed_predictions(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """`Result.changed_predictions` (Figure 6)."""
    with drawing(ax, "", "Questions whose answer changed") as ax:
        for shift, column, shade in ((-0.2, "right", RIGHT), (0.2, "wrong", WRONG)):
            ax.bar_label(
                ax.bar(
                    np.arange(2) + shift, table[column], 0.4, color=shade, label=column
                )
            )
        ax.set_xticks(range(2), table.index)
        ax.grid(axis="x", visible=False)
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def overlap(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """`Result.overlap` for two or three methods (Figure 7)."""
    names = list(table.columns.drop("questions"))
    if len(names) not in (2, 3):
        raise InputError(f"a Venn diagram takes two or three methods, not {len(names)}")
    regions = {
        "".join(str(int(inside)) for inside in row[:-1]): row[-1]
        for row in table.itertuples(index=False)
    }
    nobody = regions.pop("0" * len(names))
    with drawing(ax, "", "") as ax:
        draw: Any = venn2 if len(names) == 2 else venn3
        draw(
            regions,
            list(map(plain, names)),
            list(map(colour, names)),
            alpha=0.55,
            ax=ax,
        )
        ax.set_title(
            f"Abstained questions that each method answers ({nobody} stay abstained)"
        )
    return ax


def _bars(
    values: pd.Series, label: str, shade: Any, ax: Axes | None, number: str
) -> Axes:
    with drawing(ax, label, "", len(values)) as ax:
        ax.bar_label(
            ax.barh(list(map(plain, values.index)), values, color=shade),
            fmt=number,
            padding=2,
        )
        ax.invert_yaxis()
        ax.margins(x=0.12)
        ax.grid(axis="y", visible=False)
    return ax


def importance(shares: pd.Series, ax: Axes | None = None, top: int = 15) -> Axes:
    """A fitted method's `importance`."""
    return _bars(
        100 * shares.head(top),
        "Share of the gain in fitting (%)",
        colour("reranker"),
        ax,
        "{:.1f}",
    )


def sizes(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """`tables.sizes` (Table 4)."""
    names = [
        f"{name} (sample)" if sample else name
        for name, sample in table["sample"].items()
    ]
    return _bars(table["questions"].set_axis(names), "Questions", GREY, ax, "{:,.0f}")


def totals(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """`tables.totals` (Table 2), with intervals if it has them."""
    table = table.drop("reader", level="method", errors="ignore")
    sets, methods = table.index.unique("set"), table.index.unique("method")
    with drawing(ax, TOTAL, "", len(sets) * len(methods) * 2 // 3) as ax:
        ax.axvline(0, color=GREY, linewidth=1)
        for number, method in enumerate(methods):
            rows = table.xs(method, level="method")
            at = sets.get_indexer(rows.index) + 0.7 * (
                (number + 0.5) / len(methods) - 0.5
            )
            ax.plot(
                rows["total_improvement"],
                at,
                "osD^v"[number % 5],
                color=colour(method),
                label=plain(method),
            )
            if "low" in rows:
                ax.hlines(at, rows["low"], rows["high"], color=colour(method))
        ax.set_yticks(range(len(sets)), list(map(plain, sets)))
        ax.invert_yaxis()
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    return ax
