"""What a repeated row means: the question was asked again, or has another label.

An id settles it: rows with one id are one question. Without ids, the whole file is
the evidence, because a rate depends on how often each question counts.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from postabs.errors import InputError, argument

_NEGLIGIBLE = 0.01  # a share of the rows whose meaning may stay in doubt
_MOST_LABELLERS = 10  # more equal rows than this are no second opinions


@dataclass(slots=True)
class Row:
    """One checked row of a source. `answers` is None where it has no label."""

    number: int  # its position among the source's
    where: str
    id: str
    question: str
    context: str
    answers: list[str] | None
    answer_start: int
    group: str
    others: dict[Any, Any] = field(default_factory=dict)
    other_groups: tuple[str, ...] = ()  # those of its further passages


def _labels(rows: Sequence[Row]) -> set[tuple[str, ...]]:
    return {tuple(row.answers) for row in rows if row.answers is not None}


def _copies(rows: Sequence[Row]) -> int:
    """How many of a question's rows bring no new label."""
    return len(rows) - max(len(_labels(rows)), 1)


def _evenly_repeated(repeated: Sequence[Sequence[Row]], lone: int) -> bool:
    """Whether counting each question once leaves every rate as counting rows does."""
    sizes = Counter(map(len, repeated))
    sizes[1] = lone
    total = sum(size * count for size, count in sizes.items())
    moved = 0.0  # the share of the weight that would go to other questions
    for size, count in sizes.items():
        moved += count * max(size / total - 1 / sizes.total(), 0)
    return moved <= _NEGLIGIBLE


def asked_again(repeated: Sequence[Sequence[Row]], lone: int) -> bool:
    """Whether each repeated row with no id counts as a question of its own.

    Args:
        repeated: For each question that has several rows, all of them.
        lone: How many questions have one row.

    Raises:
        InputError: The rows could mean either, and that would change the results.
    """
    _refuse_log_under_one_id(repeated, lone)
    unnamed = [rows for rows in repeated if not rows[0].id]
    copied = [rows for rows in unnamed if _copies(rows)]
    if not copied:
        return False
    relabelled = [rows for rows in unnamed if len(_labels(rows)) > 1]
    further_labels = sum(len(_labels(rows)) - 1 for rows in relabelled)
    if further_labels <= _NEGLIGIBLE * (lone + sum(map(len, repeated))):
        return True
    if _evenly_repeated(repeated, lone):  # as when two people label each question
        return False
    raise InputError(
        f"{copied[0][0].where}: this row is repeated, as if asked again, and other "
        f"repeats give another answer ({relabelled[0][0].where}), as if labelled "
        "again; add an id column, with a new id each time a question was asked and "
        "the same id for its further gold answers"
    )


def _refuse_log_under_one_id(repeated: Sequence[Sequence[Row]], lone: int) -> None:
    named = [rows for rows in repeated if rows[0].id]
    most = max(named, key=_copies, default=[])
    if _copies(most) >= _MOST_LABELLERS and not _evenly_repeated(repeated, lone):
        raise InputError(
            f"{most[0].where}: id '{most[0].id}' has {len(most)} rows, which could be "
            "labels of one question or the times that it was asked; remove the "
            "copies, or count each by giving it an id of its own or ignoring the ids "
            f"with {argument('columns')} id="
        )


def pooled_answers(rows: Sequence[Row]) -> list[str] | None:
    """The gold answers of all of a question's rows. A span wins over "no answer"."""
    if all(row.answers is None for row in rows):
        return None
    return [text for row in rows for text in row.answers or []]


def labels_conflict(rows: Sequence[Row]) -> bool:
    """Whether a question's rows disagree on whether it has an answer."""
    return {bool(label) for label in _labels(rows)} == {True, False}
