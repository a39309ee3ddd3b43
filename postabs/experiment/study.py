"""Recording the study: every method on every MRQA set, and a reader on SQuAD 2.0.

The runs of language models go into a folder of their own, within the study's.
"""

import warnings
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from postabs.data.named import MRQA_TITLES, NAMED, local_file
from postabs.data.questions import load
from postabs.data.shipped import STRONG_READER
from postabs.errors import InputError
from postabs.experiment.language_runs import LANGUAGE_MODELS
from postabs.experiment.record import Run
from postabs.experiment.runs import run
from postabs.models.any_reader import as_reader
from postabs.models.processes import is_main_process

SQUAD2 = "SQuAD2"
CHEAP = ["hi", "merge", "calibrator", "reranker"]
SLOW = ["retop", "hi-retop", "ensemble-mean", "ensemble-max", "cascade"]

FLAN = "google/flan-t5-small@0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab"
SMOL = "HuggingFaceTB/SmolLM2-360M-Instruct@a10cc1512eabd3dde888204e902eca88bddb4951"
_ALWAYS = ("retop", "calibrator", "reranker")


class LanguageRun(NamedTuple):
    """A language model on a sample of one set."""

    model: str
    title: str
    questions: int
    methods: tuple[str, ...] = _ALWAYS


LANGUAGE_RUNS = {
    "flan-SQuAD": LanguageRun(FLAN, "SQuAD", 2000, (*_ALWAYS, "verdict", "vote")),
    "flan-RelationExtraction": LanguageRun(FLAN, "RelationExtraction", 300),
    "flan-NaturalQuestions": LanguageRun(FLAN, "NaturalQuestions", 300),
    "flan-BioASQ": LanguageRun(FLAN, "BioASQ", 300),
    "flan-DROP": LanguageRun(FLAN, "DROP", 300),
    "smol-SQuAD": LanguageRun(SMOL, "SQuAD", 500),
}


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


def _questions(title: str) -> pd.DataFrame:
    questions = load(title)
    return _with_articles(questions) if title == "SQuAD" else questions


def _is_at_hand(title: str) -> bool:
    try:
        local_file(NAMED[title.lower()])
    except InputError as error:
        warnings.warn(f"{title} is not recorded. {error}", stacklevel=3)
        return False
    return True


def _save(recorded: Run, order: int, folder: Path) -> None:
    recorded.about.order = order
    if is_main_process():
        recorded.save(folder, text=False)


def record_set(title: str, cache: Path, whole: bool = False) -> Run:
    """Run one set of the study. Unless `whole`, the slowest methods get a sample."""
    name = STRONG_READER if title == SQUAD2 else "mini"
    reader = as_reader(name, windows="all")  # as the paper reads
    if title == SQUAD2:
        return run(load("squad2"), reader, CHEAP, cache=cache)
    samples = None if whole else _samples(title)
    return run(_questions(title), reader, [*SLOW, *CHEAP], samples=samples, cache=cache)


def record_language_model(plan: LanguageRun, cache: Path) -> Run:
    """Run a language model. Its sample lies within the cascade's on SQuAD."""
    questions = load(_questions(plan.title), limit=plan.questions)
    return run(questions, plan.model, plan.methods, cache=cache)


def record_study(out: Path, cache: Path, whole: bool = False) -> None:
    """Write a run without text for each set. The same call resumes if interrupted."""
    for order, title in enumerate([*MRQA_TITLES, SQUAD2]):
        if _is_at_hand(title):
            _save(record_set(title, cache, whole), order, out / title)
    for order, (name, plan) in enumerate(LANGUAGE_RUNS.items()):
        if _is_at_hand(plan.title):
            recorded = record_language_model(plan, cache)
            _save(recorded, order, out / LANGUAGE_MODELS / name)
