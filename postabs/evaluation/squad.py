"""SQuAD 2.0's evaluation, as its official script does it, and its threshold tau."""

import math
import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd

from postabs.data.predictions import with_no_answer
from postabs.data.questions import require_labels, split_by_group
from postabs.data.text import NORMALISERS, NULL_KEY, tokens
from postabs.errors import InputError
from postabs.evaluation.matching import normalised_golds, token_f1

METRICS = ("exact", "f1")


def _exact_and_f1(text: str, answers: list[str], normaliser: str) -> tuple[bool, float]:
    normalise = NORMALISERS[normaliser]
    # The official script splits at spaces alone, even in Chinese.
    split = str.split if normaliser == "squad" else tokens
    answer = normalise(text)
    golds = normalised_golds(answers, normalise)
    f1 = max(token_f1(split(answer), split(gold)) for gold in golds)
    return answer in golds, f1


def _score_rows(
    questions: pd.DataFrame, predictions: Mapping[str, str]
) -> pd.DataFrame:
    """By id: `answerable`, `present`, `empty`, and each metric from 0 to 1."""
    ids = questions["id"].tolist()
    texts = with_no_answer(questions, ids, [predictions.get(key) or "" for key in ids])
    labels = zip(questions["answers"], questions["normaliser"], strict=True)
    rows = []
    for key, text, (answers, normaliser) in zip(ids, texts, labels, strict=True):
        present = predictions.get(key) is not None
        scores = _exact_and_f1(text, answers, normaliser) if present else (False, 0.0)
        rows.append((len(answers) > 0, present, text == "", *scores))
    table = pd.DataFrame(rows, ids, ["answerable", "present", "empty", *METRICS])
    return table.astype(dict.fromkeys(METRICS, float))


def _report_missing(rows: pd.DataFrame, predictions: Mapping[str, str]) -> None:
    missing = rows.index[~rows["present"]]
    if len(missing) == len(rows) and predictions:
        raise InputError(
            f"no prediction has a question's id: the first is for "
            f"'{next(iter(predictions))}', and the first question is '{missing[0]}'"
        )
    if len(missing):
        warnings.warn(
            f"{len(missing)} questions have no prediction and count as wrong "
            f"(first: '{missing[0]}').",
            stacklevel=3,
        )


def _by_null_score(
    rows: pd.DataFrame, null_scores: Mapping[str, float]
) -> pd.DataFrame:
    """The predicted rows by rising `null` score. Ties keep the scores' own order."""
    rows = rows[rows["present"]]
    for key in rows.index:
        if math.isnan(null_scores.get(key, math.nan)):
            raise InputError(f"null scores: id '{key}' has no number")
    order = {key: position for position, key in enumerate(null_scores)}
    rows = rows.assign(
        null=rows.index.map(dict(null_scores)), order=rows.index.map(order)
    )
    return rows.sort_values(["null", "order"])


def _best_threshold(rising: pd.DataFrame, metric: str, size: int) -> dict[str, float]:
    """Start from "no answer" everywhere, and give the answers back one by one."""
    lost = -1.0 * ~rising["empty"]
    gains = np.where(rising["answerable"], rising[metric], lost)  # [predictions]
    with_none = (~rising["answerable"]).sum()
    scores = 100 * np.cumsum([with_none, *gains]) / size  # [predictions + 1]
    best = int(scores.argmax())
    nulls = rising["null"].to_numpy()  # [predictions]

    # A threshold cannot stop among equal null scores, though the script does.
    can_stop = np.ones(len(scores), bool)
    can_stop[1:-1] = nulls[:-1] != nulls[1:]
    reachable = scores[can_stop].max()
    if reachable < scores[best] - 1e-9:
        warnings.warn(
            f"best_{metric} is the official script's {scores[best]:.2f}, which no "
            f"threshold gives, as it splits tied null scores; the best that one "
            f"gives is {reachable:.2f}.",
            stacklevel=3,
        )
    return {
        f"best_{metric}": float(scores[best]),
        f"best_{metric}_thresh": float(nulls[best - 1]) if best else 0.0,
    }


