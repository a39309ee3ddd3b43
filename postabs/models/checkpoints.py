"""A model's name to its weights: a shipped name, a Hub id (`id@revision` pins it), or a folder."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers.utils import cached_file

from postabs.data.shipped import model_folder
from postabs.errors import InputError
from postabs.io.storage import MANIFEST, read_manifest, weights_checksum

_TRAINED_ON_SQUAD2 = re.compile(r"squad[-_]?v?2", re.IGNORECASE)


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Keep transformers quiet, since we report what matters ourselves, and name a failure in one line."""
    verbosity, bars = (
        transformers.logging.get_verbosity(),
        transformers.logging.is_progress_bar_enabled(),
    )
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(
            f"{name}: cannot load this model; check the name, the network, and that it has safetensors "
            f"weights ({cause})"
        ) from None
    finally:
        transformers.logging.set_verbosity(verbosity)
        if bars:
            transformers.logging.enable_progress_bar()


class Checkpoint:
    """Where a model is and which version it is. Making one loads no weights."""

    def __init__(self, name: str | Path) -> None:
        self.name = str(name)
        self.folder = model_folder(self.name)
        self.manifest: dict[str, Any] = {}
        if self.folder:
            self.revision = weights_checksum(self.folder)
            self.location: dict[str, Any] = {
                "pretrained_model_name_or_path": self.folder
            }
            if (self.folder / MANIFEST).exists():
                self.manifest = read_manifest(self.folder)
        else:
            self.name, _, revision = self.name.partition("@")
            with loading(self.name):
                self.revision = Path(
                    cached_file(self.name, "config.json", revision=revision or None)
                ).parent.name
            self.location = {
                "pretrained_model_name_or_path": self.name,
                "revision": self.revision,
            }
        self.location["trust_remote_code"] = False

    @property
    def pinned(self) -> str:
        """A name that finds this very model again, from any working folder."""
        if not self.folder:
            return f"{self.name}@{self.revision}"
        return (
            str(self.folder.resolve()) if self.folder == Path(self.name) else self.name
        )

    @property
    def knows_unanswerable(self) -> bool:
        return self.manifest.get(
            "no_answer", bool(_TRAINED_ON_SQUAD2.search(Path(self.name).name))
        )

    def _adapted_base(self) -> "Checkpoint | None":
        if not self.manifest.get("rank"):
            return None
        base = Checkpoint(self.manifest["base"])
        if base.revision != self.manifest["base_revision"]:
            raise InputError(
                f"{self.name}: is an adapter for {base.name}, whose weights have since changed"
            )
        return base

    def tokenizer(self) -> Any:
        if base := self._adapted_base():
            return base.tokenizer()
        with loading(self.name):
            return transformers.AutoTokenizer.from_pretrained(**self.location)

    def load(self, auto_class: Any, **config: Any) -> tuple[Any, list[str]]:
        """The model in fp32, and the names of the weights that the checkpoint lacks."""
        with loading(self.name):
            model, report = auto_class.from_pretrained(
                **self.location,
                **config,
                dtype=torch.float32,
                use_safetensors=True,
                output_loading_info=True,
            )
        return model, sorted(report["missing_keys"])

    def span_model(self, *, layers: int | None = None, new_head: bool = False) -> Any:
        """An encoder that gives each token a start and an end logit, with any adapter merged in."""
        if base := self._adapted_base():
            from peft import PeftModel

            model = base.span_model(layers=self.manifest["layers"], new_head=True)
            with loading(self.name):
                return PeftModel.from_pretrained(
                    model, self.folder, torch_device="cpu"
                ).merge_and_unload()
        depth = {"num_hidden_layers": layers} if layers else {}
        model, missing = self.load(
            transformers.AutoModelForQuestionAnswering, num_labels=2, **depth
        )
        if missing and not new_head:
            raise InputError(
                f"{self.name}: has no trained answer head; use a checkpoint fine-tuned for extractive "
                f"question answering, or train one with `postabs train reader QUESTIONS --base {self.name}`"
            )
        return model


def position_limit(model: Any) -> int:
    """The longest input. RoBERTa's config says 514, but its first two positions are reserved."""
    positions = getattr(
        getattr(model.base_model, "embeddings", None), "position_embeddings", None
    )
    padding = getattr(positions, "padding_idx", None)
    return getattr(model.config, "max_position_embeddings", 512) - (
        0 if padding is None else padding + 1
    )
