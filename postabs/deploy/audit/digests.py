"""Knowing a question, a document or a system again in another file."""

import hashlib

import pandas as pd

from postabs.data.log import log_of
from postabs.data.questions import LOG
from postabs.evaluation.certificate import Certificate
from postabs.io.passages import passage_digests
from postabs.io.storage import fingerprint

_UNNAMED_GROUP = r"passage \d+"  # as `load` numbers them in each file


def _digest(*texts: str) -> str:
    """Of a row's texts. `fingerprint` is too slow for a million rows."""
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:16]


def system_digest(certificate: Certificate) -> str:
    """It stays the same when a system is saved, moved and loaded."""
    tests = certificate.tests[["threshold", "answered", "wrong"]].to_dict("list")
    promise = [certificate.max_risk, certificate.match, certificate.thresholds]
    return fingerprint(promise, tests)


def times_asked(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each time that a question was asked.

    Rows that the user gave one id are one question. Without ids, `load` numbers the
    distinct questions from 1, and each copy counts.
    """
    ids = rows["id"].unique().tolist()
    is_numbered = ids == [str(number) for number in range(1, len(ids) + 1)]
    return rows if is_numbered else rows.drop_duplicates("id")


def contents(questions: pd.DataFrame) -> pd.Series:
    """For each row, a digest of its question and passage."""
    texts = questions["question"]
    if LOG in questions:  # with no text, only its id and scores tell what was asked
        scores = log_of(questions).rows.groupby("id")["probability"].sum().round(12)
        logged = questions["id"] + " " + questions["id"].map(scores).astype(str)
        texts = texts.where(texts != "", logged)
    passages = passage_digests(questions["context"])
    return pd.Series(list(map(_digest, passages, texts.tolist())), questions.index)


def batch_digest(questions: pd.DataFrame) -> str:
    """It is the same in any order, and under any ids."""
    return fingerprint(sorted(contents(questions)))


def keys(questions: pd.DataFrame) -> pd.Series:
    """For each row, a digest that only the same row in another file has."""
    content = contents(questions)
    # A frequent question may well have the same number in two batches.
    batch = batch_digest(questions)
    within = [batch if recurs else "" for recurs in content.duplicated(keep=False)]
    digests = map(_digest, content.tolist(), within, questions["id"].tolist())
    return pd.Series(list(digests), questions.index)


def review_keys(questions: pd.DataFrame) -> list[str]:
    """For each row, a digest that is the same in a sheet and in its batch."""
    return list(map(_digest, contents(questions).tolist(), questions["id"].tolist()))


def _is_unnamed(groups: pd.Series) -> pd.Series:
    return groups.astype(str).str.fullmatch(_UNNAMED_GROUP)


def documents(questions: pd.DataFrame) -> pd.Series:
    """For each row, a digest of its group's name, or else of its first passage."""
    groups = questions["group"]
    passages = pd.Series(passage_digests(questions["context"]), questions.index)
    has_passage = questions["context"].map(lambda text: bool(text.strip()))
    first = passages.where(has_passage, contents(questions))
    first = first.groupby(groups).transform("min")
    return first.where(_is_unnamed(groups), groups.map(fingerprint))
