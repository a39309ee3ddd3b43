"""Choosing a device, and preparing a model to run fast on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import torch

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}


def best_device() -> torch.device:
    accelerator = (
        torch.accelerator.current_accelerator()
        if torch.accelerator.is_available()
        else None
    )
    return accelerator or torch.device("cpu")


def has_fast_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@contextmanager
def explaining_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise MemoryError(
            "the GPU is out of memory; free it, use bf16 or a smaller batch or model, or run on the CPU by "
            "setting CUDA_VISIBLE_DEVICES=-1"
        ) from None


class PackedLinear(torch.nn.Module):
    """A linear layer on oneDNN, whose matrix product is up to three times as fast as torch's default."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(
            linear.weight.detach(), 1024
        )
        self.bias = linear.bias
        self.weight = linear.weight  # some models read its dtype

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(
            inputs, self.packed, self.bias, "none", [], ""
        )


class WidenedLinear(torch.nn.Module):
    """bf16 in and out of an fp32 layer. bf16 hardware also sums in fp32, so the rounding is the same."""

    def __init__(self, wide: torch.nn.Module, weight: torch.Tensor) -> None:
        super().__init__()
        self.wide = wide
        self.weight = weight  # some models read its dtype

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.wide(inputs.float()).bfloat16()


def _fastest_on_x86(linear: torch.nn.Linear) -> torch.nn.Module:
    if linear.weight.dtype == torch.bfloat16 and not has_fast_bf16(
        linear.weight.device
    ):
        # torch's own stand-in is five times as slow. Copy, since an embedding may share the weight.
        return WidenedLinear(_fastest_on_x86(deepcopy(linear).float()), linear.weight)
    # Without AVX-512, torch's default product is the faster one.
    avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return (
        PackedLinear(linear)
        if avx512 and torch.backends.mkldnn.is_available()
        else linear
    )


def for_inference(model: Any, precision: str, device: torch.device) -> Any:
    model = model.eval().requires_grad_(False).to(device, DTYPES[precision])
    if device.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith(
        "AVX"
    ):
        for name, layer in list(model.named_modules()):
            if type(layer) is torch.nn.Linear:
                model.set_submodule(name, _fastest_on_x86(layer))
        if precision == "bf16" and has_fast_bf16(device):
            model.set_attn_implementation(
                "eager"
            )  # the fused CPU kernel is the slower one in bf16
    return model


def multiply_adds(model: Any) -> float:
    """Billions of multiply-adds in the linear layers for one token: a cost that is the same anywhere."""
    layers = [
        layer
        for layer in model.modules()
        if isinstance(layer, torch.nn.Linear | PackedLinear)
    ]
    return sum(layer.weight.numel() for layer in layers) / 1e9
