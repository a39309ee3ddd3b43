"""Tables as LaTeX, in the style of the booktabs package."""

import re
from itertools import groupby

import pandas as pd

from postabs.evaluation.formatting import NO_NUMBER, formatted

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        NO_NUMBER: "--",
    }
)
_MINUS = re.compile(r"(?<![^ \[])-(?=\d)")  # a hyphen that begins a number


def to_latex(table: pd.DataFrame, digits: int = 2) -> str:
    r"""A table for a paper. All its text is escaped, so any name is safe in it.

    Args:
        table: Any table. Its cells are those of `formatted`.
        digits: The decimals of fractions that are no metric, which has its own.

    Returns:
        A `tabular` environment, which needs `\usepackage{booktabs}`.

    Example:
        >>> print(postabs.to_latex(result.summary(metrics=["aurc"], intervals=True)))
    """
    cells = formatted(table, digits)
    alignment = "l" * cells.index.nlevels + "r" * len(cells.columns)
    lines = [
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        *map(_line, _headings(cells)),
        r"\midrule",
        *map(_line, _body(cells)),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _escaped(value: object) -> str:
    one_line = " ".join(str(value).split())
    return _MINUS.sub("$-$", one_line.translate(_ESCAPES))


def _line(cells: list[str]) -> str:
    line = " & ".join(cells) + r" \\"
    # LaTeX would take either for an argument of the command that ends the line before.
    return "{}" + line if line.startswith(("[", "*")) else line


def _headings(table: pd.DataFrame) -> list[list[str]]:
    """A row for each level of the columns. An upper heading spans its columns."""
    rows = []
    for level in range(table.columns.nlevels - 1):
        row = [""] * table.index.nlevels
        for heading, run in groupby(table.columns.get_level_values(level)):
            width = len(list(run))
            row.append(rf"\multicolumn{{{width}}}{{c}}{{{_escaped(heading)}}}")
        rows.append(row)
    corner = [name or "" for name in table.index.names]
    lowest = [*corner, *table.columns.get_level_values(-1)]
    return [*rows, list(map(_escaped, lowest))]


def _body(table: pd.DataFrame) -> list[list[str]]:
    """The rows. An outer label, such as a set's name, stands only on its first."""
    rows = []
    above: tuple[object, ...] = ()
    all_labels = table.index.to_frame().itertuples(index=False, name=None)
    for labels, cells in zip(all_labels, table.to_numpy(), strict=True):
        row = list(map(_escaped, [*labels, *cells]))
        for level in range(len(labels) - 1):
            if labels[: level + 1] == above[: level + 1]:
                row[level] = ""
        rows.append(row)
        above = labels
    return rows
