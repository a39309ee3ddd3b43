"""`postabs evaluate`: SQuAD 2.0's scores."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import postabs
from postabs.cli import options as o


def evaluate(
    questions: o.Questions,
    predictions: Annotated[
        Path,
        Argument(
            help="JSON from question id to answer, or rows of id and prediction_text. "
            "The empty text is 'no answer'."
        ),
    ],
    null_scores: Annotated[
        Path | None, Option(help="JSON from question id to its no-answer score.")
    ] = None,
    null_threshold: Annotated[
        float, Option(help="A higher null score turns a prediction into 'no answer'.")
    ] = 1.0,
    column: o.Columns = None,
    no_answer_text: o.NoAnswerText = None,
    normaliser: o.Normaliser = None,
    encoding: o.Encoding = "utf-8",
) -> None:
    """Print SQuAD 2.0's scores as JSON: on a benchmark, the official ones."""
    from postabs.data.predictions import load_null_scores, load_predictions
    from postabs.evaluation.matching import describe_rule

    table = o.load_questions(
        questions,
        column,
        no_answer_text=no_answer_text,
        normaliser=normaliser,
        encoding=encoding,
        need_context=False,
    )
    texts, nulls = load_predictions(predictions, encoding)
    if null_scores:
        nulls = load_null_scores(null_scores, encoding)
    has_nulls = bool(null_scores or nulls)
    scores = postabs.squad_scores(
        table, texts, nulls if has_nulls else None, null_threshold
    )
    print(describe_rule(table), file=sys.stderr)  # standard output is JSON alone
    print(json.dumps(scores, indent=2))
