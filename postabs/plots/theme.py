"""One look for every figure, safe for colour-blind readers. A method has one colour."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import matplotlib.pyplot as plt
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

PALETTE = sns.color_palette("colorblind").as_hex()
RIGHT = PALETTE[0]
WRONG = PALETTE[3]
GREY = PALETTE[7]
PALE = "#cccccc"
COVERAGE = "Coverage (% of questions answered)"
RISK = "Risk (% of answers wrong)"
TOTAL = "Total improvement (percentage points)"
AFTER_READER = "After the reader"  # a legend's title, where its names are of sequences

_COLOURS = {
    "reader": "#222222",
    "retop": PALETTE[0],
    "ensemble-mean": PALETTE[1],
    "reranker": PALETTE[2],
    "ensemble-max": PALETTE[3],
    "cascade": PALETTE[4],
    "calibrator": PALETTE[5],
    "hi": "#c2387f",  # the palette's pink is too pale for a projector
    "merge": PALETTE[7],
    "hi-retop": PALETTE[9],
    "fuse": "#7b3294",
}
_SPARE = ["#332288", "#882255", "#999933", "#117733", "#661100"]
DISTINCT = [*PALETTE, _COLOURS["reader"], *_SPARE]  # for what is not a method
_LONGEST_LABEL = 44  # characters
_WIDTH = 6.4  # inches
_HEIGHT = 3.9

_STYLE: Any = sns.axes_style("whitegrid") | sns.plotting_context("notebook", 0.9)
_STYLE |= {
    "axes.prop_cycle": plt.cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e8e8e8",
    "figure.figsize": (_WIDTH, _HEIGHT),
    "figure.constrained_layout.use": True,
    # This font comes with matplotlib, so figures are the same everywhere.
    "font.sans-serif": ["DejaVu Sans"],
    "savefig.dpi": 110,
}


def use_theme() -> None:
    """Give your own figures this look too, by changing matplotlib's `rcParams`."""
    plt.rcParams.update(_STYLE)


def colour(method: str) -> str:
    """The colour that a method has in every figure.

    Args:
        method: A name or a legend's label. A sequence, such as "reader+retop", has the
            colour of its last stage, and settings make no difference.

    Returns:
        A hexadecimal colour, such as "#0173b2".
    """
    last_stage = str(method).rpartition("+")[2]
    without_settings = last_stage.partition(",")[0]
    name = without_settings.partition(" ")[0]
    if name in _COLOURS:
        return _COLOURS[name]
    return _SPARE[zlib.crc32(name.encode()) % len(_SPARE)]


def plain(label: Any) -> str:
    """Text that matplotlib neither reads as mathematics nor hides from the legend."""
    text = " ".join(str(label).split())
    if len(text) > _LONGEST_LABEL:  # or it would squeeze the axes to nothing
        half = _LONGEST_LABEL // 2
        text = f"{text[:half]}…{text[-half:]}"
    text = text.replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def note(ax: Axes, text: str) -> None:
    """Say why a figure is empty or flat, so that it does not look broken."""
    box = {"facecolor": "white", "edgecolor": PALE, "boxstyle": "round,pad=0.5"}
    ax.text(0.5, 0.6, text, transform=ax.transAxes, ha="center", bbox=box, zorder=9)


def legend(
    ax: Axes, place: Literal["in", "above", "right"] = "in", **more: Any
) -> None:
    """Add a legend, or a note if there is nothing to name."""
    handles, _ = ax.get_legend_handles_labels()
    if not handles:
        note(ax, "There is nothing to show")
    elif place == "above":
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, **more)
    elif place == "right":
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), **more)
    else:
        ax.legend(**more)


@contextmanager
def drawing(ax: Axes | None, x: str, y: str, rows: int = 0) -> Iterator[Axes]:
    """Themed axes, labelled at the end. A new figure is tall enough for `rows` bars."""
    if ax is None:
        # The first figure loads the back end, and a notebook's turns interactive mode
        # on. Inside `rc_context` that would be undone, and no later figure would show.
        height = max(_HEIGHT, 0.9 + 0.2 * rows)
        figure = plt.figure(
            figsize=(_WIDTH, height), layout="constrained", facecolor="white"
        )
        ax = _themed_axes(figure)
    with plt.rc_context(_STYLE):
        yield ax
        ax.set(xlabel=x, ylabel=y)


def _themed_axes(figure: Figure) -> Axes:
    with plt.rc_context(_STYLE):
        return figure.add_subplot()


def hidden_axes(width: float, height: float) -> Axes:
    """Themed axes, sized in inches, that pyplot and a notebook know nothing of."""
    figure = Figure((width, height), layout="constrained", facecolor="white")
    return _themed_axes(figure)


def figure_of(item: Axes | Figure) -> Figure:
    """The whole figure that holds these axes."""
    figure = item.get_figure(root=True)
    assert figure is not None
    return figure
