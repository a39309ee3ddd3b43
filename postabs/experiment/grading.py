"""A method's graded attempts, from evidence that is already graded."""

import pandas as pd

from postabs.data.text import NOTHING_KEY
from postabs.errors import InputError
from postabs.evaluation.matching import Match, grade, pick_options
from postabs.methods.base import Method
from postabs.methods.naming import name_of
from postabs.methods.runner import GRADES, SPAN, conclude

_ANSWER = [*SPAN, "answer_key"]  # what tells one answer from another


def graded_attempts(
    method: Method,
    questions: pd.DataFrame,
    candidates: pd.DataFrame,
    evidence: pd.DataFrame,
    match: Match,
) -> pd.DataFrame:
    """Let the method choose, and look up each answer's grade, which needs no text.

    Only an answer that is neither a candidate nor in the evidence is graded afresh.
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
        graded.loc[is_new, GRADES] = grade(questions, graded[is_new], match)[GRADES]
    graded = graded.fillna({"correct": False, "f1": 0.0}).astype({"correct": bool})
    return pick_options(graded)
