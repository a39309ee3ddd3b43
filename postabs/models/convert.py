"""Copying an old checkpoint into the only formats that postabs loads.

A `.bin` file is a pickle, so nothing else here opens one. This step does, when asked,
with torch's restricted loader, which builds tensors and runs no code from the file.
"""

import pickle
import shutil
from pathlib import Path

import torch
import transformers
from huggingface_hub import snapshot_download
from safetensors.torch import save_file

from postabs.errors import InputError
from postabs.io.replacing import scratch_beside
from postabs.models.checkpoints import Checkpoint, loading

_OLD_WEIGHTS = "pytorch_model*.bin"
_NEW_WEIGHTS = "model*.safetensors*"  # with the index, if there are several files
_CONFIGS = ("config.json", "generation_config.json")
_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.spm", "*.jinja"]


def convert(name: str | Path, out: str | Path) -> None:
    """Copy a model, with safetensors weights and a `tokenizer.json`.

    Args:
        name: A Hub id (`id@revision` pins it) or a folder, whose weights may be `.bin`
            files, and whose tokenizer may be a SentencePiece file.
        out: A new folder. It then serves wherever a model's name does.

    Raises:
        InputError: `out` exists, or the weights hold anything but tensors.
    """
    out = Path(out)
    if out.exists():
        raise InputError(f"{out}: exists already; choose a new folder")
    source = _downloaded(Checkpoint(name))
    with scratch_beside(out) as scratch:
        folder = scratch / "model"
        folder.mkdir()
        for config in _CONFIGS:
            if (source / config).exists():
                shutil.copyfile(source / config, folder / config)
        _copy_weights(str(name), source, folder)
        _copy_tokenizer(str(name), source, folder)
        folder.rename(out)


def _downloaded(checkpoint: Checkpoint) -> Path:
    """The model's folder. Its `.bin` files are fetched only if it has no others."""
    if checkpoint.folder:
        return checkpoint.folder
    with loading(checkpoint.name):
        for weights in (_NEW_WEIGHTS, _OLD_WEIGHTS):
            folder = snapshot_download(
                checkpoint.name,
                revision=checkpoint.revision,
                allow_patterns=[*_SMALL_FILES, weights],
            )
            if any(Path(folder).glob(weights)):
                break
    return Path(folder)


def _copy_weights(name: str, source: Path, folder: Path) -> None:
    if any(source.glob(_NEW_WEIGHTS)):
        for path in source.glob(_NEW_WEIGHTS):
            shutil.copyfile(path, folder / path.name)
        return
    weights = {}
    for path in source.glob(_OLD_WEIGHTS):
        try:
            loaded = torch.load(path, map_location="cpu", weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError):
            raise InputError(
                f"{name}: {path.name} is damaged, or holds more than tensors"
            ) from None
        for key, tensor in loaded.items():
            weights[key] = tensor.clone().contiguous()  # tied weights share memory
    if not weights:
        raise InputError(f"{name}: has neither .bin nor safetensors weights")
    save_file(weights, folder / "model.safetensors", {"format": "pt"})


def _copy_tokenizer(name: str, source: Path, folder: Path) -> None:
    has_pieces = any(source.glob("*.model")) and not any(source.glob("tokenizer.json"))
    if has_pieces and not transformers.utils.is_sentencepiece_available():
        raise InputError(
            f"{name}: its tokenizer is a SentencePiece file; install postabs with "
            "the extra `convert`"
        )
    Checkpoint(source).tokenizer().save_pretrained(folder)
