"""Running windows through a model in batches of similar length."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from postabs.models.hardware import explaining_memory
from postabs.models.windows import Window

_BATCH_TOKENS = {"cpu": 2048}  # small enough to stay in cache
_ACCELERATOR_BATCH_TOKENS = 32768


def model_inputs(
    windows: Sequence[Window], pad_id: int, config: Any
) -> dict[str, torch.Tensor]:
    """Tensors padded only as far as the longest window."""
    lengths = np.array([len(window.ids) for window in windows])
    positions = np.arange(lengths.max())
    mask = positions < lengths[:, None]
    ids = np.full(mask.shape, pad_id)
    ids[mask] = np.concatenate([window.ids for window in windows])
    inputs = {"input_ids": ids, "attention_mask": mask}
    if getattr(config, "type_vocab_size", 0) > 1:
        inputs["token_type_ids"] = mask & (
            positions >= np.array([[window.offset] for window in windows])
        )
    return {name: torch.from_numpy(array).long() for name, array in inputs.items()}


def _batches(lengths: np.ndarray, budget: int) -> Iterator[np.ndarray]:
    """Longest first, so that a lack of memory shows at once."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        size = max(budget // lengths[order[0]], 1)
        yield order[:size]
        order = order[size:]


@torch.inference_mode()
def token_logits(
    model: Any, windows: Sequence[Window], pad_id: int
) -> list[np.ndarray]:
    """For each window, its start logits and its end logits: an array of shape (2, tokens)."""
    lengths = np.array([len(window.ids) for window in windows])
    found = {}
    for batch in _batches(
        lengths, _BATCH_TOKENS.get(model.device.type, _ACCELERATOR_BATCH_TOKENS)
    ):
        inputs = model_inputs([windows[i] for i in batch], pad_id, model.config)
        with explaining_memory():
            output = model(
                **{name: tensor.to(model.device) for name, tensor in inputs.items()}
            )
        logits = (
            torch.stack([output.start_logits, output.end_logits], dim=1)
            .float()
            .cpu()
            .numpy()
        )
        found.update(
            {i: row[:, : lengths[i]] for i, row in zip(batch, logits, strict=True)}
        )
    return [found[i] for i in range(len(windows))]
