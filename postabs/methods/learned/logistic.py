"""Logistic regression that starts from a guess, so that a hundred labels suffice."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

_INTERCEPT_SPREAD = 5.0  # wide: only the labels know how often answers are right
_NEWTON_STEPS = 12


def fit_weights(
    features: np.ndarray, right: np.ndarray, guess: Sequence[float], spread: float
) -> tuple[float, ...]:
    """The likeliest weights by log loss, given a normal prior around a guess.

    Args:
        features: (rows, features).
        right: (rows,), whether each row's answer is right.
        guess: Each feature's weight, before any label is seen.
        spread: How far a weight is expected to lie from its guess.

    Returns:
        The intercept, and then a weight for each feature.
    """
    inputs = np.column_stack([np.ones(len(right)), features])  # (rows, weights)
    prior = np.array([0.0, *guess])
    stiffness = np.diag(np.array([_INTERCEPT_SPREAD] + [spread] * len(guess)) ** -2)
    weights = np.zeros(len(prior))
    for _ in range(_NEWTON_STEPS):
        chance = expit(inputs @ weights)  # (rows,)
        slope = inputs.T @ (right - chance) - stiffness @ (weights - prior)
        curvature = (inputs.T * chance * (1 - chance)) @ inputs + stiffness
        weights += np.linalg.solve(curvature, slope)
    return tuple(weights.tolist())


def chance_of(features: np.ndarray, weights: Sequence[float]) -> np.ndarray:
    """Each row's probability of being right, under weights from `fit_weights`."""
    intercept, *slopes = weights
    return expit(intercept + features @ slopes)


@dataclass(frozen=True)
class Weights:
    """What `fit_weights` returned, as a learned method's predictor."""

    values: np.ndarray

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Each row's probability of being right."""
        return chance_of(features, self.values.tolist())
