"""`postabs evaluate`: SQuAD 2.0's official scores."""

import json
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
            help="JSON from question id to answer; the empty text is 'no answer'."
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
    encoding: o.Encoding = "utf-8",
) -> None:
    """Print SQuAD 2.0's official scores."""
    from postabs.data.predictions import load_by_id

    table = o.load_questions(
        questions,
        column,
        no_answer_text=no_answer_text,
        encoding=encoding,
        need_context=False,
    )
    nulls = load_by_id(null_scores, int | float, encoding) if null_scores else None
    scores = postabs.squad_scores(
        table, load_by_id(predictions, str, encoding), nulls, null_threshold
    )
    print(json.dumps(scores, indent=2))
