"""The `candidates` table: checking a reader's answers, and filling in the rest."""

import re
import unicodedata

import numpy as np
import pandas as pd

from postabs.data.passages import with_sources
from postabs.data.text import NULL_KEY, answer_key
from postabs.errors import InputError
from postabs.models.quotes import whole_words

NO_OFFSET = -1  # the start and end of an answer that is not in its passage
_ROUNDING = 1e-6  # by which a sum of probabilities may pass 1


def is_blank(passage: str) -> bool:
    """Whether a passage shows nothing: it has only spaces and control characters."""
    return all(unicodedata.category(character)[0] in "ZC" for character in passage)


def check_numbers(table: pd.DataFrame, column: str, source: str) -> None:
    """Refuse a column that holds anything but finite numbers, and name the row."""
    numbers = pd.to_numeric(table[column], errors="coerce")
    finite = np.isfinite(numbers.to_numpy(float, na_value=np.nan))
    if not finite.all():
        row = table.iloc[finite.argmin()]
        raise InputError(
            f"{source}: the {column} for id '{row['id']}' is {row[column]}"
        )


def check_probabilities(table: pd.DataFrame, column: str, source: str) -> None:
    """Refuse a column that leaves 0 to 1, as every threshold and sum assumes it."""
    check_numbers(table, column, source)
    values = table[column].to_numpy(float)
    outside = (values < 0) | (values > 1 + _ROUNDING)
    if outside.any():
        row = table.iloc[outside.argmax()]
        raise InputError(
            f"{source}: the {column} for id '{row['id']}' is {float(row[column]):g}, "
            "which is not from 0 to 1; exponentiate log-probabilities, and divide "
            "percentages by 100"
        )


def _check_answers(answers: object, questions: pd.DataFrame, source: str) -> None:
    if not isinstance(answers, pd.DataFrame):
        found = type(answers).__name__
        raise InputError(f"{source}: read must return a DataFrame, not a {found}")
    for column in ("id", "text", "probability"):
        if column not in answers:
            raise InputError(f"{source}: read returned no '{column}' column")
    unknown = answers["id"][~answers["id"].isin(questions["id"])].tolist()
    if unknown:
        raise InputError(f"{source}: read returned the unknown id {unknown[0]!r}")
    for key, text in zip(answers["id"], answers["text"], strict=True):
        if not isinstance(text, str):
            raise InputError(f"{source}: the text for id '{key}' is {text!r}, not text")
    check_probabilities(answers, "probability", source)


def _offsets(context: str, text: str, hint: float) -> tuple[int, int]:
    """Where the text stands in its passage: at the reader's own start, if it does."""
    if hint >= 0 and context.startswith(text, int(hint)):
        return int(hint), int(hint) + len(text)
    if not text:
        return 0, 0
    found = whole_words(re.escape(text), context)  # "no" is not in "north"
    return found[0].span() if found else (NO_OFFSET, NO_OFFSET)


def as_candidates(
    answers: pd.DataFrame, questions: pd.DataFrame, source: str
) -> pd.DataFrame:
    """Check rows of `id`, `text` and `probability`, and make them a whole table.

    Args:
        answers: A reader's answers. The empty text is "no answer".
        questions: What it was asked.
        source: The reader's name, for errors.

    Returns:
        The columns of `Reader.read`, best first. Those that the reader gave are kept.
    """
    _check_answers(answers, questions, source)
    by_id = questions.set_index("id")
    # Nothing can be said to be missing from a passage that is itself missing.
    blank = answers["id"].map(by_id["context"].map(is_blank)).astype(bool)
    table = answers[~(blank & (answers["text"] == ""))].reset_index(drop=True)
    table["probability"] = table["probability"].astype(float)
    asked = by_id.loc[table["id"]]

    hints = table["start"].astype(float) if "start" in table else [-1] * len(table)
    offsets = list(map(_offsets, asked["context"], table["text"], hints))
    table[["start", "end"]] = np.array(offsets, int).reshape(-1, 2)

    keys = np.array(list(map(answer_key, table["text"], asked["normaliser"])), int)
    ranks = table.groupby("id")["probability"].rank("first", ascending=False)
    logprob = np.log(table["probability"].clip(1e-30))
    defaults = {
        "rank": ranks.astype(int),
        "answer_key": keys,
        "score": logprob,
        "start_logprob": logprob,
        "end_logprob": logprob,
        "null_score": np.nan,
        "work": 0.0,
        "no_answer": NULL_KEY in keys,
    }
    for column, values in defaults.items():
        if column not in table:
            table[column] = values

    question_number = pd.factorize(table["id"])[0]
    order = np.lexsort([table["rank"], question_number])
    return with_sources(table.iloc[order].reset_index(drop=True), questions)
