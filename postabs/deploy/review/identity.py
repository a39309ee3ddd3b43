"""Knowing a question by its content, wherever its row is and whatever its id became."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from postabs.deploy.review.rewrites import Change, change_between


@dataclass(frozen=True)
class Question:
    """Digests of what a row asks. One that the sheet does not show is "".

    Attributes:
        text: Of the question.
        passage: Of its passage.
        options: Of its options. With `sentences`, they stand in for an unknown passage.
        sentences: Of its options' sentences.
        id: As written. It only tells apart rows whose content is the same.
    """

    text: str
    passage: str
    options: str
    sentences: str
    id: str


def _agree(one: str, other: str) -> bool:
    return one == other or not one or not other


def _same_id(one: str, other: str) -> bool:
    changes = {change_between(one, other), change_between(other, one)}
    return bool(changes & {Change.NOBODY, Change.SPREADSHEET})


def _could_be(one: Question, other: Question) -> bool:
    """For two questions with the same text."""
    if one.passage and other.passage:
        return one.passage == other.passage
    return (
        _agree(one.options, other.options)
        and _agree(one.sentences, other.sentences)
        and _same_id(one.id, other.id)
    )


class QuestionIndex:
    """Finds, among one sheet's questions, a question that was seen elsewhere."""

    def __init__(self, questions: Iterable[Question]) -> None:
        self._by_text: dict[str, set[Question]] = defaultdict(set)
        for question in questions:
            self._by_text[question.text].add(question)

    def find(self, wanted: Question) -> Question | None:
        """None if no question is surely the one."""
        same_text = self._by_text.get(wanted.text, set())
        if wanted in same_text:
            return wanted
        matches = [each for each in same_text if _could_be(wanted, each)]
        if len(matches) > 1:
            matches = [each for each in matches if _same_id(wanted.id, each.id)]
        return matches[0] if len(matches) == 1 else None
