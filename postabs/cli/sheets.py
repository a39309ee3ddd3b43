"""`postabs answer` and `postabs review`: the commands that write sheets."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import postabs
from postabs.cli import options as o
from postabs.cli.writing import check_not_input
from postabs.errors import InputError
from postabs.io.storage import read_manifest

if TYPE_CHECKING:
    import pandas as pd


def _check_sheet(out: Path, *inputs: str | Path | None) -> None:
    check_not_input(out, *inputs)


def _reviews_in(path: Path) -> dict[str, str]:
    """What people have entered in a file that is about to be replaced, which must be a sheet of ours."""
    if not path.exists() or not path.stat().st_size:
        return {}
    try:
        return postabs.Review(path).verdicts()
    except InputError as error:
        raise InputError(
            f"{error}. It will not be overwritten, so choose another file"
        ) from None


def _write(sheet: "pd.DataFrame", out: Path) -> None:
    postabs.write_table(sheet, out)
    counts = sheet.groupby(["status", "stage"]).size().items()
    parts = (
        f"{n} {status} by {stage}" if stage else f"{n} {status}"
        for (status, stage), n in counts
    )
    print(f"{', '.join(parts)}: {out}")


def answer(
    system: Annotated[Path, Argument(help="A folder that `fit` wrote.")],
    questions: o.Questions,
    out: Annotated[Path, Option(help="A .csv, .tsv, .xlsx, .jsonl or .parquet file.")],
    options: Annotated[
        int, Option(min=0, max=10, help="How many options an abstained row offers.")
    ] = 3,
    context: Annotated[
        bool, Option(help="Whether the passages are written too.")
    ] = True,
    column: o.Columns = None,
    no_answer_text: o.NoAnswerText = None,
    encoding: o.Encoding = "utf-8",
) -> None:
    """Answer what can be answered at the certified risk, and offer options for the rest."""
    from postabs.io.sheets import check_fits

    read_manifest(system, "system")
    _check_sheet(out, questions)
    if _reviews_in(out):
        raise InputError(
            f"{out}: holds people's reviews, and will not be overwritten; choose another file"
        )
    table = o.load_questions(
        questions,
        column,
        no_answer_text=no_answer_text,
        encoding=encoding,
        keep_rows=True,
    )
    unwritten = [] if context else ["context"]
    check_fits(out, table.drop(columns=unwritten))
    _write(
        postabs.System.load(system).answer(table, options).drop(columns=unwritten), out
    )


def review(
    sheet: Annotated[
        Path,
        Argument(help="What `answer` wrote, with choice or typed_answer filled in."),
    ],
    out: o.OutFile,
    into: Annotated[
        Path | None, Option(help="The whole sheet, if people worked on a part of it.")
    ] = None,
    encoding: o.Encoding = "utf-8",
) -> None:
    """Merge people's answers back by id, as stage `human`."""
    _check_sheet(out, sheet, into)
    merged = postabs.Review(sheet, encoding).merged(into)
    if lost := _reviews_in(out).keys() - set(merged["id"][merged["stage"] == "human"]):
        raise InputError(
            f"{out}: holds a review of id '{min(lost)}' that would be lost; choose another file"
        )
    _write(merged, out)
