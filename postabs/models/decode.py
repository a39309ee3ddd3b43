"""From token logits to one question's best spans.

A span's score is its first token's start logit plus its last token's end logit. Its
probability is a softmax over the best spans of all the windows together, so a window
with no answer in it cannot look confident. Evaluation and serving share this decoder.

In the shapes below, `tokens` counts the passage's tokens, and an axis of 2 is
(start, end).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from postabs.models.windows import Passage, Window

# Probabilities are a softmax over this many spans, however many are asked for.
POOL = 20


class Span(NamedTuple):
    """A candidate answer, `passage[start:end]`. The empty one means "no answer"."""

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
    """The best distinct spans of a passage, best first.

    Args:
        passage: The passage that the windows were cut from.
        windows: One question's model inputs.
        logits: For each window, an array of shape (2, the window's tokens).
        max_answer: The longest span, in tokens.
        tau: What is added to the score of the empty null span, which then competes
            with the others. None leaves the null span out.
    """
    span_scores, token_logits = _best_of_windows(passage, windows, logits, max_answer)

    # The best spans. Each array here has a row for each.
    first, last = _best_spans(span_scores)
    scores = span_scores[first, last - first].astype(float)  # (spans,)
    edges = np.column_stack([passage.starts[first], passage.ends[last]])  # (spans, 2)
    edge_logits = np.column_stack([token_logits[0, first], token_logits[1, last]])

    # A model says "no answer" by pointing at a window's [CLS]. The passage has none
    # only if no window has, so take the window that says it least.
    nulls = [own[:, window.null] for window, own in zip(windows, logits, strict=True)]
    null_logits = min(nulls, key=sum).astype(float)  # (2,)
    null_score = null_logits.sum()
    if tau is not None:
        # The null span goes first, so that it wins ties.
        scores = np.append(null_score + tau, scores)
        edges = np.vstack([[0, 0], edges])
        edge_logits = np.vstack([null_logits, edge_logits])
        token_logits = np.column_stack([token_logits, null_logits])
    if not len(scores):
        return []

    ranking = np.argsort(-scores, kind="stable")[:POOL]
    scores = scores[ranking]
    edges = edges[ranking]
    logprobs = edge_logits[ranking].astype(float) - _log_sum_exp(token_logits)
    weights = np.exp(scores - scores[0])
    probabilities = weights / weights.sum()

    rows = zip(
        edges.tolist(),
        scores.tolist(),
        logprobs.tolist(),
        probabilities.tolist(),
        strict=True,
    )
    spans = []
    for (start, end), score, (opening, closing), probability in rows:
        spans.append(Span(start, end, score, opening, closing, probability, null_score))
    return spans


def _best_of_windows(
    passage: Passage,
    windows: Sequence[Window],
    logits: Sequence[np.ndarray],
    max_answer: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Each span's best score and each token's best logits, over the windows.

    Returns:
        Scores of shape (tokens, max_answer), where `[i, n]` is the span from token i
        to token i + n, or -inf if that is no answer; and logits of shape (2, tokens).
    """
    tokens = len(passage.ids)
    span_scores = np.full((tokens, max_answer), -np.inf, np.float32)
    token_logits = np.full((2, tokens), -np.inf, np.float32)
    past_the_end = np.full(max_answer - 1, -np.inf, np.float32)

    for window, logit in zip(windows, logits, strict=True):
        if not window.size:
            continue
        here = slice(window.first, window.first + window.size)  # in the passage
        inside = logit[:, window.offset : window.offset + window.size]  # (2, size)
        starts = np.where(passage.can_start[here], inside[0], -np.inf)  # (size,)
        ends = np.where(passage.can_end[here], inside[1], -np.inf)  # (size,)

        # Row i holds the end logits of token i and of the tokens that follow it.
        ends = np.concatenate([ends, past_the_end])
        ends_ahead = sliding_window_view(ends, max_answer)  # (size, max_answer)
        scores = starts[:, None] + ends_ahead  # (size, max_answer)

        span_scores[here] = np.maximum(span_scores[here], scores)
        token_logits[:, here] = np.maximum(token_logits[:, here], inside)
    return span_scores, token_logits


def _best_spans(span_scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and last tokens of the `POOL` best spans, in the passage's order."""
    flat = span_scores.ravel()
    best = np.arange(min(len(flat), POOL))
    if len(flat) > POOL:
        best = np.argpartition(-flat, POOL)[:POOL]
    possible = np.sort(best[flat[best] > -np.inf])
    first, extra_tokens = np.divmod(possible, span_scores.shape[1])
    return first, first + extra_tokens


def _log_sum_exp(logits: np.ndarray) -> np.ndarray:
    """What turns each row of logits into log-probabilities: (2, tokens) to (2,)."""
    peak = logits.max(axis=1)
    return peak + np.log(np.exp(logits - peak[:, None]).sum(axis=1))
