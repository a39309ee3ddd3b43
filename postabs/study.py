"""Recording the study: every method on every MRQA set, and a SQuAD 2.0 reader on its own benchmark."""

import shutil
import warnings
from pathlib import Path

from postabs.data.errors import InputError
from postabs.data.named import MRQA_TITLES, NAMED, local_file
from postabs.data.questions import load
from postabs.data.shipped import STRONG_READER
from postabs.data.storage import partial_folder
from postabs.runs import Run, run

SQUAD2 = "SQuAD2"
CHEAP = ["hi", "merge", "calibrator", "reranker"]
# The large second models run in bf16; the readers, and all else, in fp32.
METHODS = [
    "retop",
    "hi-retop",
    "ensemble-mean,precision=bf16",
    "ensemble-max,precision=bf16",
    *CHEAP,
    "cascade,precision=bf16",
]


def _samples(title: str) -> dict[str, int]:
    """How many questions the slow methods score on a CPU."""
    return {"ensemble-mean": 2000} if title == "SQuAD" else {"ensemble-mean": 300, "cascade": 300}


def record_set(title: str, cache: Path, whole: bool = False) -> Run:
    if title == SQUAD2:
        return run(load("squad2"), STRONG_READER, CHEAP, cache=cache)
    return run(load(title), "mini", METHODS, samples=None if whole else _samples(title), cache=cache)


def record_study(out: Path, whole: bool = False) -> None:
    """Write one run folder without text for each set. The same call resumes if interrupted."""
    for order, title in enumerate([*MRQA_TITLES, SQUAD2]):
        try:
            local_file(NAMED[title.lower()])
        except InputError as error:
            warnings.warn(f"{title} is not recorded. {error}", stacklevel=2)
            continue
        recorded = record_set(title, partial_folder(out), whole)
        recorded.about["order"] = order
        recorded.save(out / title, text=False)
    shutil.rmtree(partial_folder(out), ignore_errors=True)
