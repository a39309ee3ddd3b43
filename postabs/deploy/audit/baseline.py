"""What the labels were like, kept so that later questions can be compared with them."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from postabs.deploy.audit import digests

UNKNOWN_LIKENESS = 0.3  # where the labels cannot show it
_LEAST_LIKENESS = 0.1  # documents often share a subject that no column names
_FEWEST_TO_MEASURE = 20  # groups, and further questions in them
_QUANTILES = np.linspace(0.005, 0.995, 100)


def top_confidence(questions: pd.DataFrame, candidates: pd.DataFrame) -> np.ndarray:
    """The reader's confidence in each row's best candidate, or 0 if it has none."""
    top = candidates[candidates["rank"] == 1].set_index("id")["probability"]
    return top.reindex(questions["id"], fill_value=0.0).to_numpy(float)


def percentiles(confidence: np.ndarray, quantiles: list[float]) -> np.ndarray:
    """The share of the labels that each confidence exceeds. Ties count half."""
    below = np.searchsorted(quantiles, confidence, "left")
    up_to = np.searchsorted(quantiles, confidence, "right")
    return (below + up_to) / (2 * len(quantiles))


def effective_size(questions: pd.DataFrame, likeness: float) -> float:
    """How many unrelated questions would give a mean that is as steady as these do.

    Copies of a question are wholly alike, and others on its document by `likeness`.
    """
    copies = digests.contents(questions).value_counts()
    sizes = digests.documents(questions).value_counts()
    alike_pairs = (1 - likeness) * (copies**2).sum() + likeness * (sizes**2).sum()
    return float(len(questions) ** 2 / alike_pairs)


def _likeness(values: np.ndarray, questions: pd.DataFrame) -> float:
    """The correlation between two different questions on one document."""
    is_first = ~digests.contents(questions).duplicated().to_numpy()
    groups = pd.factorize(digests.documents(questions)[is_first])[0]
    gaps = values[is_first] - values[is_first].mean()
    sizes = np.bincount(groups)
    if min(len(sizes), len(gaps) - len(sizes)) < _FEWEST_TO_MEASURE or not gaps.var():
        return UNKNOWN_LIKENESS
    products = (np.bincount(groups, gaps) ** 2).sum() - (gaps**2).sum()
    pairs = (sizes * (sizes - 1)).sum()
    return float(np.clip(products / pairs / gaps.var(), _LEAST_LIKENESS, 1))


@dataclass(frozen=True)
class Baseline:
    """The labels in outline. It holds none of their text.

    Attributes:
        quantiles: Of the reader's confidence, on the labels that certified.
        likeness: How far two questions on one document go together, from 0 to 1.
        size: How many unrelated questions those labels are worth.
        digest: Of all the labels together.
        keys: Of each label, so that none is taken for a new one.
        reviews: Of each review that `fit` was given.
    """

    quantiles: list[float] = field(repr=False)
    likeness: float
    size: float
    digest: str
    keys: list[str] = field(repr=False)
    reviews: list[str] = field(repr=False)

    @classmethod
    def of(
        cls,
        labels: pd.DataFrame,
        certifying: pd.DataFrame,
        candidates: pd.DataFrame,
        independent: bool,
        reviews: pd.DataFrame | None = None,
    ) -> "Baseline":
        """From all the labels, those that certified, their candidates and reviews."""
        confidence = top_confidence(certifying, candidates)
        quantiles = np.quantile(confidence, _QUANTILES, method="nearest").tolist()
        likeness = _likeness(percentiles(confidence, quantiles), certifying)
        size = len(certifying) if independent else effective_size(certifying, likeness)
        keys = sorted(digests.keys(labels))
        reviewed = [] if reviews is None else sorted(digests.review_keys(reviews))
        digest = digests.batch_digest(labels)
        return cls(quantiles, likeness, size, digest, keys, reviewed)
