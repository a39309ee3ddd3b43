"""What the reranker knows about a candidate. None of it needs another model pass."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from postabs.data.text import UNSPACED
from postabs.methods.base import TOP

_WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+(?:[.,]\d+)*|\S")
_STEM = 5  # letters: a crude stem, which needs no dictionary
_CLASSES = [  # ordered so that like stands beside like, for trees that split on the number
    ". ! ?",
    "; :",
    ",",
    "( [ ) ]",
    "\" ' “ ” ‘ ’",
    "- – — /",
    "and or but nor",
    "that which who whom whose where when while because if how what why",
    "is are was were be been has have had do does did can could will would may",
    "in on at by from with for as into during after before between through",
    "to",
    "of",
    "about over around approximately nearly more than almost least up only some",
    "the a an",
    "his her its their this these those it they he she s",
]
_CLASS_OF = {
    word: number for number, words in enumerate(_CLASSES) for word in words.split()
}
_COMMA, _CONJUNCTION, _ARTICLE = (_CLASS_OF[word] for word in (",", "and", "the"))
_SYMBOL, _LOWER, _CAPITAL, _NUMBER = range(len(_CLASSES), len(_CLASSES) + 4)
_SHAPES = {
    _NUMBER: str.isdigit,
    _CAPITAL: str.isupper,
    _LOWER: str.isalpha,
}  # the first that fits
_COMPARED = ["answer length", "capitalised share", "numbers"] + [
    f"question words {where}"
    for where in ("in answer", "just before", "just after", "nearby", "in sentence")
]
_QUESTION_KINDS = re.compile(
    r"\b(?:(when|(?:what|which) (?:year|date|day|month|century|decade))|(how many)"
    r"|(how (?:much|long|old|far|large)|what percent\w*)|(who|whom|whose)|(where)|(which)"
    r"|(what(?! (?:is|are|was|were|do|does|did)\b))|(what)|(how)|(why))\b"
)


@lru_cache(maxsize=2**16)
def _class_and_stem(word: str) -> tuple[int, str]:
    lower = word.lower()
    shape = next((shape for shape, fits in _SHAPES.items() if fits(word[0])), _SYMBOL)
    return _CLASS_OF.get(lower, shape), lower[:_STEM]


class _Words(NamedTuple):
    """A text's words between two full stops, so that every word has neighbours."""

    starts: np.ndarray
    classes: np.ndarray
    stems: np.ndarray  # each word's number in `vocabulary`
    vocabulary: dict[str, int]
    rarity: np.ndarray
    sentence: np.ndarray

    @classmethod
    def of(cls, text: str) -> "_Words":
        matches = list(_WORD.finditer(text))
        kinds, stems = zip(
            *map(_class_and_stem, [".", *(match[0] for match in matches), "."]),
            strict=True,
        )
        vocabulary: dict[str, int] = {}
        numbers = np.array(
            [vocabulary.setdefault(stem, len(vocabulary)) for stem in stems]
        )
        classes = np.array(kinds)
        rarity = (classes >= _LOWER) / np.sqrt(np.bincount(numbers)[numbers])
        starts = np.array([-1, *(match.start() for match in matches), len(text)])
        return cls(
            starts,
            classes,
            numbers,
            vocabulary,
            rarity,
            np.cumsum(classes == 0) - (classes == 0),
        )


def score_features(spans: pd.DataFrame) -> pd.DataFrame:
    """How a span's probability stands among its rivals', and how far they agree with it."""
    question, place = (
        pd.factorize(spans["id"])[0],
        spans.groupby("id").cumcount().to_numpy(),
    )

    def rivals(values: pd.Series) -> np.ndarray:
        """For each span, the values of all of its question's spans."""
        grid = np.zeros((question.max() + 1, TOP))
        grid[question, place] = values
        return grid[question]

    start, end, key = (
        spans[name].to_numpy()[:, None] for name in ("start", "end", "answer_key")
    )
    starts, ends, mass = (
        rivals(spans["start"]),
        rivals(spans["end"]),
        rivals(spans["probability"]),
    )
    shared = (np.minimum(end, ends) - np.maximum(start, starts)).clip(0)
    same = rivals(spans["answer_key"]) == key
    merged = (mass * same).sum(axis=1)
    merged_rivals = rivals(merged)
    masses = {
        "overlapping": shared > 0,
        "same start": starts == start,
        "same end": ends == end,
        "around": (starts <= start) & (ends >= end) & ~same,
        "within": (starts >= start) & (ends <= end) & ~same,
        "agreeing": np.where(same, 1, 2 * shared / (end - start + ends - starts)),
    }
    features = {
        f"probability {name}": (mass * weight).sum(axis=1)
        for name, weight in masses.items()
    }
    return pd.DataFrame(
        features
        | {
            "probability": spans["probability"],
            "merged probability": merged,
            "lead over best rival": merged - (merged_rivals * ~same).max(axis=1),
            "share of overlapping": merged
            / np.maximum(features["probability overlapping"], merged).clip(1e-30),
            "best probability elsewhere": (merged_rivals * ((shared == 0) & ~same)).max(
                axis=1
            ),
            "top probability": merged_rivals.max(axis=1),
            "entropy": -(mass * np.log(mass.clip(1e-30))).sum(axis=1),
            "start log-probability": spans["start_logprob"],
            "end log-probability": spans["end_logprob"],
            "length against rivals": (end - start)[:, 0]
            / (mass * (ends - starts)).sum(axis=1).clip(1e-30),
        },
        index=spans.index,
    )


