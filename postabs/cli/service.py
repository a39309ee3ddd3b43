"""Commands that certify a system, answer with it, and merge people's reviews."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import postabs
from postabs.cli import options as o
from postabs.data.errors import InputError
from postabs.data.shipped import STRONG_READER
from postabs.data.storage import check_output_folder, read_manifest

if TYPE_CHECKING:
    import pandas as pd


def fit(
    labelled: o.Questions,
    max_risk: Annotated[float, Option(help="The largest share of answers that may be wrong, such as 0.1.")],
    out: o.OutFolder,
    reader: o.ReaderName = STRONG_READER,
    method: o.Methods = None,
    confidence: o.Confidence = 0.95,
    match: o.MatchRule = "exact",
    refit: Annotated[
        bool, Option("--refit", help="Fit the methods on half of the groups; certify on the rest.")
    ] = False,
    reviews: Annotated[
        Path | None, Option(help="A reviewed sheet, to fit the methods on. It never certifies.")
    ] = None,
    independent: Annotated[
        bool, Option("--independent", help="New questions are on these same documents.")
    ] = False,
    maxprob: Annotated[bool, Option(help="Without it, the first method is the first stage.")] = True,
    limit: o.Limit = None,
    precision: o.Precision = "fp32",
    max_answer: o.MaxAnswer = 30,
    no_answer: o.NoAnswer = None,
    column: o.Columns = None,
    no_answer_text: o.NoAnswerText = None,
    normaliser: o.Normaliser = None,
    encoding: o.Encoding = "utf-8",
    seed: o.Seed = 0,
) -> None:
    """Certify a threshold for the reader and then each method in turn (by default the reranker)."""
    from postabs.data.questions import require_labels
    from postabs.evaluation.certify import check_promise

    check_output_folder(out, "system")
    check_promise(max_risk, confidence)
    table = o.load_questions(
        labelled,
        column,
        limit=limit,
        seed=seed,
        no_answer_text=no_answer_text,
        normaliser=normaliser,
        encoding=encoding,
    )
    require_labels(table, "`fit`")
    rule, reviewed = o.match_rule(match), postabs.Review(reviews, encoding).labels() if reviews else None
    model = postabs.Reader(reader, precision=precision, max_answer=max_answer, no_answer=no_answer)
    system = postabs.System(model, method or ["reranker"], maxprob)
    with o.resumable(out) as cache:
        system.fit(
            table,
            max_risk,
            confidence,
            match=rule,
            refit=refit,
            reviews=reviewed,
            independent=independent,
            seed=seed,
            cache=cache,
        )
        system.save(out)
    print(f"Saved, with a plot in certificate.png: {out}")


def _check_sheet(out: Path, *inputs: str | Path | None) -> None:
    from postabs.data.sheets import check_writable

    check_writable(out)
    o.check_not_input(out, *inputs)


def _reviews_in(path: Path) -> dict[str, str]:
    """What people have entered in a file that is about to be replaced, which must be a sheet of ours."""
    if not path.exists() or not path.stat().st_size:
        return {}
    try:
        return postabs.Review(path).verdicts()
    except InputError as error:
        raise InputError(f"{error}. It will not be overwritten, so choose another file") from None


def _write(sheet: "pd.DataFrame", out: Path) -> None:
    postabs.write_table(sheet, out)
    counts = sheet.groupby(["status", "stage"]).size().items()
    parts = (f"{n} {status} by {stage}" if stage else f"{n} {status}" for (status, stage), n in counts)
    print(f"{', '.join(parts)}: {out}")


def answer(
    system: Annotated[Path, Argument(help="A folder that `fit` wrote.")],
    questions: o.Questions,
    out: Annotated[Path, Option(help="A .csv, .tsv, .xlsx, .jsonl or .parquet file.")],
    options: Annotated[int, Option(min=0, max=10, help="How many options an abstained row offers.")] = 3,
    context: Annotated[bool, Option(help="Whether the passages are written too.")] = True,
    column: o.Columns = None,
    no_answer_text: o.NoAnswerText = None,
    encoding: o.Encoding = "utf-8",
) -> None:
    """Answer what can be answered at the certified risk, and offer options for the rest."""
    from postabs.data.sheets import check_writable

    read_manifest(system, "system")
    _check_sheet(out, questions)
    if _reviews_in(out):
        raise InputError(f"{out}: holds people's reviews, and will not be overwritten; choose another file")
    table = o.load_questions(
        questions, column, no_answer_text=no_answer_text, encoding=encoding, keep_rows=True
    )
    unwritten = [] if context else ["context"]
    check_writable(out, table.drop(columns=unwritten))
    _write(postabs.System.load(system).answer(table, options).drop(columns=unwritten), out)


def review(
    sheet: Annotated[Path, Argument(help="What `answer` wrote, with choice or typed_answer filled in.")],
    out: o.OutFile,
    into: Annotated[Path | None, Option(help="The whole sheet, if people worked on a part of it.")] = None,
    encoding: o.Encoding = "utf-8",
) -> None:
    """Merge people's answers back by id, as stage `human`."""
    _check_sheet(out, sheet, into)
    merged = postabs.Review(sheet, encoding).merged(into)
    if lost := _reviews_in(out).keys() - set(merged["id"][merged["stage"] == "human"]):
        raise InputError(f"{out}: holds a review of id '{min(lost)}' that would be lost; choose another file")
    _write(merged, out)
