"""What a method did with the abstained questions: counts, and a few to read."""

from dataclasses import dataclass

import pandas as pd

from postabs.data.sentences import sentence_around
from postabs.experiment.record import Run
from postabs.experiment.result import Result

THRESHOLD = 0.5
_EACH_KIND = 3

# By whether the reader's answer was right, and whether the method's is.
_KINDS = {
    (False, True): "corrected",
    (True, False): "spoiled",
    (False, False): "still wrong",
    (True, True): "still right",
}


@dataclass(frozen=True)
class Example:
    """A newly answered question. `before` and `after` are rows of `result[method]`."""

    kind: str
    question: pd.Series
    before: pd.Series
    after: pd.Series
    sentence: str


@dataclass(frozen=True)
class NewAnswers:
    """The questions that the reader abstains on at `THRESHOLD` and a method answers.

    Attributes:
        counts: By kind. Every such question is of exactly one.
        examples: A few of each kind, with changed answers first.
    """

    counts: dict[str, int]
    examples: list[Example]

    @classmethod
    def of(cls, run: Run, result: Result, method: str) -> "NewAnswers":
        """Count them, and pick examples if the run holds its text."""
        rescued = result.rescued(method, THRESHOLD)
        before = rescued["before"]
        after = rescued["after"]
        pairs = zip(before["correct"], after["correct"], strict=True)
        kinds = [_KINDS[pair] for pair in pairs]
        counts = {kind: kinds.count(kind) for kind in _KINDS.values()}
        if not run.has_text:
            return cls(counts, [])

        changed = before["answer_key"] != after["answer_key"]
        ranked = after.assign(kind=kinds, changed=changed)
        ranked = ranked.sort_values(["changed", "confidence"], ascending=False)
        spans = run.attempts[run.attempts["method"] == method].set_index("id")
        examples = []
        for key, answer in ranked.groupby("kind").head(_EACH_KIND).iterrows():
            question = result.questions.loc[key]
            span = spans.loc[key]
            sentence = ""
            if span["end"] > 0:
                context = question["context"]
                sentence = sentence_around(context, span["start"], span["end"])
            examples.append(
                Example(answer["kind"], question, before.loc[key], answer, sentence)
            )
        return cls(counts, examples)
