"""Choosing tokens: beam search and sampling, with the model's own probabilities.

No length penalty, repetition penalty or cut-off is applied, so that a reply's
probability is the chance that the model writes just that and then stops.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch

from postabs.models.generative.steps import Steps


class Written(NamedTuple):
    """A reply as tokens. It is finished if the last of them stops it."""

    tokens: tuple[int, ...]
    probability: float
    finished: bool


@dataclass
class Outcome:
    """One prompt's replies, and how many tokens the model ran on to write them."""

    replies: list[Written] = field(default_factory=list)
    steps: int = 1


class _Beam(NamedTuple):
    logprob: float
    prompt: int
    parent: int  # the row that it continues
    tokens: tuple[int, ...]


def _advance(steps: Steps, parents: Sequence[int], tokens: Sequence[int]) -> None:
    device = steps.logprobs.device
    steps.advance(
        torch.tensor(parents, device=device), torch.tensor(tokens, device=device)
    )


def _extensions(steps: Steps, beams: list[_Beam], width: int) -> dict[int, list[_Beam]]:
    """By prompt, each beam with each of its `width` likeliest tokens, best first."""
    best = steps.logprobs.topk(min(width, steps.logprobs.shape[1]))  # (rows, width)
    logprobs = best.values.tolist()
    tokens = best.indices.tolist()
    by_prompt: dict[int, list[_Beam]] = {}
    for row, beam in enumerate(beams):
        for logprob, token in zip(logprobs[row], tokens[row], strict=True):
            longer = _Beam(
                beam.logprob + logprob, beam.prompt, row, (*beam.tokens, token)
            )
            by_prompt.setdefault(beam.prompt, []).append(longer)
    for extensions in by_prompt.values():
        extensions.sort(reverse=True)
    return by_prompt


def beam_search(
    steps: Steps, stops: frozenset[int], top: int, max_tokens: int
) -> list[Outcome]:
    """Each prompt's `top` likeliest finished replies, and any that were cut short."""
    prompts = range(len(steps.logprobs))
    outcomes = [Outcome() for _ in prompts]
    finished: list[list[_Beam]] = [[] for _ in prompts]
    beams = [_Beam(0.0, prompt, prompt, ()) for prompt in prompts]
    for length in range(max_tokens + 1):  # the token that stops a reply is one more
        if length:
            parents = [beam.parent for beam in beams]
            _advance(steps, parents, [beam.tokens[-1] for beam in beams])
            for beam in beams:
                outcomes[beam.prompt].steps += 1

        by_prompt = _extensions(steps, beams, 2 * top)  # some of them will stop
        beams = []
        for prompt, extensions in by_prompt.items():
            stopped = [beam for beam in extensions[:top] if beam.tokens[-1] in stops]
            finished[prompt] = sorted(finished[prompt] + stopped, reverse=True)[:top]
            # A beam only gets less likely, so one below the last place is hopeless.
            is_full = len(finished[prompt]) == top
            to_beat = finished[prompt][-1].logprob if is_full else -math.inf
            going = [beam for beam in extensions if beam.tokens[-1] not in stops]
            beams += [beam for beam in going[:top] if beam.logprob > to_beat]
        if not beams:
            break

    for beam in sum(finished, []) + beams:
        has_stopped = beam.tokens[-1] in stops
        reply = Written(beam.tokens, math.exp(beam.logprob), has_stopped)
        outcomes[beam.prompt].replies.append(reply)
    return outcomes


def sample(
    steps: Steps, stops: frozenset[int], n: int, max_tokens: int, seeds: Sequence[int]
) -> list[Outcome]:
    """`n` replies for each prompt. Samples share a row for as long as they agree.

    Each prompt has its own seed, so that its samples do not depend on its batch.
    """
    generators = [np.random.default_rng(seed) for seed in seeds]
    outcomes = [Outcome() for _ in seeds]
    # For each row: its prompt, its tokens so far, and how many samples it stands for.
    rows: list[tuple[int, tuple[int, ...], int]] = [
        (prompt, (), n) for prompt in range(len(seeds))
    ]
    for length in range(max_tokens + 1):
        running = steps.logprobs.exp().cpu().numpy().cumsum(axis=1, dtype=float)
        parents = []
        going = []
        for row, (prompt, tokens, count) in enumerate(rows):
            draws = generators[prompt].random(count) * running[row, -1]
            drawn = Counter(np.searchsorted(running[row], draws).tolist())
            for token, times in drawn.items():
                longer = (*tokens, token)
                if token in stops or length == max_tokens:
                    reply = Written(longer, times / n, token in stops)
                    outcomes[prompt].replies.append(reply)
                else:
                    outcomes[prompt].steps += 1
                    parents.append(row)
                    going.append((prompt, longer, times))
        rows = going
        if not rows:
            break
        _advance(steps, parents, [tokens[-1] for _, tokens, _ in rows])
    return outcomes


def first_tokens(steps: Steps, top: int) -> list[Outcome]:
    """Each prompt's `top` likeliest first tokens."""
    best = steps.logprobs.topk(top)  # (prompts, top)
    outcomes = []
    for tokens, logprobs in zip(best.indices.tolist(), best.values, strict=True):
        pairs = zip(tokens, logprobs.exp().tolist(), strict=True)
        outcomes.append(Outcome([Written((token,), p, False) for token, p in pairs]))
    return outcomes
