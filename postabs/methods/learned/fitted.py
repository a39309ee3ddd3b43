"""A learned method's state, in memory and on disk."""

from dataclasses import dataclass
from pathlib import Path

from postabs.io.storage import read_manifest, using_manifest, writing_folder
from postabs.methods.learned.trees import Trees

_TREES = "trees.safetensors"
_FACTS = ("reader", "reader_revision", "no_answer", "questions", "data", "match")


@dataclass(frozen=True)
class Fitted:
    """Trees, and what they were fitted on.

    Attributes:
        trees: They take the features in the order of `importance`.
        importance: By feature, its share of what the splits gained.
        reader: The name of the reader whose candidates they learned from.
        reader_revision: That reader's revision.
        no_answer: Whether "no answer" was among those candidates.
        questions: The number of labelled questions.
        data: Their checksum.
        match: The rule that graded the candidates.
    """

    trees: Trees
    importance: dict[str, float]
    reader: str
    reader_revision: str | None
    no_answer: bool
    questions: int
    data: str
    match: str

    def save(self, folder: Path, kind: str) -> None:
        """Write a model folder of this `kind`."""
        manifest = {name: getattr(self, name) for name in _FACTS}
        manifest["importance"] = list(self.importance.items())
        with writing_folder(folder, kind, manifest) as scratch:
            self.trees.save(scratch / _TREES)

    @classmethod
    def load(cls, folder: Path, kind: str) -> "Fitted":
        """Read a model folder of this `kind`."""
        manifest = read_manifest(folder, kind)
        facts = {name: manifest[name] for name in _FACTS}
        with using_manifest(folder):
            importance = dict(manifest["importance"])
        return cls(Trees.load(folder / _TREES), importance, **facts)
