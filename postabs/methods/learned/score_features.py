"""What the reranker knows from the reader's scores alone."""

import numpy as np
import pandas as pd

from postabs.methods.runner import TOP

_TINY = 1e-30  # stands in for 0 under a division or a logarithm


def score_features(spans: pd.DataFrame) -> pd.DataFrame:
    """How a span's probability stands among its rivals', and how far they agree.

    A span's rivals are all of its question's spans, itself included. Arrays are
    `spans x TOP` unless a comment says otherwise, and an empty place has no mass.
    """
    question = pd.factorize(spans["id"])[0]  # spans
    place = spans.groupby("id").cumcount().to_numpy()  # spans

    def of_rivals(values: pd.Series | np.ndarray) -> np.ndarray:
        grid = np.zeros((question.max() + 1, TOP))  # questions x TOP
        grid[question, place] = values
        return grid[question]

    start = spans["start"].to_numpy()[:, None]  # spans x 1
    end = spans["end"].to_numpy()[:, None]  # spans x 1
    key = spans["answer_key"].to_numpy()[:, None]  # spans x 1
    rival_start = of_rivals(spans["start"])
    rival_end = of_rivals(spans["end"])
    mass = of_rivals(spans["probability"])
    same_text = of_rivals(spans["answer_key"]) == key

    length = end - start  # spans x 1
    rival_length = rival_end - rival_start
    shared = (np.minimum(end, rival_end) - np.maximum(start, rival_start)).clip(0)
    overlap_f1 = 2 * shared / (length + rival_length)

    # How much each rival counts towards each kind of support.
    supports = {
        "overlapping": shared > 0,
        "same start": rival_start == start,
        "same end": rival_end == end,
        "around": (rival_start <= start) & (rival_end >= end) & ~same_text,
        "within": (rival_start >= start) & (rival_end <= end) & ~same_text,
        "agreeing": np.where(same_text, 1, overlap_f1),
    }
    features = {}  # each has one number a span
    for name, weight in supports.items():
        features[f"probability {name}"] = (mass * weight).sum(axis=1)

    merged = (mass * same_text).sum(axis=1)  # spans
    rival_merged = of_rivals(merged)
    best_rival = (rival_merged * ~same_text).max(axis=1)  # spans
    elsewhere = (shared == 0) & ~same_text
    overlapping = np.maximum(features["probability overlapping"], merged)  # spans
    usual_length = (mass * rival_length).sum(axis=1)  # spans

    features["probability"] = spans["probability"]
    features["merged probability"] = merged
    features["lead over best rival"] = merged - best_rival
    features["share of overlapping"] = merged / overlapping.clip(_TINY)
    features["best probability elsewhere"] = (rival_merged * elsewhere).max(axis=1)
    features["top probability"] = rival_merged.max(axis=1)
    features["entropy"] = -(mass * np.log(mass.clip(_TINY))).sum(axis=1)
    features["start log-probability"] = spans["start_logprob"]
    features["end log-probability"] = spans["end_logprob"]
    features["length against rivals"] = length[:, 0] / usual_length.clip(_TINY)
    return pd.DataFrame(features, index=spans.index)
