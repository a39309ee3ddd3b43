"""Recording the study: every method on every MRQA set, and a SQuAD 2.0 reader on its own benchmark."""

import warnings
from pathlib import Path

import pandas as pd

from postabs.data.named import MRQA_TITLES, NAMED, local_file
from postabs.data.questions import load
from postabs.data.shipped import STRONG_READER
from postabs.errors import InputError
from postabs.experiment.runs import Run, run
from postabs.models.processes import is_main_process

SQUAD2 = "SQuAD2"
CHEAP = ["hi", "merge", "calibrator", "reranker"]
SLOW = ["retop", "hi-retop", "ensemble-mean", "ensemble-max", "cascade"]


def _samples(title: str) -> dict[str, int]:
    """How many questions the slowest methods score on a CPU."""
    ensemble, cascade = (2000, 4000) if title == "SQuAD" else (300, 100)
    return {"ensemble-mean": ensemble, "cascade": cascade}


def _with_articles(questions: pd.DataFrame) -> pd.DataFrame:
    """MRQA's copy of SQuAD has lost the article titles, which the original still has."""
    original = load("squad1")
    titles = dict(zip(original["context"].str.strip(), original["group"], strict=True))
    return questions.assign(
        group=questions["context"].str.strip().map(titles).fillna(questions["group"])
    )


def record_set(title: str, cache: Path, whole: bool = False) -> Run:
    if title == SQUAD2:
        return run(load("squad2"), STRONG_READER, CHEAP, cache=cache)
    questions = _with_articles(load(title)) if title == "SQuAD" else load(title)
    methods = [*SLOW, *CHEAP]
    return run(
        questions,
        "mini",
        methods,
        samples=None if whole else _samples(title),
        cache=cache,
    )


def record_study(out: Path, cache: Path, whole: bool = False) -> None:
    """Write one run folder without text for each set. The same call resumes if interrupted."""
    for order, title in enumerate([*MRQA_TITLES, SQUAD2]):
        try:
            local_file(NAMED[title.lower()])
        except InputError as error:
            warnings.warn(f"{title} is not recorded. {error}", stacklevel=2)
            continue
        recorded = record_set(title, cache, whole)
        recorded.about["order"] = order
        if is_main_process():
            recorded.save(out / title, text=False)
