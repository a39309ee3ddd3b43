"""SQuAD 2.0's evaluation, with the official script's keys and values, and its no-answer threshold tau."""

import math
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from postabs.data.questions import require_labels, split_by_group
from postabs.data.text import NULL_KEY, normalise_squad
from postabs.errors import InputError
from postabs.evaluation.matching import normalised_golds, token_f1

METRICS = ("exact", "f1")


def _score_rows(
    questions: pd.DataFrame, predictions: Mapping[str, str]
) -> pd.DataFrame:
    rows = []
    for question_id, answers in zip(questions["id"], questions["answers"], strict=True):
        golds, text = (
            normalised_golds(answers, normalise_squad),
            predictions.get(question_id),
        )
        answer = normalise_squad(text or "")
        scores = (
            answer in golds,
            max(token_f1(answer.split(), gold.split()) for gold in golds),
        )
        rows.append(
            (
                len(answers) > 0,
                text is not None,
                text == "",
                *(scores if text is not None else (0, 0)),
            )
        )
    table = pd.DataFrame(
        rows, questions["id"], ["answerable", "present", "empty", *METRICS]
    )
    return table.astype(dict.fromkeys(METRICS, float))


def _best_threshold(rows: pd.DataFrame, metric: str) -> tuple[float, float]:
    """Start from "no answer" everywhere, and give answers back in order of rising null score."""
    rows_present = rows[rows["present"]].sort_values(["null", "order"])
    gains = np.where(
        rows_present["answerable"], rows_present[metric], -1.0 * ~rows_present["empty"]
    )
    totals = np.cumsum([(~rows_present["answerable"]).sum(), *gains])
    best = int(totals.argmax())
    return 100 * float(totals[best]) / len(rows), float(
        rows_present["null"].iloc[best - 1]
    ) if best else 0.0


def squad_scores(
    questions: pd.DataFrame,
    predictions: Mapping[str, str],
    null_scores: Mapping[str, float] | None = None,
    null_threshold: float = 1.0,
) -> dict[str, float]:
    """The official scores. A prediction whose null score exceeds `null_threshold` becomes "no answer"."""
    require_labels(questions, "evaluation")
    rows = _score_rows(questions, predictions)
    if len(missing := rows.index[~rows["present"]]):
        warnings.warn(
            f"{len(missing)} questions have no prediction and count as wrong (first: '{missing[0]}').",
            stacklevel=2,
        )
    best: dict[str, float] = {}
    if null_scores is not None:
        for question_id in rows.index[rows["present"]]:
            if math.isnan(null_scores.get(question_id, math.nan)):
                raise InputError(f"null scores: id '{question_id}' has no number")
        order = {
            question_id: position for position, question_id in enumerate(null_scores)
        }
        rows = rows.assign(
            null=rows.index.map(dict(null_scores)), order=rows.index.map(order)
        )
        for metric in METRICS:
            best[f"best_{metric}"], best[f"best_{metric}_thresh"] = _best_threshold(
                rows, metric
            )
            rows[metric] = rows[metric].mask(
                rows["present"] & (rows["null"] > null_threshold),
                1.0 - rows["answerable"],
            )

    scores: dict[str, float] = {}
    parts = {
        "": rows,
        "HasAns_": rows[rows["answerable"]],
        "NoAns_": rows[~rows["answerable"]],
    }
    for prefix, part in parts.items():
        if len(part):
            scores |= {
                prefix + metric: 100 * float(part[metric].mean()) for metric in METRICS
            }
            scores[f"{prefix}total"] = len(part)
    return scores | best


def span_or_null(questions: pd.DataFrame, candidates: pd.DataFrame) -> pd.DataFrame:
    """For each question, the best span's lead over the null score, and the grades of either choice."""
    spans = candidates[candidates["answer_key"] != NULL_KEY]
    spans = spans.drop_duplicates("id").set_index("id").reindex(questions["id"])
    answerable = (
        questions["answerable"]
        if "answerable" in questions
        else questions["answers"].map(len) > 0
    )
    return pd.DataFrame(
        {
            "lead": (spans["score"].astype(float) - spans["null_score"]).fillna(
                -np.inf
            ),
            "exact": spans["correct"].astype(float).fillna(0),
            "f1": spans["f1"].fillna(0),
            "null": 1.0 - answerable.to_numpy(),
        }
    )


def scores_at_tau(choices: pd.DataFrame, tau: float) -> dict[str, float]:
    """Answer with the span when it leads the null score by more than `tau`."""
    return {
        metric: 100
        * float(choices[metric].where(choices["lead"] > tau, choices["null"]).mean())
        for metric in METRICS
    }


def best_tau(choices: pd.DataFrame) -> float:
    """The tau with the highest F1, placed midway between two questions' leads."""
    gains = (
        (choices["f1"] - choices["null"])
        .groupby(choices["lead"])
        .sum()
        .drop(-np.inf, errors="ignore")[::-1]
    )
    leads = np.array([gains.index[0] + 1, *gains.index, gains.index[-1] - 1])
    spans = int(np.cumsum([0, *gains]).argmax())
    return float(leads[spans : spans + 2].mean())


def tau_table(
    questions: pd.DataFrame, candidates: pd.DataFrame, seed: int = 0
) -> pd.DataFrame:
    """Scores at tau 0, at the tau tuned on these very questions, and with tau tuned on the other half."""
    choices = span_or_null(questions, candidates)
    halves = [choices.loc[half["id"]] for half in split_by_group(questions, 0.5, seed)]
    shifted = pd.concat(
        half.assign(lead=half["lead"] - best_tau(other))
        for half, other in (halves, halves[::-1])
    )
    tuned = best_tau(choices)
    rows: dict[str, Any] = {
        "default": {"tau": 0.0} | scores_at_tau(choices, 0),
        "tuned on the same questions": {"tau": tuned} | scores_at_tau(choices, tuned),
        "tuned on the other half of the groups": {"tau": np.nan}
        | scores_at_tau(shifted, 0),
    }
    return pd.DataFrame(rows).T
