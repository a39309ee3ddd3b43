"""Saving a LoRA adapter, and merging a saved one into its base.

An adapter changes each linear layer's weight W to W + B @ A, where A and B are thin.
It also holds the answer head, whole. The files are in peft's format.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save

from postabs.errors import InputError, argument

_FILE = "adapter_model.safetensors"
_PREFIX = "base_model.model."  # peft puts this before every name
_A = ".lora_A.weight"
_B = ".lora_B.weight"


@contextmanager
def _without_torchao() -> Iterator[None]:
    """Hide torchao, which we never use: peft 0.21 fails beside Colab's old one."""
    imported = sys.modules.get("torchao")
    sys.modules["torchao"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules["torchao"]
        if imported:
            sys.modules["torchao"] = imported


def with_new_adapter(model: Any, rank: int) -> Any:
    """`model` with its encoder frozen, and an adapter and its head left to train."""
    from peft import LoraConfig, get_peft_model

    encoder = model.base_model_prefix
    linear_layers = [
        name
        for name, layer in model.base_model.named_modules(prefix=encoder)
        if isinstance(layer, torch.nn.Linear)
    ]
    if not linear_layers:
        raise InputError(
            f"a {model.config.model_type} model has no linear layers to adapt; "
            f"set {argument('rank')} to 0 to train every weight"
        )
    # The head is all that is not the encoder. BigBird's has several layers.
    head = [name for name, _ in model.named_children() if name != encoder]
    config = LoraConfig(
        r=rank,
        lora_alpha=rank,  # so B @ A is added unscaled
        target_modules=linear_layers,
        modules_to_save=head,
    )
    with _without_torchao():
        return get_peft_model(model, config)


def save_adapter(model: Any, folder: Path) -> None:
    """Write the trained weights of `with_new_adapter`'s model, at half precision."""
    from peft import get_peft_model_state_dict

    config = model.peft_config["default"]
    config.base_model_name_or_path = None  # the manifest names it, with its revision
    config.save_pretrained(folder)
    weights = get_peft_model_state_dict(model, save_embedding_layers=False)
    halved = {}
    for name, weight in weights.items():
        halved[name] = weight.half().cpu().contiguous()
    (folder / _FILE).write_bytes(save(halved))


@torch.no_grad()
def merge_adapter(model: Any, folder: Path) -> set[str]:
    """Add a saved adapter to `model`. Returns the names of the weights it replaced."""
    saved = {}
    for name, weight in load_file(folder / _FILE).items():
        saved[name.removeprefix(_PREFIX)] = weight.float()

    weights = model.state_dict()
    replaced = set()
    try:
        for name in saved:
            if name.endswith(_A):
                layer = name.removesuffix(_A)
                down = saved[layer + _A]  # (rank, inputs)
                up = saved[layer + _B]  # (outputs, rank)
                weights[f"{layer}.weight"].add_(up @ down)
            elif not name.endswith(_B):
                weights[name].copy_(saved[name])
                replaced.add(name)
    except (KeyError, RuntimeError):
        raise InputError(
            f"{folder}: does not fit its base model, at {name}; train it again"
        ) from None
    return replaced
