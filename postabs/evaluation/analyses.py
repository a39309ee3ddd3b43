"""The paper's analyses, which `Result` documents.

Each takes one row a question for the reader, and the same for a method.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from postabs.evaluation.selective import ABSTAINED, answering_stage


def abstained(reader: pd.DataFrame, threshold: float) -> np.ndarray:
    """Which questions the reader abstains on."""
    return answering_stage([reader], threshold) == ABSTAINED


def rescued(reader: pd.DataFrame, method: pd.DataFrame, threshold: float) -> np.ndarray:
    """Which questions the reader abstains on and the method answers."""
    return answering_stage([reader, method], threshold) == 1


def outcomes(
    reader: pd.DataFrame, method: pd.DataFrame, threshold: float
) -> pd.DataFrame:
    """Right, wrong and abstained: with no threshold, with one, and after the method."""
    kept = reader["correct"][~abstained(reader, threshold)]
    added = method["correct"][rescued(reader, method, threshold)]
    answers = {
        "answer everything": reader["correct"],
        "abstain when unsure": kept,
        "then try again": pd.concat([kept, added]),
    }
    rows = {}
    for policy, correct in answers.items():
        rows[policy] = {
            "right": correct.sum(),
            "wrong": (~correct).sum(),
            "abstained": len(reader) - len(correct),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def original_confidence(
    reader: pd.DataFrame, method: pd.DataFrame, threshold: float, bins: int
) -> pd.DataFrame:
    """Abstained questions by the reader's confidence, and how many get answered."""
    answered = rescued(reader, method, threshold)
    flags = pd.DataFrame(
        {
            "abstained": abstained(reader, threshold),
            "answered": answered,
            "right": answered & method["correct"],
        }
    )
    edges = np.linspace(0, threshold or 1, bins + 1)
    bin_of = pd.cut(reader["confidence"], edges, labels=False, include_lowest=True)
    counts = flags.groupby(bin_of).sum().reindex(range(bins), fill_value=0)
    edges = edges.round(6)
    ranges = pd.MultiIndex.from_arrays([edges[:-1], edges[1:]], names=["from", "to"])
    return counts.astype(int).set_axis(ranges)


def changed_predictions(
    reader: pd.DataFrame, method: pd.DataFrame, threshold: float
) -> pd.DataFrame:
    """Of the rescued questions whose answer changes: right and wrong, then and now."""
    differs = reader["answer_key"] != method["answer_key"]
    changed = rescued(reader, method, threshold) & differs
    right = pd.Series(
        {
            "before": reader["correct"][changed].sum(),
            "after": method["correct"][changed].sum(),
        }
    )
    return pd.DataFrame({"right": right, "wrong": changed.sum() - right})


def overlap(
    reader: pd.DataFrame, methods: Mapping[str, pd.DataFrame], threshold: float
) -> pd.DataFrame:
    """How many abstained questions each combination of methods answers."""
    answered = pd.DataFrame(
        {name: rescued(reader, method, threshold) for name, method in methods.items()}
    )
    counts = answered[abstained(reader, threshold)].value_counts()
    regions = pd.MultiIndex.from_product(
        [[True, False]] * len(methods), names=list(methods)
    )
    return counts.reindex(regions, fill_value=0).rename("questions").reset_index()
