"""From a model's name to its weights and tokenizer.

A name is that of a shipped model, a Hub id (`id@revision` pins it), or a folder.
transformers fills whatever a checkpoint lacks with random weights or an empty
vocabulary. Here that is refused, so one revision always gives the same scores.
"""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers.utils import cached_file

from postabs.data.shipped import SHIPPED, model_folder
from postabs.errors import InputError, argument
from postabs.io.model_setup import setup_checksum
from postabs.io.moved import find_model
from postabs.io.storage import MANIFEST, read_manifest, weights_checksum
from postabs.models.adapters import merge_adapter

_TRAINED_ON_SQUAD2 = re.compile(r"squad[-_]?v?2", re.IGNORECASE)
# A tokenizer made without files has its special tokens, and at most a few others.
_FEWEST_ORDINARY_TOKENS = 8
_SETTINGS_BY_LAYER = (
    "attention_window",
    "layer_types",
)  # as Longformer and ModernBERT have


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Keep transformers quiet, and name a failure to load `name` in one line."""
    verbosity = transformers.logging.get_verbosity()
    had_bars = transformers.logging.is_progress_bar_enabled()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"{name}: cannot load this model; check the name, the network, and that "
            "it has safetensors weights and tokenizer files. `postabs convert` makes "
            f"those from .bin and SentencePiece files ({cause})"
        ) from None
    finally:
        transformers.logging.set_verbosity(verbosity)
        if had_bars:
            transformers.logging.enable_progress_bar()


class Checkpoint:
    """Where a model is and which version it is. Making one loads no weights.

    Attributes:
        name: The name that was given, without any `@revision`.
        folder: The folder of a shipped or local model, or None for one on the Hub.
        revision: The Hub's commit, or a checksum of the folder's weights.
        setup: A checksum of a local folder's config and tokenizer. It is None for
            other models, which cannot change under one revision.
        manifest: How postabs trained the model, if it did.
        location: The arguments with which transformers finds it.
    """

    def __init__(self, name: str | Path) -> None:
        self.name = str(name)
        self.folder = model_folder(self.name)
        self.setup: str | None = None
        self.manifest: dict[str, Any] = {}
        self.location: dict[str, Any] = {"trust_remote_code": False}
        if self.folder:
            self._find_in_folder(self.folder)
        else:
            self._find_on_hub()

    def _find_in_folder(self, folder: Path) -> None:
        self.revision = weights_checksum(folder)
        if self.name not in SHIPPED:
            self.setup = setup_checksum(folder)
        if (folder / MANIFEST).exists():
            self.manifest = read_manifest(folder)
        self.location["pretrained_model_name_or_path"] = folder

    def _find_on_hub(self) -> None:
        self.name, _, wanted = self.name.partition("@")
        with loading(self.name):
            config = cached_file(self.name, "config.json", revision=wanted or None)
        self.revision = Path(config).parent.name  # the cache has a folder per commit
        self.location["pretrained_model_name_or_path"] = self.name
        self.location["revision"] = self.revision

    @property
    def pinned(self) -> str:
        """A name that finds this very model again, from any working folder."""
        if not self.folder:
            return f"{self.name}@{self.revision}"
        if self.name in SHIPPED:
            return self.name
        return str(self.folder.resolve())

    @property
    def knows_unanswerable(self) -> bool:
        """Whether it is known to be trained to say that a passage has no answer."""
        if "no_answer" in self.manifest:
            return self.manifest["no_answer"]
        return bool(_TRAINED_ON_SQUAD2.search(Path(self.name).name))

    def _adapted_base(self) -> "Checkpoint | None":
        """The model that this one is an adapter for, or None if it is whole."""
        if not self.folder or not self.manifest.get("rank"):
            return None
        revision = self.manifest["base_revision"]
        base = Checkpoint(find_model(self.manifest["base"], self.folder, [revision]))
        adapter = f"{self.name}: is an adapter for {base.name}"
        if base.revision != revision:
            raise InputError(f"{adapter}, whose weights have since changed")
        # Adapters from postabs 0.1 did not record their base's setup.
        if base.setup != self.manifest.get("base_setup", base.setup):
            raise InputError(f"{adapter}, whose config or tokenizer has since changed")
        return base

    def tokenizer(self) -> Any:
        """The model's tokenizer. An adapter has its base's."""
        base = self._adapted_base()
        if base:
            return base.tokenizer()
        with loading(self.name):
            tokenizer = transformers.AutoTokenizer.from_pretrained(**self.location)
        ordinary_tokens = len(tokenizer) - len(tokenizer.added_tokens_decoder)
        if ordinary_tokens < _FEWEST_ORDINARY_TOKENS:
            raise InputError(
                f"{self.name}: has no tokenizer files; save the model's tokenizer "
                "beside its weights, with `tokenizer.save_pretrained`"
            )
        return tokenizer

    def load(self, auto_class: Any, **config: Any) -> tuple[Any, list[str]]:
        """The model in fp32, and the names of the weights that the checkpoint lacks.

        Those weights are random, so the caller must train or refuse them.
        """
        with loading(self.name):
            model, report = auto_class.from_pretrained(
                **self.location,
                **config,
                dtype=torch.float32,
                use_safetensors=True,
                output_loading_info=True,
                ignore_mismatched_sizes=True,  # so that they are reported, by name
            )
        if report["mismatched_keys"]:
            weight, *_ = min(report["mismatched_keys"])
            raise InputError(
                f"{self.name}: its weight {weight} has another shape than its config "
                "and this task call for"
            )
        return model, sorted(report["missing_keys"])

    def span_model(self, *, layers: int | None = None, new_head: bool = False) -> Any:
        """An encoder that gives each token a start and an end logit.

        Args:
            layers: How many of its first layers to keep. By default, all.
            new_head: Whether the answer head may be random, since it will be trained.
        """
        model, untrained = self._span_model(layers)
        if layers and layers != model.config.num_hidden_layers:
            raise InputError(
                f"{self.name}: is an adapter, which keeps its "
                f"{model.config.num_hidden_layers} layers; leave out "
                f"{argument('layers')}"
            )
        if not untrained:
            return model

        if self.manifest.get("rank"):
            raise InputError(
                f"{self.name}: neither this adapter nor its base has {untrained[0]}, "
                "so its answers would change on every load; train it again"
            )
        for weight in untrained:
            if weight.startswith(f"{model.base_model_prefix}."):
                raise InputError(f"{self.name}: is incomplete: it lacks {weight}")
        if not new_head:
            raise InputError(
                f"{self.name}: has no trained answer head; use a checkpoint fine-tuned "
                "for extractive question answering, or train one with "
                f"`postabs train reader QUESTIONS --base {self.name}`"
            )
        return model

    def _span_model(self, layers: int | None) -> tuple[Any, list[str]]:
        """The model with any adapters merged in, and the weights that are random."""
        if self.folder and weights_checksum(self.folder) != self.revision:
            raise InputError(f"{self.name}: has changed since it was opened")
        base = self._adapted_base()
        if base and self.folder:
            model, untrained = base._span_model(self.manifest["layers"])
            with loading(self.name):
                replaced = merge_adapter(model, self.folder)
            return model, [name for name in untrained if name not in replaced]

        config = {"num_labels": 2} | (self._first_layers(layers) if layers else {})
        model, missing = self.load(transformers.AutoModelForQuestionAnswering, **config)
        # A pooler sums up a whole text. Some span models have one, but none reads it.
        return model, [name for name in missing if ".pooler." not in name]

    def _first_layers(self, layers: int) -> dict[str, Any]:
        """The changes to the config that keep only the first layers."""
        with loading(self.name):
            config = transformers.AutoConfig.from_pretrained(**self.location)
        depth = config.num_hidden_layers
        if layers > depth:
            raise InputError(
                f"{self.name}: has {depth} layers, so {argument('layers')} cannot be "
                f"{layers}"
            )
        changes: dict[str, Any] = {"num_hidden_layers": layers}
        for name in _SETTINGS_BY_LAYER:
            values = getattr(config, name, None)
            if isinstance(values, list):
                changes[name] = values[:layers]
        return changes


def position_limit(model: Any) -> int:
    """The most tokens that `model` takes in one input."""
    limit = getattr(model.config, "max_position_embeddings", 512)
    if limit < 0:  # XLNet's positions are relative
        return sys.maxsize
    embeddings = getattr(model.base_model, "embeddings", None)
    positions = getattr(embeddings, "position_embeddings", None)
    padding = getattr(positions, "padding_idx", None)
    if padding is None:
        return limit
    # RoBERTa's config says 514, but it counts positions from after the padding's.
    return limit - padding - 1