def text_features(questions: pd.DataFrame, spans: pd.DataFrame) -> pd.DataFrame:
    """A span's shape, its edges, and how much of the question is found in and around it."""
    words_of = lru_cache(maxsize=256)(_Words.of)
    rows_of = spans.groupby("id").indices
    edges = spans[["start", "end"]].to_numpy()
    bounds, facts = np.zeros((len(spans), 4), int), np.zeros((len(spans), 4))
    parts, offset = [], 0
    for question_id, question, context in zip(
        *(questions[name].tolist() for name in ("id", "question", "context")),
        strict=True,
    ):
        if (rows := rows_of.get(question_id)) is None:
            continue
        words = words_of(context)
        asked = list(map(_class_and_stem, _WORD.findall(question)))
        in_question = np.zeros(len(words.vocabulary), bool)
        in_question[
            [words.vocabulary[stem] for _, stem in asked if stem in words.vocabulary]
        ] = True
        content = [stem in words.vocabulary for kind, stem in asked if kind >= _LOWER]
        hits = in_question[words.stems]
        weights = hits * words.rarity
        by_sentence = np.bincount(words.sentence, weights)
        asks = _QUESTION_KINDS.search(question.lower())

        bounds[rows, :2] = (
            np.searchsorted(words.starts, edges[rows] + [1, 0]) - 1 + offset
        )
        bounds[rows, 2:] = offset, offset + len(hits)
        share_found = sum(content) / (len(content) or 1)
        facts[rows] = (
            asks.lastindex if asks else 0,
            len(content),
            share_found,
            by_sentence.max(),
        )
        parts.append((words.classes, hits, weights, by_sentence[words.sentence]))
        offset += len(hits)

    classes, hits, weights, sentence = map(np.concatenate, zip(*parts, strict=True))
    first, last, floor, ceiling = bounds.T
    kind, asked_words, found, best_sentence = facts.T
    length, scale = last - first + 1, np.maximum(asked_words, 1)

    def total(
        values: np.ndarray, low: np.ndarray = first, high: np.ndarray = last + 1
    ) -> np.ndarray:
        running = np.append(0, np.cumsum(values))
        return (
            running[np.minimum(high, ceiling)] - running[np.maximum(low, floor)]
        ).round(4)

    features = {
        "question kind": kind,
        "question length": asked_words,
        "question words in passage": found,
        "answer length": length - (classes[first] == _ARTICLE),
        "word before": classes[first - 1],
        "first word": classes[first],
        "last word": classes[last],
        "word after": classes[last + 1],
        "capitalised share": total(classes == _CAPITAL) / length,
        "numbers": total(classes == _NUMBER),
        "commas": total(classes == _COMMA),
        "conjunctions": total(classes == _CONJUNCTION),
        "open bracket or quote": total(
            (classes == _CLASS_OF["("]) | (classes == _CLASS_OF['"'])
        )
        % 2,
        "question words in answer": total(hits & (classes >= _LOWER))
        / np.maximum(total(classes >= _LOWER), 1),
        "word before in question": hits[first - 1]
        * (1 + hits[np.maximum(first - 2, floor)]),
        "first word in question": weights[first] > 0,
        "last word in question": weights[last] > 0,
        "word after in question": hits[last + 1]
        * (1 + hits[np.minimum(last + 2, ceiling - 1)]),
        "question words just before": total(weights, first - 4, first),
        "question words just after": total(weights, last + 1, last + 5),
        "question words nearby": (
            total(weights, first - 12, first) + total(weights, last + 1, last + 13)
        )
        / scale,
        "question words in sentence": sentence[first] / scale,
        "sentence against best": (sentence[first] - best_sentence) / scale,
    }
    return pd.DataFrame(features, index=spans.index, dtype=float)


def against_rivals(
    texts: pd.DataFrame, probability: pd.Series, ids: pd.Series
) -> pd.DataFrame:
    """How far some text features stand above their mean for the question, weighted by probability."""
    own, question = texts[_COMPARED], pd.factorize(ids)[0]
    weights = probability.to_numpy().clip(1e-30)
    means = [
        (
            np.bincount(question, weights * own[name].to_numpy())
            / np.bincount(question, weights)
        )
        for name in own
    ]
    return (
        (own - np.column_stack(means)[question]).round(4).add_suffix(", against rivals")
    )
