"""Grading a run. A judge is slow or paid for, so it sees only answers that matter."""

import pandas as pd

from postabs.data.text import NOTHING_KEY
from postabs.errors import InputError
from postabs.evaluation.matching import JUDGE, Match, grade, pick_options
from postabs.methods.base import Method
from postabs.methods.naming import name_of
from postabs.methods.runner import GRADES, SPAN, conclude

_ANSWER = [*SPAN, "answer_key"]  # what tells one answer from another


def _is_only_named(match: Match) -> bool:
    """Whether the rule is a function of which a stored run has kept only the name."""
    return isinstance(match, str) and match.startswith("function ")


def graded_candidates(
    questions: pd.DataFrame, candidates: pd.DataFrame, match: Match
) -> pd.DataFrame:
    """The candidates with their grades. A judge's may be missing below the top one."""
    if match == JUDGE:
        graded = candidates.assign(f1=float("nan"))
    elif callable(match):
        graded = grade(questions, candidates)  # for the F1
        graded["correct"] = pd.Series(pd.NA, graded.index, "boolean")
    else:
        return grade(questions, candidates, match)
    top = grade(questions, candidates[candidates["rank"] == 1], match)
    graded.loc[top.index, "correct"] = top["correct"]
    if graded["correct"].notna().all():
        return graded.astype({"correct": bool})
    return graded


def graded_evidence(
    questions: pd.DataFrame, evidence: pd.DataFrame, match: Match
) -> pd.DataFrame:
    """A method's evidence, with the grades of any answers in it that cost nothing."""
    if match == JUDGE and "correct" in evidence:
        return evidence.assign(f1=float("nan"))
    if match == JUDGE or callable(match) or _is_only_named(match):
        return evidence
    if "text" not in evidence or "answers" not in questions:
        return evidence
    return grade(questions, evidence, match)


def graded_attempts(
    method: Method,
    questions: pd.DataFrame,
    candidates: pd.DataFrame,
    evidence: pd.DataFrame,
    match: Match,
) -> pd.DataFrame:
    """Let the method choose, and look up each answer's grade, which needs no text.

    Only an answer that has no grade yet is graded afresh.
    """
    attempts = conclude(method, questions, evidence)
    columns = [*_ANSWER, *GRADES]
    known = [candidates[columns]]
    if set(columns) <= set(evidence):
        known.insert(0, evidence[columns])
    grades = pd.concat(known).drop_duplicates(_ANSWER)
    graded = attempts.merge(grades, "left", _ANSWER)

    is_new = graded["correct"].isna() & (graded["answer_key"] != NOTHING_KEY)
    if is_new.any():
        if "answers" not in questions:
            raise InputError(
                f"{name_of(method)}: in a run without text, choose must return rows "
                "of its evidence"
            )
        if _is_only_named(match):
            raise InputError(
                f"{name_of(method)}: chooses answers that the {match} never saw; set "
                "the run's `match` to that function"
            )
        fresh = grade(questions, graded[is_new], match)
        for column in GRADES:
            graded.loc[is_new, column] = fresh[column]
    graded["correct"] = graded["correct"].astype("boolean").fillna(False).astype(bool)
    if match != JUDGE:
        graded["f1"] = graded["f1"].fillna(0.0)
    return pick_options(graded)
