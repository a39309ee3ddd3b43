"""One look for every figure, safe for colour-blind readers, with one colour for each method."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from postabs.io.storage import writing_file

PALETTE = sns.color_palette("colorblind").as_hex()
RIGHT, WRONG, GREY, PALE = PALETTE[0], PALETTE[3], PALETTE[7], "#cccccc"
_METHODS = [
    "retop",
    "ensemble-mean",
    "reranker",
    "ensemble-max",
    "cascade",
    "calibrator",
    "hi",
    "merge",
    "hi-retop",
]
_COLOURS = dict(zip(_METHODS, [*PALETTE[:8], PALETTE[9]], strict=True)) | {
    "reader": "#222222"
}
_SPARE = ["#332288", "#882255", "#999933", "#117733", "#661100"]
_STYLE: Any = sns.axes_style("whitegrid") | sns.plotting_context("notebook", 0.9)
_STYLE |= {
    "axes.prop_cycle": plt.cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e8e8e8",
    "figure.figsize": (6.4, 3.9),
    "figure.constrained_layout.use": True,
    "font.sans-serif": [
        "DejaVu Sans"
    ],  # comes with matplotlib, so figures are the same everywhere
    "savefig.dpi": 110,
}


def use_theme() -> None:
    """Give your own figures this look too."""
    plt.rcParams.update(_STYLE)


def colour(method: str) -> str:
    """A sequence has the colour of its last stage."""
    name = method.rpartition("+")[2].partition(",")[0].partition(" ")[0]
    return _COLOURS.get(name, _SPARE[zlib.crc32(name.encode()) % len(_SPARE)])


def plain(label: Any) -> str:
    """Text that matplotlib neither reads as mathematics nor hides from the legend."""
    text = str(label).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


@contextmanager
def drawing(ax: Axes | None, x: str, y: str, rows: int = 0) -> Iterator[Axes]:
    """Themed axes, labelled at the end. A new figure is made tall enough for `rows` bars."""
    with plt.rc_context(_STYLE):
        ax = ax or plt.subplots(figsize=(6.4, max(3.9, 0.9 + 0.2 * rows)))[1]
        yield ax
        ax.set(xlabel=x, ylabel=y)


def save(item: Any, name: str, folder: str | Path | None) -> None:
    """Write axes or a figure as PNG, or a table as CSV, the same bytes every time. No folder, no file."""
    if folder and isinstance(item, pd.DataFrame):
        with writing_file(Path(folder, f"{name}.csv")) as path:
            item.to_csv(path, float_format="%.4g", lineterminator="\n")
    elif folder:
        with writing_file(Path(folder, f"{name}.png")) as path:
            item.figure.savefig(path, dpi=110, metadata={"Software": None})
