"""Span models in 8-bit integers, on ONNX Runtime.

Each window runs alone, unpadded, on one thread. Its numbers are rounded to suit their
own range, so in a batch one window would change another's scores.
"""

import io
import logging
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from huggingface_hub import cached_assets_path

from postabs.errors import InputError
from postabs.io.replacing import replacing
from postabs.io.storage import fingerprint
from postabs.models.batches import model_inputs
from postabs.models.windows import Window

try:
    import onnx
    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic
except ImportError:
    raise InputError(
        'int8 needs ONNX Runtime; install the extra, as in pip install ".[int8]"'
    ) from None

_RECIPE = 1  # raise it when `_convert` changes, as cached models are then stale
_SOME_WINDOW = Window(np.arange(5, 16), offset=4, first=0, size=6)


class _Logits(torch.nn.Module):
    """A span model that takes one unpadded window, and gives (2, tokens)."""

    def __init__(self, model: Any, names: list[str]) -> None:
        super().__init__()
        self.model = model
        self.names = names

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        output = self.model(**dict(zip(self.names, inputs, strict=True)))
        return torch.cat([output.start_logits, output.end_logits])


def _inputs(window: Window, config: Any) -> dict[str, torch.Tensor]:
    inputs = model_inputs([window], 0, config)
    del inputs["attention_mask"]  # there is no padding to hide
    return inputs


def _convert(model: Any, path: Path) -> None:
    """Write the model with the weights of its linear layers as 8-bit integers."""
    inputs = _inputs(_SOME_WINDOW, model.config)
    model.set_attn_implementation("eager")
    exported = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Logits(model, list(inputs)).eval(),
            tuple(inputs.values()),
            exported,  # type: ignore[arg-type]
            input_names=list(inputs),
            dynamic_axes={name: {1: "tokens"} for name in inputs},
            opset_version=17,
            dynamo=False,
        )
    logging.disable(logging.WARNING)  # it advises steps that these models do not need
    try:
        with replacing(path) as scratch:
            quantize_dynamic(
                onnx.load_from_string(exported.getvalue()),
                scratch,
                op_types_to_quantize=["MatMul"],
                per_channel=True,
                reduce_range=True,  # with full weights, sums overflow on AVX2
            )
    finally:
        logging.disable(logging.NOTSET)


class Int8Model:
    """A span model, converted on first use and then taken from the cache.

    Args:
        model: In fp32, on the CPU.
        identity: What tells its weights and config from any others.
    """

    def __init__(self, model: Any, identity: Any) -> None:
        self.config = model.config
        versions = [_RECIPE, onnxruntime.__version__, torch.__version__]
        name = fingerprint(identity, versions, transformers.__version__)
        path = cached_assets_path("postabs", "int8") / f"{name}.onnx"
        if not path.exists():
            _convert(model, path)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            path, options, ["CPUExecutionProvider"]
        )

    def _run(self, window: Window) -> np.ndarray:
        inputs = _inputs(window, self.config)
        arrays = {name: tensor.numpy() for name, tensor in inputs.items()}
        return self._session.run(None, arrays)[0]

    def token_logits(self, windows: Sequence[Window]) -> list[np.ndarray]:
        """For each window, its start and end logits, in an array (2, tokens)."""
        pool = ThreadPoolExecutor(torch.get_num_threads())
        try:
            return list(pool.map(self._run, windows))
        finally:
            pool.shutdown(cancel_futures=True)  # so that Ctrl-C is prompt


@cache
def arithmetic_checksum() -> str:
    """Of a small fixed model's scores. Where it differs, other int8 scores may too."""
    config = transformers.BertConfig(
        vocab_size=200,
        hidden_size=128,
        num_hidden_layers=2,
        num_attention_heads=4,
        intermediate_size=512,
    )
    model = transformers.BertForQuestionAnswering(config).requires_grad_(False)
    numbers = np.random.RandomState(0)  # this generator's stream never changes
    for _, weight in sorted(model.named_parameters()):
        weight.copy_(torch.from_numpy(numbers.uniform(-1, 1, weight.shape)))
    window = Window(np.arange(200), offset=20, first=0, size=179)
    (logits,) = Int8Model(model, "probe").token_logits([window])
    return fingerprint(logits.tolist())
