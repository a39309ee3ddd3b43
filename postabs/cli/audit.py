"""`postabs audit`: test whether a system's promise still holds."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import postabs
from postabs.cli import options as o
from postabs.cli.writing import check_not_input, resumable
from postabs.errors import InputError
from postabs.io.storage import check_output_file, read_manifest

_BROKEN = 4  # the exit status


def audit(
    system: Annotated[Path, Argument(help="A folder that `fit` wrote.")],
    labelled: Annotated[
        list[str],
        Argument(
            help="Every batch so far, oldest first: sheets from `answer --check` that "
            "people have checked, or newly labelled questions."
        ),
    ],
    out: Annotated[Path, Option(help="The plot to write.")] = Path("audit.png"),
    match: Annotated[
        str | None, Option(help="module:function, if one graded the system's labels.")
    ] = None,
    column: o.Columns = None,
    no_answer_text: o.NoAnswerText = None,
    encoding: o.Encoding = "utf-8",
) -> None:
    """Test whether the promise still holds. The exit status is 4 if it is broken."""
    read_manifest(system, "system")
    if out.suffix != ".png":
        raise InputError(f"{out}: the plot is a PNG, so its name must end in .png")
    check_not_input(out)
    check_output_file(out, ())
    with resumable(out) as cache:
        found = postabs.System.load(system).audit(
            *labelled,
            match=o.match_rule(match) if match else None,
            cache=cache,
            columns=o.column_names(column),
            no_answer_text=no_answer_text,
            encoding=encoding,
        )
    print(found)
    postabs.plots.save(found.plot(), out.stem, out.parent)
    print(f"The risk over time: {out}")
    if found.broken:
        raise Exit(_BROKEN)
