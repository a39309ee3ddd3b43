"""`postabs compare`: evaluate another system's saved answers."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import postabs
from postabs.cli import options as o
from postabs.errors import InputError
from postabs.io.storage import writing_file


def compare(
    questions: o.Questions,
    outputs: Annotated[
        Path, Argument(help="Any system's table of id, answer and confidence.")
    ],
    second: Annotated[
        list[Path] | None,
        Option(help="Such a table of second attempts. May be repeated."),
    ] = None,
    abstain: Annotated[
        list[str] | None,
        Option(help="An answer that means 'I don't know'. May be repeated."),
    ] = None,
    by: Annotated[
        str | None, Option(help="Break the results down by this column.")
    ] = None,
    max_risk: Annotated[
        float | None, Option(help="Also certify the attempts, in order, at this risk.")
    ] = None,
    confidence: o.Confidence = 0.95,
    plot: Annotated[
        Path | None, Option(help="Draw the risk-coverage curves to this image file.")
    ] = None,
    match: o.MatchRule = "exact",
    column: o.Columns = None,
    output_column: Annotated[
        list[str] | None,
        Option(help="ROLE=NAME names the outputs' id, answer or confidence."),
    ] = None,
    no_answer_text: o.NoAnswerText = None,
    encoding: o.Encoding = "utf-8",
) -> None:
    """Evaluate, plot and certify another system's saved answers. No model is loaded."""
    from postabs.experiment.result import readable

    table = o.load_questions(
        questions,
        column,
        no_answer_text=no_answer_text,
        encoding=encoding,
        need_context=False,
    )
    seconds = {str(path): path for path in second or []}
    options: dict[str, Any] = {
        "columns": o.column_names(output_column),
        "encoding": encoding,
    }
    result = postabs.evaluate_outputs(
        table,
        outputs,
        seconds,
        abstain=abstain or (),
        match=o.match_rule(match),
        **options,
    )
    print(
        readable(result.by(by) if by else result.summary(intervals=True))
        .drop(columns="cost")
        .to_string()
    )
    if plot:
        _draw(result, plot)
    if max_risk is not None:
        print(result.certify(max_risk, confidence))


def _draw(result: Any, path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{path}: a plot is written as .png, .svg or .pdf")
    with writing_file(path) as scratch:
        result.plot().figure.savefig(scratch)
