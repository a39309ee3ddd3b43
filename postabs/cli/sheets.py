"""`postabs answer` and `postabs review`: the commands that write sheets."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import postabs
from postabs.cli import options as o
from postabs.cli.writing import check_not_input, resumable
from postabs.errors import InputError
from postabs.io.storage import read_manifest

if TYPE_CHECKING:
    import pandas as pd


def _write(sheet: "pd.DataFrame", out: Path) -> None:
    """Write the sheet, and print how many rows each stage settled."""
    postabs.write_table(sheet, out)
    parts = []
    for (status, stage), count in sheet.groupby(["status", "stage"]).size().items():
        parts.append(f"{count} {status} by {stage}" if stage else f"{count} {status}")
    print(f"{', '.join(parts)}: {out}")


def _check_passages_fit(out: Path, questions: "pd.DataFrame") -> None:
    from postabs.io.sheets import check_fits

    try:
        check_fits(out, questions.filter(["context"]))
    except InputError as error:
        raise InputError(f"{error} with --no-context") from None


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
    check: Annotated[
        float,
        Option(help="Mark this share of the answers, such as 0.1, to be checked."),
    ] = 0.0,
    seed: Annotated[int, Option(min=0, help="For drawing the answers to check.")] = 0,
    column: o.Columns = None,
    no_answer_text: o.NoAnswerText = None,
    encoding: o.Encoding = "utf-8",
) -> None:
    """Answer what the certified risk allows, and offer options for the rest."""
    from postabs.data.questions import LOG
    from postabs.deploy.review.columns import CONFIRMED, TO_CHECK
    from postabs.io.sheets import check_fits, check_writable

    read_manifest(system, "system")
    check_not_input(out, questions)
    check_writable(out)
    loaded = postabs.System.load(system)
    table = loaded.load_questions(
        questions,
        columns=o.column_names(column),
        no_answer_text=no_answer_text,
        encoding=encoding,
    )
    check_fits(out, table.drop(columns=["context", LOG], errors="ignore"))
    if context:
        _check_passages_fit(out, table)

    with resumable(out) as cache:
        sheet = loaded.answer(table, options, cache, check=check, seed=seed)
        _write(sheet if context else sheet.drop(columns="context"), out)
    if check:
        print(
            f"{sheet[TO_CHECK].ne('').sum()} are marked in {TO_CHECK}. In each, put "
            f"'{CONFIRMED}' in choice, or the right answer in typed_answer; then run "
            "`postabs audit`."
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
    """Merge people's answers back, each to its own question, as stage `human`."""
    check_not_input(out, sheet, into)
    _write(postabs.Review(sheet, encoding).merged(into), out)
