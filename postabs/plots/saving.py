"""Writing figures and tables to files, the same bytes every time."""

import os
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from postabs.errors import InputError
from postabs.io.storage import writing_file
from postabs.plots.latex import to_latex
from postabs.plots.theme import figure_of


def _png(item: Axes | Figure, path: Path) -> None:
    figure_of(item).savefig(path, dpi=110, metadata={"Software": None})


def _pdf(item: Axes | Figure, path: Path) -> None:
    unstamped = {"Creator": None, "Producer": None, "CreationDate": None}
    # 42 embeds TrueType. Many publishers refuse the default, Type 3.
    with plt.rc_context({"pdf.fonttype": 42}):
        figure_of(item).savefig(path, metadata=unstamped)


def _csv(table: pd.DataFrame, path: Path) -> None:
    table.to_csv(path, float_format="%.4g", lineterminator="\n")


def _tex(table: pd.DataFrame, path: Path) -> None:
    path.write_text(to_latex(table), encoding="utf-8", newline="\n")


# By ending. The first of each is the default.
_FIGURE_WRITERS = {".png": _png, ".pdf": _pdf}
_TABLE_WRITERS = {".csv": _csv, ".tex": _tex}


def save(
    item: Axes | Figure | pd.DataFrame, name: str, folder: str | Path | None
) -> None:
    """Write a figure as PNG or PDF, or a table as CSV or LaTeX.

    Args:
        item: Axes, a figure or a table.
        name: The file's name. Its ending chooses the format: ".png" or ".pdf" (with
            embedded TrueType fonts); ".csv" or ".tex" (see `to_latex`). With none, it
            is PNG or CSV; and if POSTABS_PAPER is 1 in the environment, the other too.
        folder: Where it goes. With None or "", nothing is written.

    Example:
        >>> postabs.plots.save(result.plot(), "risk_coverage.pdf", "figures")
    """
    if not folder:
        return
    is_table = isinstance(item, pd.DataFrame)
    writers = _TABLE_WRITERS if is_table else _FIGURE_WRITERS
    for file in _file_names(name, list(writers)):
        with writing_file(Path(folder, file)) as path:
            writers[path.suffix](item, path)


def _file_names(name: str, endings: list[str]) -> list[str]:
    """The files that a name stands for, given the endings that suit the item."""
    ending = Path(name).suffix
    if ending in endings:
        return [name]
    if ending in _FIGURE_WRITERS or ending in _TABLE_WRITERS:
        raise InputError(f"{name}: this can be saved only as {' or '.join(endings)}")
    if os.environ.get("POSTABS_PAPER") == "1":
        return [name + ending for ending in endings]
    return [name + endings[0]]
