"""Other methods' scores as features, for the reranker and for `fuse`."""

from collections.abc import Mapping, Sequence

import pandas as pd

from postabs.methods.base import Method
from postabs.methods.provenance import provenance_of
from postabs.methods.runner import PRICES, SPAN, gather
from postabs.models.base_reader import BaseReader

Uses = Sequence[Method | str] | str

# Columns of another method's evidence that are no score of its own.
_NOT_SCORES = {
    *SPAN,
    "answer_key",
    *PRICES,
    "rank",
    "score",
    "start_logprob",
    "end_logprob",
    "null_score",
}


def listed(uses: Uses) -> tuple[Method | str, ...]:
    """The methods, one by one. A text joins them with plus signs."""
    return tuple(uses.split("+") if isinstance(uses, str) else uses)


def revisions_of(others: Mapping[str, Method]) -> dict[str, str | None] | None:
    """By label, the revision of each method's model; None if there are no methods."""
    revisions = {label: provenance_of(others[label]).revision for label in others}
    return revisions or None


def borrowed_scores(
    others: Mapping[str, Method],
    questions: pd.DataFrame,
    candidates: pd.DataFrame,
    answers: pd.DataFrame,
    reader: BaseReader,
) -> pd.DataFrame:
    """Run the other methods, and look up their numbers for some of the candidates.

    Args:
        others: The methods, by label.
        questions: `id`, `question` and `context`.
        candidates: Their top ten, all of which the methods see.
        answers: The rows of `candidates` to look up.
        reader: The reader that found them.

    Returns:
        With the index of `answers`, columns such as "retop auxiliary". Each question's
        first row carries what the methods cost. A missing number is 0.
    """
    scores = pd.DataFrame(index=answers.index)
    for label, method in others.items():
        evidence = gather(method, questions, candidates, reader)
        scores = scores.join(_scores_in(evidence, answers, label))
        for price in evidence.columns.intersection(PRICES):
            paid = answers["id"].map(evidence.groupby("id")[price].sum())
            once = paid.mask(answers["id"].duplicated()).fillna(0)
            scores[price] = scores.get(price, 0) + once
    return scores.fillna(0)


def _scores_in(evidence: pd.DataFrame, spans: pd.DataFrame, label: str) -> pd.DataFrame:
    """Another method's numbers for each of these spans."""
    # Answers that are not in the passage all have the same offsets.
    same = [*SPAN, "answer_key"] if "answer_key" in evidence else SPAN
    rows = spans[same].merge(evidence.drop_duplicates(same), "left", same)
    numbers = rows.set_axis(spans.index).select_dtypes("number")
    scores = [name for name in numbers if name not in _NOT_SCORES]
    return numbers[scores].add_prefix(f"{label} ")
