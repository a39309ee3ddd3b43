"""A span model ready to run: what the reader and REToP's auxiliary model share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from postabs.errors import InputError, argument
from postabs.models.base_reader import INT8
from postabs.models.batches import token_logits
from postabs.models.checkpoints import Checkpoint, position_limit
from postabs.models.hardware import DTYPES, best_device, for_inference, multiply_adds
from postabs.models.windows import Window, Windower

# Enough to sort into even batches, and little enough to bound memory.
_CHUNK_TOKENS = 200_000


class Encoder:
    """A checkpoint and its windower, on a device. The weights load on first use.

    Args:
        name: A shipped model's name, a Hub id, or a folder.
        precision: "fp32", "bf16", or on a CPU "int8".
        device: A torch device. By default, the best that the machine has.
        **windows: `Windower`'s settings.
    """

    def __init__(
        self,
        name: str | Path,
        precision: str = "fp32",
        device: str | None = None,
        **windows: int,
    ) -> None:
        if precision not in (*DTYPES, INT8):
            raise InputError(
                f"{argument('precision')} must be fp32, bf16 or int8, not '{precision}'"
            )
        if precision == INT8:
            import postabs.models.int8  # noqa: F401 (it says if its extra is missing)

            if device not in (None, "cpu"):
                raise InputError(f"int8 runs on the CPU, not on {device}")
            device = "cpu"
        self.checkpoint = Checkpoint(name)
        self.precision = precision
        self.device = torch.device(device) if device else best_device()
        self.windower = Windower(self.checkpoint.tokenizer(), **windows)

    @cached_property
    def model(self) -> Any:
        """The span model, prepared for inference."""
        model = self.checkpoint.span_model()
        name = self.checkpoint.name
        limit = position_limit(model)
        if self.windower.max_length > limit:
            raise InputError(
                f"{name}: takes at most {limit} tokens, not {self.windower.max_length}"
            )
        if self.windower.vocabulary_size > model.config.vocab_size:
            raise InputError(
                f"{name}: its tokenizer is another model's, with "
                f"{self.windower.vocabulary_size} tokens where the weights have "
                f"{model.config.vocab_size}"
            )
        if self.precision == INT8:
            return model  # as it is, to be converted
        return for_inference(model, self.precision, self.device)

    @cached_property
    def _token_logits(self) -> Callable[[Sequence[Window]], list[np.ndarray]]:
        if self.precision != INT8:
            return partial(token_logits, self.model, pad_id=self.windower.pad_id)
        from postabs.models.int8 import Int8Model

        checkpoint = self.checkpoint
        identity = [checkpoint.revision, checkpoint.setup, checkpoint.manifest]
        return Int8Model(self.model, identity).token_logits

    @cached_property
    def _work_per_token(self) -> float:
        return multiply_adds(self.model)

    def work(self, windows: Iterable[Window]) -> float:
        """The arithmetic that these inputs cost, in billions of multiply-adds."""
        return self._work_per_token * _count_tokens(windows)

    def run[Job](
        self, jobs: Iterable[tuple[Job, Sequence[Window]]]
    ) -> Iterator[tuple[Job, Sequence[Window], list[np.ndarray]]]:
        """Each job, its windows, and their logits of shape (2, tokens), in order.

        A job is anything by which the caller knows a group of windows. Only a chunk
        of the jobs is in memory at a time.
        """
        for chunk in _chunks(jobs):
            every_window: list[Window] = []
            for _, windows in chunk:
                every_window.extend(windows)
            logits = iter(self._token_logits(every_window))
            for job, windows in chunk:
                yield job, windows, [next(logits) for _ in windows]


def _count_tokens(windows: Iterable[Window]) -> int:
    return sum(len(window.ids) for window in windows)


def _chunks[Job](
    jobs: Iterable[tuple[Job, Sequence[Window]]],
) -> Iterator[list[tuple[Job, Sequence[Window]]]]:
    chunk = []
    tokens = 0
    for job, windows in jobs:
        chunk.append((job, windows))
        tokens += _count_tokens(windows)
        if tokens >= _CHUNK_TOKENS:
            yield chunk
            chunk = []
            tokens = 0
    if chunk:
        yield chunk
