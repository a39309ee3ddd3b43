"""What the calibrator and the reranker share: trees fitted on graded candidates, saved and loaded."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from postabs.data.questions import checksum
from postabs.data.shipped import fitted_folder
from postabs.data.text import NULL_KEY
from postabs.errors import InputError
from postabs.evaluation.matching import Match, grade, rule_name
from postabs.io.storage import fingerprint, read_manifest, writing_folder
from postabs.methods.base import Method, best
from postabs.methods.learned.trees import Trees
from postabs.models.any_reader import AnyReader


def of_null(candidates: pd.DataFrame, values: pd.Series) -> pd.Series:
    """For each row, the value of its question's "no answer" candidate, or 0 if there is none."""
    return (
        values.where(candidates["answer_key"] == NULL_KEY, 0)
        .groupby(candidates["id"])
        .transform("sum")
    )


@dataclass
class Learned(Method):
    """`model` is a shipped name or a folder that `save` wrote; `fit` replaces it."""

    model: str
    kind: ClassVar[str]

    def __post_init__(self) -> None:
        self._fitted: tuple[Trees, dict[str, Any]] | None = None

    def features(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: AnyReader
    ) -> pd.DataFrame:
        """Numbers for the candidates that are to be scored, under their index, with an optional `work`."""
        raise NotImplementedError

    def learn(
        self, features: pd.DataFrame, right: np.ndarray, groups: np.ndarray
    ) -> tuple[Trees, np.ndarray]:
        """The fitted trees, and each feature's importance."""
        raise NotImplementedError

    def link(self, output: np.ndarray) -> np.ndarray:
        """The trees' output as a probability."""
        return output

    @property
    def fitted(self) -> tuple[Trees, dict[str, Any]]:
        if self._fitted is None:
            facts = read_manifest(folder := fitted_folder(self.model), self.kind)
            self._fitted = Trees.load(folder / "trees.safetensors"), facts
        return self._fitted

    @property
    def importance(self) -> pd.Series:
        """Each feature's share of what the splits gained in fitting."""
        return pd.Series(
            dict(self.fitted[1]["importance"]), name="importance"
        ).sort_values(ascending=False)

    def provenance(self) -> dict[str, Any]:
        trees, facts = self.fitted
        revision = fingerprint(
            {name: array.tolist() for name, array in asdict(trees).items()}
        )
        return {"revision": revision} | {
            key: facts[key] for key in ("reader", "reader_revision")
        }

    def fit(
        self,
        questions: pd.DataFrame,
        candidates: pd.DataFrame,
        reader: AnyReader,
        match: Match = "exact",
    ) -> Self:
        """Fit on labelled questions that the reader was not trained on."""
        blind, own = self.blind(questions, candidates)
        features = (
            self.features(blind, own, reader)
            .drop(columns="work", errors="ignore")
            .astype(np.float32)
        )
        graded = grade(questions, own.loc[features.index], match)
        if graded["correct"].nunique() < 2:
            raise InputError(
                f"{self.name}: fitting needs both right and wrong candidates"
            )
        groups = graded["id"].map(questions.set_index("id")["group"]).to_numpy()
        trees, gains = self.learn(features, graded["correct"].to_numpy(), groups)
        shares = (gains / (gains.sum() or 1)).round(5).tolist()
        facts = {
            "reader": reader.name,
            "reader_revision": reader.revision,
            "no_answer": bool(own["no_answer"].any()),
        }
        facts |= {
            "questions": len(questions),
            "data": checksum(questions),
            "match": rule_name(match),
        }
        self._fitted = (
            trees,
            facts | {"importance": list(zip(features.columns, shares, strict=True))},
        )
        self.model = f"fitted on {facts['data']}"
        return self

    def save(self, folder: str | Path) -> None:
        trees, facts = self.fitted
        with writing_folder(Path(folder), self.kind, facts) as scratch:
            trees.save(scratch / "trees.safetensors")

    def predict(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: AnyReader
    ) -> pd.DataFrame:
        """The candidates with `learned`, the probability that each is right."""
        trees, facts = self.fitted
        if candidates.empty:
            return candidates.assign(learned=0.0)
        features = self.features(questions, candidates, reader)
        names = [name for name, _ in facts["importance"]]
        if missing := [name for name in names if name not in features]:
            raise InputError(
                f"{self.model}: was fitted with the feature '{missing[0]}'; give the same `uses` as then"
            )
        evidence = candidates.loc[features.index].assign(
            learned=self.link(trees.predict(features[names].to_numpy()))
        )
        if not facts[
            "no_answer"
        ]:  # these trees speak only of questions that have an answer
            null = of_null(candidates, candidates["probability"]).loc[features.index]
            evidence["learned"] = (evidence["learned"] * (1 - null)).where(
                evidence["answer_key"] != NULL_KEY, null
            )
        return (
            evidence.assign(work=features["work"]) if "work" in features else evidence
        )

    def choose(self, evidence: pd.DataFrame) -> pd.DataFrame:
        return best(evidence, evidence["learned"])
