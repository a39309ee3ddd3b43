"""Running windows through a model in batches of similar length."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from postabs.models.hardware import explaining_memory
from postabs.models.windows import Window

_CPU_BATCH_TOKENS = 2048  # small enough to stay in cache
_ACCELERATOR_BATCH_TOKENS = 32768


def model_inputs(
    windows: Sequence[Window], pad_id: int, config: Any
) -> dict[str, torch.Tensor]:
    """Tensors of shape (windows, tokens), padded only as far as the longest window."""
    lengths = np.array([len(window.ids) for window in windows])  # (windows,)
    positions = np.arange(lengths.max())  # (tokens,)
    is_real = positions < lengths[:, None]  # (windows, tokens)
    ids = np.full(is_real.shape, pad_id)
    ids[is_real] = np.concatenate([window.ids for window in windows])
    inputs = {"input_ids": ids, "attention_mask": is_real}

    # BERT is told which tokens are the passage's. RoBERTa and DistilBERT are not.
    is_xlnet = config.model_type == "xlnet"
    if is_xlnet or getattr(config, "type_vocab_size", 0) > 1:
        offsets = np.array([window.offset for window in windows])  # (windows,)
        types = (is_real & (positions >= offsets[:, None])).astype(int)
        if is_xlnet:  # its closing [CLS] is a kind of its own
            types[positions == lengths[:, None] - 1] = 2
        inputs["token_type_ids"] = types
    return {name: torch.from_numpy(array).long() for name, array in inputs.items()}


def _batches(lengths: np.ndarray, budget: int) -> Iterator[np.ndarray]:
    """Indices, in batches of at most `budget` tokens.

    The longest come first, so that a lack of memory shows at once.
    """
    waiting = np.argsort(-lengths, kind="stable")
    while len(waiting):
        longest = lengths[waiting[0]]
        size = max(budget // longest, 1)
        yield waiting[:size]
        waiting = waiting[size:]


@torch.inference_mode()
def token_logits(
    model: Any, windows: Sequence[Window], pad_id: int
) -> list[np.ndarray]:
    """For each window, its start and end logits, in an array of shape (2, tokens)."""
    lengths = np.array([len(window.ids) for window in windows])
    on_cpu = model.device.type == "cpu"
    budget = _CPU_BATCH_TOKENS if on_cpu else _ACCELERATOR_BATCH_TOKENS
    found = {}
    for batch in _batches(lengths, budget):
        inputs = model_inputs([windows[i] for i in batch], pad_id, model.config)
        with explaining_memory():
            inputs = {name: tensor.to(model.device) for name, tensor in inputs.items()}
            output = model(**inputs)
        stacked = torch.stack([output.start_logits, output.end_logits], dim=1)
        logits = stacked.float().cpu().numpy()  # (batch, 2, tokens)
        for i, padded in zip(batch, logits, strict=True):
            found[i] = padded[:, : lengths[i]]
    return [found[i] for i in range(len(windows))]
