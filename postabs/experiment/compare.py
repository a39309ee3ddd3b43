"""Evaluating the saved answers of any system, with no model loaded."""

import warnings
from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from postabs.data.log import Log
from postabs.data.outputs import read_outputs
from postabs.data.questions import LOG, load, require_labels
from postabs.errors import InputError
from postabs.evaluation.matching import Match
from postabs.experiment.answers import READER, stage_name
from postabs.experiment.result import Result
from postabs.experiment.runs import run_loaded
from postabs.io.layout import source_name
from postabs.models.saved import SavedReader


def evaluate_outputs(
    questions: Any,
    outputs: Any,
    second: Any = None,
    *,
    abstain: Collection[str] | str = (),
    match: Match = "exact",
    normaliser: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
) -> Result:
    """Grade the answers that any system, such as a language model, has saved.

    Args:
        questions: Labelled questions, as `load` takes them; passages are optional.
            To name their columns or their `no_answer_text`, pass
            `load(..., need_context=False)`. That text is then "no answer" in the
            outputs too.
        outputs: A file or DataFrame of `id`, `answer`, and `confidence` (from 0 to 1)
            or `logprob`; or a sheet from `System.answer`. It is the first stage. An
            empty answer with a confidence is "no answer", and a question with no row
            is unanswered.
        second: Such a table of second attempts, or several in a dict by name. They
            may cover any of the ids.
        abstain: Answers that mean "I don't know".
        match: When an answer is right, as in `grade`.
        normaliser: "squad" or "strict", as in `load`.
        columns: By role (id, answer, confidence), the name of a column of the outputs.
        encoding: Of the text files that are not UTF-8.

    Returns:
        A `Result`, with `summary`, `by`, `plot` and `certify`. `by` takes the other
        columns of both the questions and the outputs.

    Raises:
        InputError: A table cannot be read, or an output's id is no question's.

    Example:
        >>> result = evaluate_outputs("labelled.csv", "outputs.csv", abstain="unsure")
        >>> result.certify(max_risk=0.1)
    """
    questions = load(
        questions, need_context=False, normaliser=normaliser, encoding=encoding
    )
    return evaluate_loaded(
        questions, outputs, second, abstain, match, columns, encoding
    )


def evaluate_loaded(
    questions: pd.DataFrame,
    outputs: Any,
    second: Any,
    abstain: Collection[str] | str,
    match: Match,
    columns: Mapping[str, str] | None,
    encoding: str,
) -> Result:
    """`evaluate_outputs`, on questions that were just loaded."""
    require_labels(questions, "grading")
    if second is None:
        second = {}
    elif not isinstance(second, Mapping):
        second = {"second": second}
    if READER in map(stage_name, second):
        raise InputError(f"'{READER}' is the first stage; give the second another name")

    sources = {READER: outputs, **second}
    log, further, sizes = _as_log(questions, sources, abstain, columns, encoding)
    reader = SavedReader(models=list(sources))
    done = run_loaded(questions.assign(**{LOG: log}), reader, None, match)
    del log  # it may be large
    result = done.result()
    if len(further.columns):
        result.questions = result.questions.join(further)
    for name in second:
        if sizes[name] < len(questions):
            result.notes.append(
                f"{name} has {sizes[name]} of the {len(questions)} questions, so the "
                "promise holds only while it is asked by the same rule."
            )
    return result


def _as_log(
    questions: pd.DataFrame,
    sources: Mapping[str, Any],
    abstain: Collection[str] | str,
    columns: Mapping[str, str] | None,
    encoding: str,
) -> tuple[Log, pd.DataFrame, dict[str, int]]:
    """One log with a model for each table; the first's other columns; their sizes."""
    tables = {}
    for name, source in sources.items():
        rows, others = read_outputs(source, questions, abstain, columns, encoding)
        tables[name] = rows.assign(model=name)
        if name == READER:
            _report_unanswered(questions, rows)
            further = others.drop(columns=list(questions), errors="ignore")
    every_row = pd.concat(tables.values(), ignore_index=True)
    log = Log(source_name(sources[READER]), every_row)
    sizes = {name: len(rows) for name, rows in tables.items()}
    return log.filled(questions["id"], sources), further, sizes


def _report_unanswered(questions: pd.DataFrame, rows: pd.DataFrame) -> None:
    abstained = rows["declined"].sum()
    missing = len(questions) - len(rows)
    if abstained or missing:
        warnings.warn(
            f"Of {len(questions)} questions, {abstained} are abstained and {missing} "
            "have no output; they count as unanswered.",
            stacklevel=5,
        )
