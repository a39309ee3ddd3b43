"""Is an answer right? Exact match, F1, containment, or the user's own rule."""

from collections import Counter
from collections.abc import Callable, Sequence

import pandas as pd

from postabs.data.questions import require_labels
from postabs.data.text import NORMALISERS, NOTHING_KEY, tokens
from postabs.errors import InputError

Rule = Callable[[str, Sequence[str]], bool]
Match = str | Rule


def token_f1(predicted: Sequence[str], gold: Sequence[str]) -> float:
    if not predicted or not gold or predicted == gold:
        return float(predicted == gold)
    if set(gold).isdisjoint(predicted):
        return 0.0
    return (
        2 * (Counter(predicted) & Counter(gold)).total() / (len(predicted) + len(gold))
    )


def best_f1(answer: str, golds: Sequence[str]) -> float:
    words = tokens(answer)
    return max(token_f1(words, tokens(gold)) for gold in golds)


def _contains(answer: str, golds: Sequence[str]) -> bool:
    """Either holds the other, as whole words."""
    mine, *theirs = (f" {' '.join(tokens(text))} " for text in (answer, *golds))
    return any(mine in gold or gold in mine for gold in theirs)


def named_rule(match: str) -> Rule:
    """The rule called `exact`, `contains` or `f1:CUTOFF`. It compares normalised texts."""
    kind, _, cutoff = match.partition(":")
    if match == "exact":
        return lambda answer, golds: answer in golds
    if match == "contains":
        return _contains
    if (
        kind == "f1"
        and cutoff.replace(".", "", 1).isdecimal()
        and 0 < float(cutoff) <= 1
    ):
        return lambda answer, golds: best_f1(answer, golds) >= float(cutoff)
    raise InputError(
        f"match must be exact, contains or f1:CUTOFF (such as f1:0.8), not '{match}'"
    )


def check_match(match: Match) -> None:
    """Refuse a misspelt rule before any slow work."""
    if not callable(match):
        named_rule(match)


def rule_name(match: Match) -> str:
    return (
        match
        if isinstance(match, str)
        else f"function {getattr(match, '__name__', type(match).__name__)}"
    )


def normalised_golds(
    answers: Sequence[str], normalise: Callable[[str], str]
) -> list[str]:
    """An unanswerable question's one right answer is the empty text."""
    return list(dict.fromkeys(filter(None, map(normalise, answers)))) or [""]


def grade(
    questions: pd.DataFrame, answers: pd.DataFrame, match: Match = "exact"
) -> pd.DataFrame:
    """Add `correct` and `f1` to candidates or attempts.

    A function as `match` gets the answer and the gold answers as they were written. "No answer" never reaches
    it: that is right exactly when there is no gold answer.
    """
    require_labels(questions, "grading")
    rule = named_rule(match) if isinstance(match, str) else None
    labels = {
        question_id: (
            written,
            NORMALISERS[name],
            normalised_golds(written, NORMALISERS[name]),
        )
        for question_id, written, name in zip(
            questions["id"], questions["answers"], questions["normaliser"], strict=True
        )
    }
    correct, f1 = [], []
    for question_id, text in zip(
        answers["id"].tolist(), answers["text"].tolist(), strict=True
    ):
        if question_id not in labels:
            raise InputError(
                f"id '{question_id}' has an answer but is not among the questions"
            )
        written, normalise, golds = labels[question_id]
        answer = normalise(text)
        f1.append(best_f1(answer, golds))
        if rule:
            correct.append(rule(answer, golds))
        else:
            correct.append(
                bool(match(text, written)) if text and len(written) else answer in golds
            )  # type: ignore[operator]
    found = answers["answer_key"].ne(NOTHING_KEY) if "answer_key" in answers else True
    graded = answers.assign(correct=correct, f1=f1).astype(
        {"correct": bool, "f1": float}
    )
    return graded.assign(correct=graded["correct"] & found, f1=graded["f1"] * found)


def pick_options(attempts: pd.DataFrame) -> pd.DataFrame:
    """Where a person is offered several options, they take a right one if there is one."""
    if "option" not in attempts:
        return attempts
    attempts = attempts.reset_index(drop=True)
    offered = attempts[attempts["option"] > 0].sort_values(
        ["correct", "option"], ascending=[False, True]
    )
    return attempts.drop(
        offered.index[offered.duplicated(["id", "method"])]
    ).reset_index(drop=True)
