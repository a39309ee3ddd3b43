"""Public data sets by name: from the folder in POSTABS_DATA if it is set, and otherwise from the Hub."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import pandas as pd

from postabs.errors import InputError


class NamedSet(NamedTuple):
    title: str
    file: str  # under POSTABS_DATA
    repository: str
    split: str
    subset: str | None = None


def _mrqa(title: str, split: str, subset: str | None = None) -> NamedSet:
    return NamedSet(
        title, f"mrqa/{title}.jsonl.gz", "mrqa-workshop/mrqa", split, subset or title
    )


_MRQA = [
    _mrqa("SQuAD", "validation"),
    _mrqa("HotpotQA", "validation"),
    _mrqa("RelationExtraction", "test"),
    _mrqa("RACE", "test"),
    _mrqa("NewsQA", "validation"),
    _mrqa("SearchQA", "validation"),
    _mrqa("TriviaQA", "validation", "TriviaQA-web"),
    _mrqa("NaturalQuestions", "validation", "NaturalQuestionsShort"),
    _mrqa("DROP", "test"),
    _mrqa("DuoRC", "test", "DuoRC.ParaphraseRC"),
    _mrqa("TextbookQA", "test"),
    _mrqa("BioASQ", "test"),  # the only one that is not in the paper
]
MRQA_TITLES = [entry.title for entry in _MRQA]
_TRAIN = NamedSet(
    "SQuAD train", "squad1/train-v1.1.json.gz", "rajpurkar/squad", "train"
)

NAMED = {entry.title.lower(): entry for entry in _MRQA} | {
    "squad1": NamedSet(
        "SQuAD 1.1", "squad1/dev-v1.1.json.gz", "rajpurkar/squad", "validation"
    ),
    "squad2": NamedSet(
        "SQuAD 2.0", "squad2/dev-v2.0.json.gz", "rajpurkar/squad_v2", "validation"
    ),
    "squad2-train": NamedSet(
        "SQuAD 2.0 train", "squad2/train-v2.0.json.gz", "rajpurkar/squad_v2", "train"
    ),
    "squad-train": _TRAIN,
    "squad-train-seen": _TRAIN._replace(title="SQuAD train, seen by mini"),
    "squad-train-heldout": _TRAIN._replace(title="SQuAD train, held out"),
}
HELD_OUT_SHARE = 0.15


def local_file(entry: NamedSet) -> Path | None:
    """The set's file under POSTABS_DATA, or failing that a sample of it; None if the Hub is to be used."""
    if not (root := os.environ.get("POSTABS_DATA")):
        return None
    for path in [
        Path(root, entry.file),
        *sorted(Path(root).glob(f"mrqa-samples/{entry.title}-*")),
    ]:
        if path.is_file():
            return path
    raise InputError(
        f"{Path(root, entry.file)}: no such file; unset POSTABS_DATA to use the Hub"
    )


def from_hub(entry: NamedSet) -> pd.DataFrame:
    import datasets

    # Naming the files avoids downloading MRQA's large training split.
    files = {entry.split: f"*/{entry.split}-*.parquet"}
    try:
        rows = datasets.load_dataset(
            entry.repository,
            data_files=files,
            split=entry.split,
            verification_mode="no_checks",
        )
    except OSError as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"{entry.repository}: cannot be downloaded; set POSTABS_DATA to use files ({cause})"
        ) from None
    if entry.subset:
        rows = rows.filter(
            lambda subset: subset == entry.subset, input_columns="subset"
        )
        rows = rows.select_columns(["qid", "question", "context", "answers"])
    return rows.to_pandas()


def is_held_out(questions: pd.DataFrame) -> pd.Series:
    """The fixed share of SQuAD's training articles that `mini` and its auxiliary model never see."""
    articles = sorted(
        set(questions.group),
        key=lambda title: hashlib.sha256(unquote(title).encode()).digest(),
    )
    return questions.group.isin(articles[: round(HELD_OUT_SHARE * len(articles))])
