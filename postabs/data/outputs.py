"""A log of one answer for each id, whose questions and labels are in another table."""

from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from postabs.data.ids import positions
from postabs.data.log import log_from, with_no_answer
from postabs.data.log_file import ANSWER_COLUMNS, LogFile
from postabs.errors import InputError, argument
from postabs.io.batches import as_frame, at_rows
from postabs.io.layout import Layout, source_name

_ROLES = ("id", "answer", "confidence", "logprob")


def read_outputs(
    source: Any,
    questions: pd.DataFrame,
    abstain: Collection[str] | str,
    columns: Mapping[str, str] | None,
    encoding: str,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A `Log`'s rows, checked against the questions; and the other columns, by id."""
    name = source_name(source)
    aliases = {role: ANSWER_COLUMNS[role] for role in _ROLES}
    layout = Layout(aliases, ("id", "answer"), columns)
    file = LogFile(source, layout, encoding)
    if "confidence" in file.cells and "logprob" not in layout.chosen:
        file.cells = file.cells.drop(columns="logprob", errors="ignore")
    rows = log_from(file, layout, name, abstain).rows
    once = {column: cells[file.is_first] for column, cells in file.others.items()}
    others = as_frame(once)
    if len(others.columns):
        others.index = pd.Index(file.cells["id"][file.is_first]).rename(None)

    again = rows.index[~file.is_first[rows.index]]
    if len(again):
        row = again[0]
        raise InputError(
            f"{file.cells['where'][row]}: id '{rows['id'][row]}' is given twice; a log "
            "of several candidates or models goes to `run`, with the reader saved"
        )
    asked = positions(rows["id"], questions["id"])
    unknown = rows["id"][asked < 0]
    if len(unknown):
        raise InputError(f"{name}: id '{unknown.iloc[0]}' is not among the questions")
    if file.is_sheet and "question" in others:
        _check_same_questions(questions, others["question"], name)
    rows = with_no_answer(rows, questions)
    _refuse_gold_as_outputs(questions, rows, layout.roles, name)
    # In the questions' order, every later look-up is quick.
    return at_rows(rows, asked.argsort()), others


def _check_same_questions(questions: pd.DataFrame, asked: pd.Series, name: str) -> None:
    """Questions with no ids are numbered, so another file's have the same ids."""
    labelled = dict(zip(questions["id"], questions["question"], strict=True))
    for key, text in asked.items():
        if text and str(text).split() != labelled[key].split():
            raise InputError(
                f"{name}: id '{key}' is another question here than in the labels; "
                "give both files the same ids"
            )


def _refuse_gold_as_outputs(
    questions: pd.DataFrame, rows: pd.DataFrame, roles: dict[str, Any], name: str
) -> None:
    """Refuse one column of one table as both the gold answers and the outputs.

    The table is known by its content, so a copy of the file is refused too.
    """
    same_column = str(roles["answer"]) == questions.attrs.get("gold_column")
    score = roles.get("confidence", roles.get("logprob"))
    if not (same_column and score in questions):
        return
    golds = dict(zip(questions["id"], questions["answers"], strict=True))
    for key, text in zip(rows["id"], rows["text"], strict=True):
        if text and golds[key] and text not in golds[key]:
            return
    raise InputError(
        f"{name}: the column '{roles['answer']}' would be both the gold answer and "
        "the prediction; the questions need a column of their own, such as 'gold', "
        f"and {argument('columns')} answer=NAME names the predictions"
    )
