"""The reverse of `without_text`: a run's text, found again in its data set."""

from typing import Any

import pandas as pd

from postabs.data.ids import positions
from postabs.data.named import NAMED
from postabs.data.questions import checksum, load
from postabs.data.text import answer_key
from postabs.errors import InputError
from postabs.experiment.about import DataFacts

_NAME_OF_TITLE = {entry.title: name for name, entry in NAMED.items()}
_NAME_OF_TITLE["built-in sample"] = "sample"


def questions_with_text(
    bare: pd.DataFrame, facts: DataFacts, source: Any
) -> pd.DataFrame:
    """A run's questions as `source` has them; by default, as the set of its name."""
    if source is None:
        if facts.name not in _NAME_OF_TITLE:
            raise InputError(
                f"{facts.name}: is no named set, so give `with_text` its questions"
            )
        source = _NAME_OF_TITLE[facts.name]
    loaded = load(source, normaliser=facts.normaliser)

    refusal = f"{loaded.attrs.get('name', 'table')}: is not the data of this run"
    rows = positions(bare["id"], loaded["id"])
    lacking = bare["id"][rows < 0]
    if len(lacking):
        raise InputError(
            f"{refusal}, as it lacks {len(lacking)} of the {len(bare)} questions "
            f"(first: id '{lacking.iloc[0]}')"
        )
    questions = loaded.iloc[rows].set_axis(bare.index)
    if checksum(questions) != facts.checksum:
        raise InputError(
            f"{refusal}: the ids are there, but a question, a passage or a gold answer "
            "differs"
        )
    # The run's groups may be wider than the file's, and its intervals rest on them.
    return questions.assign(group=bare["group"], answerable=bare["answerable"])


def answers_with_text(table: pd.DataFrame, questions: pd.DataFrame) -> pd.DataFrame:
    """A table with each answer's `text`, cut from its passage, and its true key."""
    if not {"start", "end", "answer_key"} <= set(table):
        return table
    is_answer = table["answer_key"] >= 0  # the others mean "no answer" and "nothing"
    outside = table["id"][is_answer & (table["start"] < 0)]
    if len(outside):
        raise InputError(
            f"{len(outside)} answers of this run are not in their passages (first: id "
            f"'{outside.iloc[0]}'), so their text is lost; run the reader again"
        )

    passage_of = dict(zip(questions["id"], questions["context"], strict=True))
    normaliser = questions["normaliser"].iloc[0]
    texts = []
    keys = []
    for row in table[["id", "start", "end", "answer_key"]].itertuples():
        if row.answer_key < 0:
            texts.append("")
            keys.append(row.answer_key)
        else:
            text = passage_of[row.id][row.start : row.end]
            texts.append(text)
            keys.append(answer_key(text, normaliser))
    return table.assign(text=texts, answer_key=keys)
