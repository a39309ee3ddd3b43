"""Token logits to one question's best spans. Evaluation and serving share this decoder."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from postabs.models.windows import Passage, Window

POOL = (
    20  # probabilities are a softmax over this many spans, however many are asked for
)


class Span(NamedTuple):
    start: int
    end: int
    score: float
    start_logprob: float
    end_logprob: float
    probability: float
    null_score: float


def decode(
    passage: Passage,
    windows: Sequence[Window],
    logits: Sequence[np.ndarray],
    max_answer: int,
    tau: float | None,
) -> list[Span]:
    """The best distinct spans, best first. Unless `tau` is None, the empty null span competes too."""
    size = len(passage.ids)
    scores = np.full(
        (size, max_answer), -np.inf, np.float32
    )  # by first token and extra length
    token_logits = np.full((2, size), -np.inf, np.float32)
    for window, logit in zip(windows, logits, strict=True):
        if not window.size:
            continue
        here = slice(window.first, window.first + window.size)
        inside = logit[:, window.offset : window.offset + window.size]
        starts, ends = np.where(
            [passage.can_start[here], passage.can_end[here]], inside, -np.inf
        )
        ends = np.concatenate([ends, np.full(max_answer - 1, -np.inf, np.float32)])
        np.maximum(
            scores[here],
            starts[:, None] + sliding_window_view(ends, max_answer),
            out=scores[here],
        )
        np.maximum(token_logits[:, here], inside, out=token_logits[:, here])

    flat = scores.ravel()
    best = (
        np.argpartition(-flat, POOL)[:POOL]
        if len(flat) > POOL
        else np.arange(len(flat))
    )
    best = np.sort(best[flat[best] > -np.inf])
    first, last = best // max_answer, best // max_answer + best % max_answer
    table = np.column_stack(
        [
            passage.starts[first],
            passage.ends[last],
            flat[best],
            token_logits[0, first],
            token_logits[1, last],
        ]
    ).astype(float)

    null = min((logit[:, 0] for logit in logits), key=sum).astype(float)
    if tau is not None:
        table = np.vstack(
            [[0, 0, null.sum() + tau, *null], table]
        )  # first, so that it wins ties
        token_logits = np.column_stack([token_logits, null])
    if not len(table):
        return []
    table = table[np.argsort(-table[:, 2], kind="stable")[:POOL]]
    peak = token_logits.max(axis=1)
    table[:, 3:] -= peak + np.log(np.exp(token_logits - peak[:, None]).sum(axis=1))
    weights = np.exp(table[:, 2] - table[0, 2])
    rows = zip(table.tolist(), (weights / weights.sum()).tolist(), strict=True)
    return [
        Span(int(start), int(end), score, opening, closing, probability, null.sum())
        for (start, end, score, opening, closing), probability in rows
    ]
