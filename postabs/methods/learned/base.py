"""What the calibrator, the reranker and `fuse` share: a fit on graded candidates."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from postabs.data.questions import without_labels
from postabs.data.shipped import fitted_folder
from postabs.data.text import NULL_KEY
from postabs.data.training_set import training_facts
from postabs.errors import InputError
from postabs.evaluation.matching import Match, grade, rule_name
from postabs.io.storage import fingerprint
from postabs.methods.base import Method, best
from postabs.methods.learned.fitted import Fitted, Predictor
from postabs.methods.provenance import Provenance
from postabs.methods.runner import PRICES, blind
from postabs.models.any_reader import AnyReader, as_reader
from postabs.models.base_reader import BaseReader


def of_null(candidates: pd.DataFrame, values: pd.Series) -> pd.Series:
    """For each row, the value of its question's "no answer" candidate, or 0."""
    nulls_only = values.where(candidates["answer_key"] == NULL_KEY, 0)
    return nulls_only.groupby(candidates["id"]).transform("sum")


@dataclass
class Learned(Method):
    """A method that learns which candidates are right. Subclasses give the features."""

    model: str
    kind: ClassVar[str]  # of the folder that it is saved as

    def __post_init__(self) -> None:
        self._fitted: Fitted | None = None

    def _features(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: BaseReader
    ) -> pd.DataFrame:
        """Numbers for the candidates to score, under their index; optionally `work`."""
        raise NotImplementedError

    def _learn(
        self, features: pd.DataFrame, right: np.ndarray
    ) -> tuple[Predictor, np.ndarray]:
        """The fitted trees or weights, and how much each feature matters to them."""
        raise NotImplementedError

    def _features_to_fit(
        self,
        labelled: pd.DataFrame,
        candidates: pd.DataFrame,
        reader: BaseReader,
        match: Match,
    ) -> pd.DataFrame:
        """The features to learn from, under the candidates' index."""
        return self._features(without_labels(labelled), candidates, reader)

    def _inputs(self, features: np.ndarray) -> np.ndarray:
        return features

    def _as_probability(self, output: np.ndarray) -> np.ndarray:
        return output

    @property
    def fitted(self) -> Fitted:
        """What was learned, and from what. It loads on first use."""
        if self._fitted is None:
            self._fitted = Fitted.load(fitted_folder(self.model), self.kind)
        return self._fitted

    @property
    def importance(self) -> pd.Series:
        """Each feature's share, from 0 to 1, of the influence on the result."""
        shares = pd.Series(self.fitted.importance, name="importance")
        return shares.sort_values(ascending=False)

    def provenance(self) -> Provenance:
        """A checksum of what was learned, and the reader that it was fitted for."""
        arrays = asdict(self.fitted.predictor)
        return Provenance(
            revision=fingerprint({name: arrays[name].tolist() for name in arrays}),
            reader=self.fitted.reader,
            reader_revision=self.fitted.reader_revision,
        )

    def fit(
        self,
        questions: pd.DataFrame,
        candidates: pd.DataFrame,
        reader: AnyReader,
        match: Match = "exact",
    ) -> Self:
        """Learn anew, for this reader and these questions.

        Args:
            questions: Labelled questions that the reader was not trained on.
            candidates: What the reader returned for them.
            reader: That reader.
            match: When an answer is right, as in `evaluate`.

        Returns:
            This method, fitted. `save` keeps it.
        """
        model = as_reader(reader)
        _, top = blind(questions, candidates)
        features = self._features_to_fit(questions, top, model, match)
        features = features.drop(columns=PRICES, errors="ignore").astype(np.float32)
        right = grade(questions, top.loc[features.index], match)["correct"]
        if right.nunique() < 2:
            raise InputError(
                f"{self.kind}: fitting needs both right and wrong candidates"
            )
        predictor, gains = self._learn(features, right.to_numpy())
        shares = (gains / (gains.sum() or 1)).round(5).tolist()
        self._fitted = Fitted(
            predictor=predictor,
            importance=dict(zip(features.columns, shares, strict=True)),
            reader=model.name,
            reader_revision=model.revision,
            no_answer=bool(top["no_answer"].any()),
            match=rule_name(match),
            **training_facts(questions),
        )
        self.model = f"fitted on {self._fitted.data}"
        return self

    def save(self, folder: str | Path) -> None:
        """Write what was learned, to be given as `model` later.

        Args:
            folder: A new folder, or one that this kind of method wrote.
        """
        self.fitted.save(Path(folder), self.kind)

    def choose(self, evidence: pd.DataFrame) -> pd.DataFrame:
        """Pick the candidate that is likeliest to be right.

        Args:
            evidence: What `score` returned.

        Returns:
            One row a question, with that probability as its `confidence`.
        """
        return best(evidence, evidence["learned"])

    def _predict(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: BaseReader
    ) -> pd.DataFrame:
        """The candidates with `learned`, the probability that each is right."""
        fitted = self.fitted
        if candidates.empty:
            return candidates.assign(learned=0.0)
        features = self._features(questions, candidates, reader)
        for name in fitted.importance:
            if name not in features:
                raise InputError(
                    f"{self.model}: was fitted with the feature '{name}'; give the "
                    "same `uses` as then"
                )
        computed = [name for name in features if name in fitted.importance]
        if list(fitted.importance) != computed:
            raise InputError(
                f"{self.model}: its features were reordered, so its scores no longer "
                "hold; fit again"
            )
        inputs = self._inputs(features[computed].to_numpy())
        output = fitted.predictor.predict(inputs)
        evidence = candidates.loc[features.index]
        evidence = evidence.assign(learned=self._as_probability(output))

        if not fitted.no_answer:  # it knows only answerable questions
            null = of_null(candidates, candidates["probability"]).loc[features.index]
            is_span = evidence["answer_key"] != NULL_KEY
            discounted = evidence["learned"] * (1 - null)
            evidence["learned"] = discounted.where(is_span, null)
        for price in PRICES:
            if price in features:
                evidence[price] = features[price]
        return evidence
