"""Figures of bars and sets."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from matplotlib_venn import venn2, venn3
from matplotlib_venn.layout.venn2 import DefaultLayoutAlgorithm as TwoCircles
from matplotlib_venn.layout.venn3 import DefaultLayoutAlgorithm as ThreeCircles

from postabs.errors import InputError
from postabs.plots.theme import (
    GREY,
    PALE,
    RIGHT,
    WRONG,
    colour,
    drawing,
    legend,
    note,
    plain,
)


def outcomes(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Right, wrong and abstained questions under each policy (the paper's Figure 1).

    Args:
        table: What `Result.outcomes` returns.
        ax: The axes to draw on; by default new ones.

    Returns:
        The axes, with a stacked bar for each row of the table.
    """
    shades = {"right": RIGHT, "wrong": WRONG, "abstained": PALE}
    starts = table.cumsum(axis=1) - table
    with drawing(ax, "Questions", "") as ax:
        for column, shade in shades.items():
            widths = table[column]
            ax.barh(table.index, widths, 0.5, starts[column], color=shade, label=column)
        # Above the bar, since a thin part has no room for its number.
        for number, (_, row) in enumerate(table.iterrows()):
            counts = [f"{row[column]:,} {column}" for column in shades]
            ax.text(0, number - 0.3, " " + ", ".join(counts), fontsize=10)
        ax.set_ylim(len(table) - 0.6, -0.6)
        ax.grid(visible=False)
        legend(ax, "above")
    return ax


def _count_upwards(ax: Axes, highest: int) -> None:
    """A y axis in whole numbers from 0, even where every count is 0."""
    ax.set_ylim(0, 1.1 * max(highest, 1))
    ax.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))


def original_confidence(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """How sure the reader was of the questions that a method answers (Figure 5).

    Args:
        table: What `Result.original_confidence` returns.
        ax: The axes to draw on; by default new ones.

    Returns:
        The axes, with a bar for each range of the reader's confidence.
    """
    starts = table.index.get_level_values("from")
    widths = table.index.get_level_values("to") - starts
    # Each count includes the next, which is drawn over it.
    layers = [
        ("abstained", "still abstained", PALE),
        ("answered", "answered, wrong", WRONG),
        ("right", "answered, right", RIGHT),
    ]
    with drawing(ax, "The reader's original confidence", "Abstained questions") as ax:
        for column, label, shade in layers:
            heights = table[column]
            ax.bar(starts, heights, widths, align="edge", color=shade, label=label)
        if not table["abstained"].any():
            note(ax, "The reader abstains on no question at this threshold")
        elif not table["answered"].any():
            note(ax, "The method answers none of these at this threshold")
        _count_upwards(ax, table["abstained"].max())
        legend(ax, "above")
    return ax


def changed_predictions(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The answers that a method replaces, before and after it does (Figure 6).

    Args:
        table: What `Result.changed_predictions` returns.
        ax: The axes to draw on; by default new ones.

    Returns:
        The axes, with bars for right and wrong answers.
    """
    places = np.arange(len(table))
    with drawing(ax, "", "Questions whose answer changed") as ax:
        for column, shift, shade in [("right", -0.2, RIGHT), ("wrong", 0.2, WRONG)]:
            bars = ax.bar(places + shift, table[column], 0.4, color=shade, label=column)
            ax.bar_label(bars)
        highest = table[["right", "wrong"]].to_numpy().max()
        if highest == 0:
            note(ax, "No answer changes at this threshold")
        _count_upwards(ax, highest)
        ax.set_xticks(places, table.index)
        ax.grid(axis="x", visible=False)
        legend(ax, "right")
    return ax


def overlap(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """A Venn diagram of the abstained questions that each method answers (Figure 7).

    The circles are not to scale, so every region shows its count, even a 0.

    Args:
        table: What `Result.overlap` returns.
        ax: The axes to draw on; by default new ones.

    Returns:
        The axes.

    Raises:
        InputError: Unless the table is of two or three methods.
    """
    names = list(table.columns.drop("questions"))
    if len(names) not in (2, 3):
        raise InputError(f"a Venn diagram takes two or three methods, not {len(names)}")
    regions = {}  # "10" is inside the first circle, and outside the second
    for *inside, count in table[[*names, "questions"]].itertuples(index=False):
        key = "".join(str(int(flag)) for flag in inside)
        regions[key] = count
    unanswered = regions.pop("0" * len(names))

    if any(regions.values()):
        remark = f"{unanswered:,} stay abstained; circles are not to scale"
    elif unanswered:
        remark = f"none at this threshold: all {unanswered:,} stay abstained"
    else:
        remark = "none: the reader abstains on no question at this threshold"

    venn: Any = venn2 if len(names) == 2 else venn3
    circles = TwoCircles if len(names) == 2 else ThreeCircles
    layout = circles(fixed_subset_sizes=[1] * len(regions))
    labels = [plain(name) for name in names]
    shades = [colour(name) for name in names]
    with drawing(ax, "", "") as ax:
        venn(regions, labels, shades, alpha=0.55, ax=ax, layout_algorithm=layout)
        ax.set_title(f"Abstained questions that each method answers\n({remark})")
    return ax


def _bars(
    values: pd.Series, label: str, shade: str, number_format: str, ax: Axes | None
) -> Axes:
    """A horizontal bar for each value, from the top down."""
    places = range(len(values))
    with drawing(ax, label, "", rows=len(values)) as ax:
        bars = ax.barh(places, values, color=shade)
        ax.bar_label(bars, fmt=number_format, padding=2)
        ax.set_yticks(places, [plain(name) for name in values.index])
        if values.empty:
            note(ax, "There is nothing to show")
        ax.invert_yaxis()
        ax.margins(x=0.12)
        ax.grid(axis="y", visible=False)
    return ax


def importance(shares: pd.Series, ax: Axes | None = None, top: int = 15) -> Axes:
    """The features that a learned method relies on most.

    Args:
        shares: A fitted method's `importance`: from 0 to 1, with the largest first.
        ax: The axes to draw on; by default new ones.
        top: How many features to show.

    Returns:
        The axes, with a bar for each feature, in percent.

    Example:
        >>> ax = postabs.plots.importance(postabs.Reranker().importance)
    """
    percentages = 100 * shares.head(top)
    label = "Share of the gain in fitting (%)"
    return _bars(percentages, label, colour("reranker"), "{:.1f}", ax)


def sizes(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The number of questions in each set (the paper's Table 4).

    Args:
        table: What `tables.sizes` returns.
        ax: The axes to draw on; by default new ones.

    Returns:
        The axes, with a bar for each set. A sample is marked as one.
    """
    names = []
    for name, is_sample in table["sample"].items():
        names.append(f"{name} (sample)" if is_sample else name)
    return _bars(table["questions"].set_axis(names), "Questions", GREY, "{:,.0f}", ax)
