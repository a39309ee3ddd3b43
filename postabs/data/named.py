"""Public data sets by name: from the folder POSTABS_DATA if set, or from the Hub."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import pandas as pd

from postabs.errors import InputError


class NamedSet(NamedTuple):
    """A data set's `file` under POSTABS_DATA, and its place on the Hub."""

    title: str
    file: str
    repository: str
    split: str
    subset: str | None = None


def _mrqa(title: str, split: str, subset: str | None = None) -> NamedSet:
    file = f"mrqa/{title}.jsonl.gz"
    return NamedSet(title, file, "mrqa-workshop/mrqa", split, subset or title)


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
    """The set's file under POSTABS_DATA, or failing that a sample of it.

    It is None if POSTABS_DATA is not set, and so the Hub is to be used.
    """
    root = os.environ.get("POSTABS_DATA")
    if not root:
        return None
    whole = Path(root, entry.file)
    samples = sorted(Path(root).glob(f"mrqa-samples/{entry.title}-*"))
    for path in [whole, *samples]:
        if path.is_file():
            return path
    raise InputError(f"{whole}: no such file; unset POSTABS_DATA to use the Hub")


def from_hub(entry: NamedSet) -> pd.DataFrame:
    """The set's rows. After one download they come from the cache, offline too."""
    shards = _download(entry)
    if not entry.subset:
        return pd.read_parquet(shards)
    return pd.read_parquet(
        shards,
        columns=["qid", "question", "context", "answers"],
        filters=[("subset", "==", entry.subset)],
    )


def _download(entry: NamedSet) -> list[Path]:
    """The files of one split. Fetching no others avoids MRQA's large training split."""
    from huggingface_hub import snapshot_download

    pattern = f"*/{entry.split}-*.parquet"
    refusal = f"{entry.repository}: cannot be downloaded; set POSTABS_DATA to use files"
    try:
        folder = snapshot_download(
            entry.repository, repo_type="dataset", allow_patterns=pattern
        )
    except OSError as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{refusal} ({cause})") from None

    # Offline, the folder has what came earlier, which may be part of the split or none.
    # A file's name says how many there are, as in test-00000-of-00002.parquet.
    shards = sorted(Path(folder).glob(pattern))
    if not shards or f"-of-{len(shards):05}" not in shards[0].name:
        raise InputError(f"{refusal} (the cache lacks some of its {entry.split} files)")
    return shards


def is_held_out(questions: pd.DataFrame) -> pd.Series:
    """Whether each question's article is one that the shipped encoders never see.

    They are a fixed share of SQuAD's training articles, chosen by a hash of the title.
    """

    def hashed(title: str) -> bytes:
        return hashlib.sha256(unquote(title).encode()).digest()

    articles = sorted(set(questions["group"]), key=hashed)
    held_out = articles[: round(HELD_OUT_SHARE * len(articles))]
    return questions["group"].isin(held_out)