def squad_scores(
    questions: pd.DataFrame,
    predictions: Mapping[str, str],
    null_scores: Mapping[str, float] | None = None,
    null_threshold: float = 1.0,
) -> dict[str, float]:
    """Score predictions as SQuAD 2.0's official script does.

    Texts are compared under the questions' normaliser, so on a published benchmark
    the figures are the official ones.

    Args:
        questions: Labelled questions, from `load`.
        predictions: By id, the answer. The empty text is "no answer", and a question
            with no prediction counts as wrong.
        null_scores: By id, how strongly the system believes that there is no answer.
        null_threshold: A prediction with a higher null score becomes "no answer".

    Returns:
        `exact` and `f1` in percent, and `total`, the number of questions. The same
        follow for the answerable (`HasAns_`) and unanswerable (`NoAns_`) questions.
        With `null_scores`, `best_exact` and `best_f1` are the scores at the best
        thresholds, `best_exact_thresh` and `best_f1_thresh`.

    Raises:
        InputError: A question is unlabelled, no id matches, or a null score is missing.

    Example:
        >>> top = reader.read(questions).query("rank == 1")
        >>> squad_scores(questions, dict(zip(top["id"], top["text"])))["f1"]
    """
    require_labels(questions, "evaluation")
    rows = _score_rows(questions, predictions)
    _report_missing(rows, predictions)

    best: dict[str, float] = {}
    if null_scores is not None:
        rising = _by_null_score(rows, null_scores)
        silenced = rows.index.isin(rising.index[rising["null"] > null_threshold])
        for metric in METRICS:
            best |= _best_threshold(rising, metric, len(rows))
            rows[metric] = rows[metric].mask(silenced, 1.0 - rows["answerable"])

    parts = {
        "": rows,
        "HasAns_": rows[rows["answerable"]],
        "NoAns_": rows[~rows["answerable"]],
    }
    scores: dict[str, float] = {}
    for prefix, part in parts.items():
        if part.empty:
            continue
        for metric in METRICS:
            scores[prefix + metric] = 100 * float(part[metric].mean())
        scores[prefix + "total"] = len(part)
    return scores | best


def span_or_null(questions: pd.DataFrame, candidates: pd.DataFrame) -> pd.DataFrame:
    """Set each question's best span against the choice of "no answer".

    Args:
        questions: Labelled questions.
        candidates: Their graded candidates, with `score` and `null_score`.

    Returns:
        By id: `lead`, the best span's score less the null score, in logits; `exact`
        and `f1`, that span's grades from 0 to 1; and `null`, which is 1 where "no
        answer" is right and 0 elsewhere.
    """
    spans = candidates[candidates["answer_key"] != NULL_KEY]
    spans = spans.drop_duplicates("id").set_index("id").reindex(questions["id"])
    if "answerable" in questions:
        answerable = questions["answerable"]
    else:
        answerable = questions["answers"].map(len) > 0
    lead = spans["score"].astype(float) - spans["null_score"]
    return pd.DataFrame(
        {
            "lead": lead.fillna(-np.inf),
            "exact": spans["correct"].astype(float).fillna(0),
            "f1": spans["f1"].fillna(0),
            "null": 1.0 - answerable.to_numpy(),
        }
    )


def scores_at_tau(choices: pd.DataFrame, tau: float) -> dict[str, float]:
    """Score the rule "give the span if it leads the null score by more than tau".

    Args:
        choices: A table from `span_or_null`.
        tau: The lead that a span needs, in logits.

    Returns:
        `exact` and `f1`, in percent.

    Example:
        >>> scores_at_tau(span_or_null(questions, candidates), tau=0)
    """
    gives_span = choices["lead"] > tau
    scores = {}
    for metric in METRICS:
        grades = choices[metric].where(gives_span, choices["null"])
        scores[metric] = 100 * float(grades.mean())
    return scores


def best_tau(choices: pd.DataFrame) -> float:
    """The tau with the highest F1, placed midway between two questions' leads."""
    gains = (choices["f1"] - choices["null"]).groupby(choices["lead"]).sum()
    gains = gains.drop(-np.inf, errors="ignore")[::-1]  # by falling lead
    leads = np.array([gains.index[0] + 1, *gains.index, gains.index[-1] - 1])
    spans_given = int(np.cumsum([0, *gains]).argmax())
    return float(leads[spans_given : spans_given + 2].mean())


def tau_table(
    questions: pd.DataFrame, candidates: pd.DataFrame, seed: int = 0
) -> pd.DataFrame:
    """Show what tuning tau gains, and how much of that holds on other questions.

    Args:
        questions: Labelled questions, some of them unanswerable.
        candidates: Their graded candidates, with `score` and `null_score`.
        seed: Splits the groups into two halves.

    Returns:
        `tau` in logits, and `exact` and `f1` in percent. The rows are tau 0, the tau
        tuned on these very questions, and each half at the tau tuned on the other.
    """
    choices = span_or_null(questions, candidates)
    tuned = best_tau(choices)

    halves = [choices.loc[half["id"]] for half in split_by_group(questions, 0.5, seed)]
    shifted = []  # so that each half's tau is 0
    for half, other in (halves, halves[::-1]):
        shifted.append(half.assign(lead=half["lead"] - best_tau(other)))
    held_out = scores_at_tau(pd.concat(shifted), 0)

    rows = {
        "default": {"tau": 0.0} | scores_at_tau(choices, 0),
        "tuned on the same questions": {"tau": tuned} | scores_at_tau(choices, tuned),
        "tuned on the other half of the groups": {"tau": np.nan} | held_out,
    }
    return pd.DataFrame(rows).T
