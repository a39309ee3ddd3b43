"""Choosing a device, and preparing a model to run fast on it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import torch

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}
_TYPICAL_ROWS = 1024  # oneDNN lays a weight out to suit inputs of about this size

# oneDNN and torch each keep code for the last 1,024 shapes of input, which takes
# gigabytes when every batch has a shape of its own. They read these on first use.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "32")
os.environ.setdefault("LRU_CACHE_CAPACITY", "32")


def best_device() -> torch.device:
    """The machine's accelerator if it has one, and otherwise the CPU."""
    if torch.accelerator.is_available():
        return torch.accelerator.current_accelerator() or torch.device("cpu")
    return torch.device("cpu")


def has_fast_bf16(device: torch.device) -> bool:
    """Whether the device multiplies bf16 numbers in hardware."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@contextmanager
def explaining_memory() -> Iterator[None]:
    """Turn torch's report of a full GPU into a message that says what to do."""
    try:
        yield
    except RuntimeError as error:
        # Apple's MPS has no class for it.
        is_full = isinstance(error, torch.OutOfMemoryError)
        if not is_full and "MPS backend out of memory" not in str(error):
            raise
        raise MemoryError(
            "the GPU is out of memory; free it, use bf16 or a smaller batch or model, "
            'or run on the CPU, with CUDA_VISIBLE_DEVICES=-1 or device="cpu"'
        ) from None


class PackedLinear(torch.nn.Module):
    """A linear layer on oneDNN, which is up to three times as fast as torch's own."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(
            linear.weight.detach(), _TYPICAL_ROWS
        )
        self.bias = linear.bias
        self.weight = linear.weight  # some models read its dtype

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        # The last three arguments say that no activation follows.
        return torch.ops.mkldnn._linear_pointwise(
            inputs, self.packed, self.bias, "none", [], ""
        )


class WidenedLinear(torch.nn.Module):
    """An fp32 layer that takes and gives bf16.

    bf16 hardware also sums in fp32, so the rounding is the same.
    """

    def __init__(self, wide: torch.nn.Module, weight: torch.Tensor) -> None:
        super().__init__()
        self.wide = wide
        self.weight = weight  # some models read its dtype

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.wide(inputs.float()).bfloat16()


def _fastest_on_x86(linear: torch.nn.Linear) -> torch.nn.Module:
    is_bf16 = linear.weight.dtype == torch.bfloat16
    if is_bf16 and not has_fast_bf16(linear.weight.device):
        # torch's own stand-in for bf16 hardware is five times as slow.
        wide = deepcopy(linear).float()  # a copy: an embedding may share the weight
        return WidenedLinear(_fastest_on_x86(wide), linear.weight)
    has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    if has_avx512 and torch.backends.mkldnn.is_available():
        return PackedLinear(linear)
    return linear  # without AVX-512, torch's own product is the faster one


def for_inference(model: Any, precision: str, device: torch.device) -> Any:
    """`model`, frozen, at that precision on that device, with its fastest layers."""
    model.eval()
    model.requires_grad_(False)
    model = model.to(device, DTYPES[precision])
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if device.type != "cpu" or not is_x86:
        return model

    for name, layer in list(model.named_modules()):
        if type(layer) is torch.nn.Linear:
            model.set_submodule(name, _fastest_on_x86(layer))
    if precision == "bf16" and has_fast_bf16(device):
        model.set_attn_implementation("eager")  # in bf16 the fused kernel is slower
    return model


def multiply_adds(model: Any) -> float:
    """Billions of multiply-adds in the linear layers, for one token.

    Unlike seconds, this cost is the same on any machine.
    """
    count = 0
    for layer in model.modules():
        if isinstance(layer, torch.nn.Linear | PackedLinear):
            count += layer.weight.numel()
    return count / 1e9
