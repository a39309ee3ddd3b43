"""What the reranker knows from a span's words, and from the question's around it."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from postabs.methods.learned.words import (
    CAPITAL,
    CLASS_OF,
    LOWER,
    NUMBER,
    WORD,
    Words,
    class_and_stem,
)

# A question's kind is the number of the group that matches, or 0.
_QUESTION_KINDS = re.compile(
    r"\b(?:(when|(?:what|which) (?:year|date|day|month|century|decade))"
    r"|(how many)"
    r"|(how (?:much|long|old|far|large)|what percent\w*)"
    r"|(who|whom|whose)|(where)|(which)"
    r"|(what(?! (?:is|are|was|were|do|does|did)\b))"
    r"|(what)|(how)|(why))\b"
)
_COMPARED_WITH_RIVALS = [
    "answer length",
    "capitalised share",
    "numbers",
    "question words in answer",
    "question words just before",
    "question words just after",
    "question words nearby",
    "question words in sentence",
]


class _Match(NamedTuple):
    """One question against its passage. The arrays have one entry a passage word."""

    kind: int
    content_words: int  # of the question
    share_found: float  # of those, in the passage
    classes: np.ndarray
    hits: np.ndarray  # whether the word is in the question
    weights: np.ndarray  # its rarity if so, and otherwise 0
    sentence_weights: np.ndarray  # the sum of those over its sentence

    @classmethod
    def of(cls, question: str, passage: Words) -> "_Match":
        in_question = np.zeros(len(passage.vocabulary), bool)  # stems
        content_words = 0
        found = 0
        for kind, stem in map(class_and_stem, WORD.findall(question)):
            in_passage = stem in passage.vocabulary
            if in_passage:
                in_question[passage.vocabulary[stem]] = True
            if kind >= LOWER:
                content_words += 1
                found += in_passage

        hits = in_question[passage.stems]
        weights = hits * passage.rarity
        by_sentence = np.bincount(passage.sentence, weights)
        asks = _QUESTION_KINDS.search(question.lower())
        return cls(
            kind=(asks.lastindex or 0) if asks else 0,
            content_words=content_words,
            share_found=found / (content_words or 1),
            classes=passage.classes,
            hits=hits,
            weights=weights,
            sentence_weights=by_sentence[passage.sentence],
        )


class _Places(NamedTuple):
    """Where each span stands, once all passages are laid end to end. Arrays: spans."""

    question: np.ndarray  # the number of its `_Match`
    first: np.ndarray  # its first word
    last: np.ndarray  # its last word
    floor: np.ndarray  # its passage's first word
    ceiling: np.ndarray  # one past its passage's last word

    def between(
        self, values: np.ndarray, low: np.ndarray, high: np.ndarray
    ) -> np.ndarray:
        """The sum of `values` from word `low` up to `high`, within the passage."""
        running = np.append(0, np.cumsum(values))
        up_to_high = running[np.minimum(high, self.ceiling)]
        up_to_low = running[np.maximum(low, self.floor)]
        return (up_to_high - up_to_low).round(4)

    def inside(self, values: np.ndarray) -> np.ndarray:
        return self.between(values, self.first, self.last + 1)

    def before(self, values: np.ndarray, words: int) -> np.ndarray:
        return self.between(values, self.first - words, self.first)

    def after(self, values: np.ndarray, words: int) -> np.ndarray:
        return self.between(values, self.last + 1, self.last + 1 + words)


def _lay_out(
    questions: pd.DataFrame, spans: pd.DataFrame
) -> tuple[list[_Match], _Places]:
    """Put the passages end to end, so that numpy can describe all spans at once."""
    words_of = lru_cache(maxsize=256)(Words.of)
    rows_of = spans.groupby("id").indices
    starts = spans["start"].to_numpy()
    ends = spans["end"].to_numpy()
    places = _Places(*np.zeros((5, len(spans)), int))
    matches: list[_Match] = []
    offset = 0
    for key, question, context in questions[["id", "question", "context"]].to_numpy():
        if key not in rows_of:
            continue
        rows = rows_of[key]
        passage = words_of(context)
        first = np.searchsorted(passage.starts, starts[rows], side="right") - 1
        last = np.searchsorted(passage.starts, ends[rows]) - 1
        places.question[rows] = len(matches)
        places.first[rows] = offset + first
        places.last[rows] = offset + last
        places.floor[rows] = offset
        offset += len(passage.starts)
        places.ceiling[rows] = offset
        matches.append(_Match.of(question, passage))
    return matches, places


def text_features(questions: pd.DataFrame, spans: pd.DataFrame) -> pd.DataFrame:
    """A span's shape, its edges, and how much of the question is in and around it."""
    matches, at = _lay_out(questions, spans)

    # One entry for each word of each question's passage.
    classes = np.concatenate([match.classes for match in matches])
    hits = np.concatenate([match.hits for match in matches])
    weights = np.concatenate([match.weights for match in matches])
    sentence = np.concatenate([match.sentence_weights for match in matches])
    is_content = classes >= LOWER
    is_paired_mark = np.isin(classes, [CLASS_OF["("], CLASS_OF['"']])

    # One entry for each span, from here on.
    kind = np.array([match.kind for match in matches])[at.question]
    asked = np.array([match.content_words for match in matches])[at.question]
    found = np.array([match.share_found for match in matches])[at.question]
    best_sentence = np.array([m.sentence_weights.max() for m in matches])[at.question]
    length = at.last - at.first + 1
    scale = np.maximum(asked, 1)
    content = np.maximum(at.inside(is_content), 1)
    second_before = np.maximum(at.first - 2, at.floor)
    second_after = np.minimum(at.last + 2, at.ceiling - 1)
    nearby = at.before(weights, 12) + at.after(weights, 12)

    features = {
        "question kind": kind,
        "question length": asked,
        "question words in passage": found,
        "answer length": length - (classes[at.first] == CLASS_OF["the"]),
        "word before": classes[at.first - 1],
        "first word": classes[at.first],
        "last word": classes[at.last],
        "word after": classes[at.last + 1],
        "capitalised share": at.inside(classes == CAPITAL) / length,
        "numbers": at.inside(classes == NUMBER),
        "commas": at.inside(classes == CLASS_OF[","]),
        "conjunctions": at.inside(classes == CLASS_OF["and"]),
        "open bracket or quote": at.inside(is_paired_mark) % 2,
        "question words in answer": at.inside(hits & is_content) / content,
        "word before in question": hits[at.first - 1] * (1 + hits[second_before]),
        "first word in question": weights[at.first] > 0,
        "last word in question": weights[at.last] > 0,
        "word after in question": hits[at.last + 1] * (1 + hits[second_after]),
        "question words just before": at.before(weights, 4),
        "question words just after": at.after(weights, 4),
        "question words nearby": nearby / scale,
        "question words in sentence": sentence[at.first] / scale,
        "sentence against best": (sentence[at.first] - best_sentence) / scale,
    }
    return pd.DataFrame(features, index=spans.index, dtype=float)


def against_rivals(
    texts: pd.DataFrame, probability: pd.Series, ids: pd.Series
) -> pd.DataFrame:
    """How far some text features stand above their question's weighted mean."""
    question = pd.factorize(ids)[0]  # spans
    weights = probability.to_numpy().clip(1e-30)  # spans
    weight_sums = np.bincount(question, weights)  # questions
    leads = {}
    for name in _COMPARED_WITH_RIVALS:
        values = texts[name].to_numpy()
        means = np.bincount(question, weights * values) / weight_sums
        leads[f"{name}, against rivals"] = (values - means[question]).round(4)
    return pd.DataFrame(leads, index=texts.index)
