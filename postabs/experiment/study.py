"""Recording the study: every method on every MRQA set, and a reader on SQuAD 2.0."""

import warnings
from pathlib import Path

import pandas as pd

from postabs.data.named import MRQA_TITLES, NAMED, local_file
from postabs.data.questions import load
from postabs.data.shipped import STRONG_READER
from postabs.errors import InputError
from postabs.experiment.record import Run
from postabs.experiment.runs import run
from postabs.models.processes import is_main_process

SQUAD2 = "SQuAD2"
CHEAP = ["hi", "merge", "calibrator", "reranker"]
SLOW = ["retop", "hi-retop", "ensemble-mean", "ensemble-max", "cascade"]


def _samples(title: str) -> dict[str, int]:
    """How many questions the slowest methods score on a CPU."""
    if title == "SQuAD":
        return {"ensemble-mean": 2000, "cascade": 4000}
    return {"ensemble-mean": 300, "cascade": 100}


def _with_articles(questions: pd.DataFrame) -> pd.DataFrame:
    """MRQA's copy of SQuAD has lost the article titles, which the original has."""
    original = load("squad1")
    passages = original["context"].str.strip()
    title_of = dict(zip(passages, original["group"], strict=True))
    titles = questions["context"].str.strip().map(title_of)
    return questions.assign(group=titles.fillna(questions["group"]))


def record_set(title: str, cache: Path, whole: bool = False) -> Run:
    """Run one set of the study. Unless `whole`, the slowest methods get a sample."""
    if title == SQUAD2:
        return run(load("squad2"), STRONG_READER, CHEAP, cache=cache)
    questions = load(title)
    if title == "SQuAD":
        questions = _with_articles(questions)
    samples = None if whole else _samples(title)
    return run(questions, "mini", [*SLOW, *CHEAP], samples=samples, cache=cache)


def record_study(out: Path, cache: Path, whole: bool = False) -> None:
    """Write a run without text for each set. The same call resumes if interrupted."""
    for order, title in enumerate([*MRQA_TITLES, SQUAD2]):
        try:
            local_file(NAMED[title.lower()])
        except InputError as error:
            warnings.warn(f"{title} is not recorded. {error}", stacklevel=2)
            continue
        recorded = record_set(title, cache, whole)
        recorded.about.order = order
        if is_main_process():
            recorded.save(out / title, text=False)
