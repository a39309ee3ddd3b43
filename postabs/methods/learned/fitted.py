"""A learned method's state, in memory and on disk."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from postabs.io.storage import read_manifest, using_manifest, writing_folder
from postabs.methods.learned.logistic import Weights
from postabs.methods.learned.trees import Trees

Predictor = Trees | Weights

_TREES = "trees.safetensors"
_WEIGHTS = "weights"  # in the manifest, as they are few
_FACTS = ("reader", "reader_revision", "no_answer", "questions", "data", "match")


@dataclass(frozen=True)
class Fitted:
    """Trees or weights, and what they were fitted on.

    Attributes:
        predictor: It takes the features in the order of `importance`.
        importance: By feature, its share of the influence on the result.
        reader: The name of the reader whose candidates they learned from.
        reader_revision: That reader's revision.
        no_answer: Whether "no answer" was among those candidates.
        questions: The number of labelled questions.
        data: Their checksum.
        match: The rule that graded the candidates.
        rows: Digests of the questions, by which `fit` knows them again.
    """

    predictor: Predictor
    importance: dict[str, float]
    reader: str
    reader_revision: str | None
    no_answer: bool
    questions: int
    data: str
    match: str
    rows: str = ""

    def save(self, folder: Path, kind: str) -> None:
        """Write a model folder of this `kind`."""
        manifest = {name: getattr(self, name) for name in _FACTS}
        manifest["rows"] = self.rows
        manifest["importance"] = list(self.importance.items())
        if isinstance(self.predictor, Weights):
            manifest[_WEIGHTS] = self.predictor.values.tolist()
        with writing_folder(folder, kind, manifest) as scratch:
            if isinstance(self.predictor, Trees):
                self.predictor.save(scratch / _TREES)

    @classmethod
    def load(cls, folder: Path, kind: str) -> "Fitted":
        """Read a model folder of this `kind`."""
        manifest = read_manifest(folder, kind)
        facts = {name: manifest[name] for name in _FACTS}
        facts["rows"] = manifest.get("rows", "")  # 0.1 kept none
        with using_manifest(folder):
            importance = dict(manifest["importance"])
            if _WEIGHTS in manifest:
                weights = np.array(manifest[_WEIGHTS], float)
                weights = weights.reshape(1 + len(importance))
                return cls(Weights(weights), importance, **facts)
        return cls(Trees.load(folder / _TREES), importance, **facts)
