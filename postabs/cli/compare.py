"""`postabs compare`: evaluate another system's saved answers."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import postabs
from postabs.cli import options as o
from postabs.errors import InputError, argument
from postabs.io.storage import check_output_file, writing_file


def compare(
    questions: o.Questions,
    outputs: Annotated[
        Path, Argument(help="Any system's table of id, answer and confidence.")
    ],
    second: Annotated[
        list[Path] | None,
        Option(help="Such a table of second attempts. May be repeated."),
    ] = None,
    abstain: o.Abstain = None,
    by: Annotated[
        str | None, Option(help="Break the results down by this column.")
    ] = None,
    max_risk: Annotated[
        float | None, Option(help="Also certify the attempts, in order, at this risk.")
    ] = None,
    level: o.Level = 0.95,
    independent: o.Independent = False,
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
    normaliser: o.Normaliser = None,
    encoding: o.Encoding = "utf-8",
) -> None:
    """Evaluate, plot and certify another system's saved answers, with no model."""
    from postabs.data.questions import require_labels
    from postabs.evaluation.matching import describe_rule
    from postabs.evaluation.threshold_tests import check_promise
    from postabs.experiment.compare import evaluate_loaded

    if plot:
        _check_plot(plot)
    if max_risk is not None:
        check_promise(max_risk, level)
    rule = o.match_rule(match)
    table = o.load_questions(
        questions,
        column,
        no_answer_text=no_answer_text,
        normaliser=normaliser,
        encoding=encoding,
        need_context=False,
    )
    require_labels(table, "grading")
    try:
        result = evaluate_loaded(
            table,
            outputs,
            {str(path): path for path in second or []},
            abstain=abstain or (),
            match=rule,
            columns=o.column_names(output_column),
            encoding=encoding,
        )
    except InputError as error:
        # What `evaluate_outputs` calls `columns` is --output-column here.
        message = str(error).replace(argument("columns"), argument("output_columns"))
        raise InputError(message) from None

    summary = result.by(by) if by else result.summary(intervals=True)
    print(postabs.readable(summary).drop(columns="cost").to_string())
    print(describe_rule(table, rule))
    if plot:
        figure: Any = result.plot().figure  # typed as perhaps a part of a figure
        with writing_file(plot) as scratch:
            figure.savefig(scratch)
    if max_risk is not None:
        print(result.certify(max_risk, level, independent=independent))


def _check_plot(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{path}: a plot is written as .png, .svg or .pdf")
    check_output_file(path)
