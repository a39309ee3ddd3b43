"""The paper's analyses. Each takes one row a question for the given system, and the same for a method."""

from collections.abc import Mapping

import numpy as np
import pandas as pd


def rescued(given: pd.DataFrame, attempt: pd.DataFrame, threshold: float) -> pd.Series:
    """Which questions the given system abstains on and the method answers."""
    return (given["confidence"] <= threshold) & (attempt["confidence"] > threshold)


def outcomes(
    given: pd.DataFrame, attempt: pd.DataFrame, threshold: float
) -> pd.DataFrame:
    """Right, wrong and abstained: with no threshold, with one, and after the second attempt."""
    kept = given["correct"][given["confidence"] > threshold]
    answers = {
        "answer everything": given["correct"],
        "abstain when unsure": kept,
        "then try again": pd.concat(
            [kept, attempt["correct"][rescued(given, attempt, threshold)]]
        ),
    }
    rows = [
        (right.sum(), (~right).sum(), len(given) - len(right))
        for right in answers.values()
    ]
    return pd.DataFrame(rows, list(answers), ["right", "wrong", "abstained"])


def original_confidence(
    given: pd.DataFrame, attempt: pd.DataFrame, threshold: float, bins: int
) -> pd.DataFrame:
    """Abstained questions by their original confidence, and how many of each bin get answered."""
    abstained = given["confidence"][given["confidence"] <= threshold]
    edges = np.linspace(0, threshold or 1, bins + 1)
    buckets = pd.cut(abstained, edges, labels=False, include_lowest=True)
    answered = rescued(given, attempt, threshold)[abstained.index]
    counts = pd.DataFrame(
        {
            "abstained": 1,
            "answered": answered,
            "right": answered & attempt["correct"][abstained.index],
        }
    )
    table = counts.groupby(buckets).sum().reindex(range(bins), fill_value=0).astype(int)
    return table.set_axis(
        pd.MultiIndex.from_arrays(
            [edges[:-1].round(6), edges[1:].round(6)], names=["from", "to"]
        )
    )


def changed_predictions(
    given: pd.DataFrame, attempt: pd.DataFrame, threshold: float
) -> pd.DataFrame:
    """Of the re-answered questions whose answer changes, how many were right and wrong before and after."""
    changed = rescued(given, attempt, threshold) & (
        given["answer_key"] != attempt["answer_key"]
    )
    right = pd.Series(
        {
            "before": given["correct"][changed].sum(),
            "after": attempt["correct"][changed].sum(),
        }
    )
    return pd.DataFrame({"right": right, "wrong": changed.sum() - right})


def overlap(
    given: pd.DataFrame, attempts: Mapping[str, pd.DataFrame], threshold: float
) -> pd.DataFrame:
    """How many abstained questions each combination of methods answers: the regions of a Venn diagram."""
    answered = pd.DataFrame(
        {name: rescued(given, attempt, threshold) for name, attempt in attempts.items()}
    )
    regions = pd.MultiIndex.from_product(
        [[True, False]] * len(attempts), names=list(attempts)
    )
    counts = answered[given["confidence"] <= threshold].value_counts()
    return counts.reindex(regions, fill_value=0).rename("questions").reset_index()


def human_effort(
    given: pd.DataFrame, attempt: pd.DataFrame, thresholds: np.ndarray
) -> pd.Series:
    """How many questions a person must look at, at each threshold."""
    return pd.Series(
        [int(rescued(given, attempt, threshold).sum()) for threshold in thresholds],
        thresholds,
    )
