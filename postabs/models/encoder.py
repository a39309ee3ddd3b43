"""A span model ready to run: what the reader and REToP's auxiliary model have in common."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch

from postabs.errors import InputError
from postabs.models.batches import token_logits
from postabs.models.checkpoints import Checkpoint, position_limit
from postabs.models.hardware import DTYPES, best_device, for_inference, multiply_adds
from postabs.models.windows import Window, Windower

Job = TypeVar("Job")
_CHUNK_TOKENS = (
    200_000  # enough to sort into even batches, and little enough to bound memory
)


class Encoder:
    """Weights load on first use."""

    def __init__(
        self,
        name: str | Path,
        precision: str = "fp32",
        device: str | None = None,
        **windows: int,
    ) -> None:
        if precision not in DTYPES:
            raise InputError(f"precision must be fp32 or bf16, not '{precision}'")
        self.checkpoint = Checkpoint(name)
        self.precision = precision
        self.device = torch.device(device) if device else best_device()
        self.windower = Windower(self.checkpoint.tokenizer(), **windows)

    @cached_property
    def model(self) -> Any:
        model = self.checkpoint.span_model()
        if self.windower.max_length > (limit := position_limit(model)):
            raise InputError(
                f"{self.checkpoint.name}: takes at most {limit} tokens, not {self.windower.max_length}"
            )
        return for_inference(model, self.precision, self.device)

    @cached_property
    def _work_per_token(self) -> float:
        return multiply_adds(self.model)

    def work(self, windows: Iterable[Window]) -> float:
        """The arithmetic that these inputs cost, in billions of multiply-adds."""
        return self._work_per_token * sum(len(window.ids) for window in windows)

    def run(
        self, jobs: Iterable[tuple[Job, Sequence[Window]]]
    ) -> Iterator[tuple[Job, Sequence[Window], list[np.ndarray]]]:
        """Each job with its windows' logits, in order, holding only a chunk in memory."""
        jobs = iter(jobs)
        while chunk := _take(jobs):
            windows = [window for _, own in chunk for window in own]
            logits = iter(token_logits(self.model, windows, self.windower.pad_id))
            for job, own in chunk:
                yield job, own, [next(logits) for _ in own]


def _take(
    jobs: Iterator[tuple[Job, Sequence[Window]]],
) -> list[tuple[Job, Sequence[Window]]]:
    chunk, tokens = [], 0
    for job in jobs:
        chunk.append(job)
        tokens += sum(len(window.ids) for window in job[1])
        if tokens >= _CHUNK_TOKENS:
            break
    return chunk
