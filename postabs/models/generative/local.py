"""The generative reader: any causal or sequence-to-sequence checkpoint."""

import warnings
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from postabs.errors import InputError, argument
from postabs.io.progress import progress
from postabs.models.checkpoints import Checkpoint, loading
from postabs.models.generative.language_model import LanguageModel
from postabs.models.generative.prompts import Prompt
from postabs.models.generative.replies import Reply, Response
from postabs.models.generative.search import Outcome, beam_search, first_tokens, sample
from postabs.models.generative.steps import CausalSteps, Seq2SeqSteps, Steps
from postabs.models.generative.wording import Wording
from postabs.models.hardware import (
    DTYPES,
    best_device,
    explaining_memory,
    for_inference,
    multiply_adds,
)

_MOST_BEAMS = 20
_VERDICT_TOKENS = 20  # among which "yes" and "no" are looked for
_USUAL_LENGTH = 2048  # for a model that states no limit, as T5 does not
# Rows times tokens in a batch. Each row has its own copy of its prompt's cache.
_CPU_BATCH_TOKENS = 16384
_ACCELERATOR_BATCH_TOKENS = 32768

Search = Callable[[Steps, list[list[int]]], list[Outcome]]


def is_generative(config: Any) -> bool:
    """Whether a checkpoint with this config was saved as a model that writes text."""
    endings = ("ForCausalLM", "ForConditionalGeneration", "LMHeadModel", "MTModel")
    return any(name.endswith(endings) for name in config.architectures or ())


def config_of(checkpoint: Checkpoint) -> Any:
    """A checkpoint's config."""
    with loading(checkpoint.name):
        return transformers.AutoConfig.from_pretrained(**checkpoint.location)


def writing_model(checkpoint: Checkpoint, precision: str, device: torch.device) -> Any:
    """A checkpoint's causal or sequence-to-sequence model, prepared for inference."""
    auto_class: Any = transformers.AutoModelForCausalLM
    if config_of(checkpoint).is_encoder_decoder:
        auto_class = transformers.AutoModelForSeq2SeqLM
    model, missing = checkpoint.load(auto_class)
    if missing:
        raise InputError(f"{checkpoint.name}: is incomplete: it lacks {missing[0]}")
    with explaining_memory():
        return for_inference(model, precision, device)


class GenerativeReader(LanguageModel):
    """Answers with a language model on this machine. Its weights load on first use.

    Args:
        name: A Hub id (`id@revision` pins it) or a folder, of a causal or a
            sequence-to-sequence model. Its chat template is used, if it has one.
        prompt: Replaces the default prompt. It has `{question}`, and `{context}` where
            the passage goes.
        top: The beams, from 1 to 20. Equal answers among them are merged.
        max_answer: The longest reply, in tokens. One that is cut short is no answer.
        max_length: The most tokens in a prompt; a longer one is refused. By default,
            what the model has positions for, or 2,048 if it states no limit.
        no_answer: Whether "the passage has none" is a candidate. By default it is,
            unless every label has an answer.
        precision: "fp32" or "bf16".
        device: Such as "cpu" or "cuda:1"; by default the best that there is.

    Raises:
        InputError: The checkpoint does not write text, or a setting is out of range.

    Example:
        >>> reader = postabs.GenerativeReader("google/flan-t5-small")
        >>> candidates = reader.read(postabs.load("sample"))
    """

    def __init__(
        self,
        name: str | Path,
        *,
        prompt: str | None = None,
        top: int = 5,
        max_answer: int = 30,
        max_length: int | None = None,
        no_answer: bool | None = None,
        precision: str = "fp32",
        device: str | None = None,
    ) -> None:
        super().__init__(prompt, no_answer)
        if precision not in DTYPES:
            raise InputError(
                f"{argument('precision')} must be fp32 or bf16, not '{precision}'"
            )
        if not isinstance(top, Integral) or not 1 <= top <= _MOST_BEAMS:
            raise InputError(
                f"{argument('top')} must be from 1 to {_MOST_BEAMS}, not {top}"
            )
        if not isinstance(max_answer, Integral) or max_answer < 1:
            raise InputError(
                f"{argument('max_answer')} must be at least 1 token, not {max_answer}"
            )
        self.checkpoint: Checkpoint = Checkpoint(name)
        self.name = self.checkpoint.name
        self.revision = self.checkpoint.revision
        self.setup = self.checkpoint.setup
        self.top: int = top
        self.max_answer: int = max_answer
        self.max_length: int | None = max_length
        self.precision = precision
        self.device = device
        self._config: Any = config_of(self.checkpoint)
        if not is_generative(self._config):
            raise InputError(
                f"{self.name}: is not a causal or sequence-to-sequence language model; "
                "`postabs.Reader` takes an extractive one"
            )
        self._wording: Wording = Wording(
            self.checkpoint.tokenizer(), self._config.is_encoder_decoder
        )

    def __repr__(self) -> str:
        return f"GenerativeReader({self.name!r}, precision={self.precision!r})"

    @property
    def settings(self) -> dict[str, Any]:
        """All that the scores depend on, as this class takes it."""
        return super().settings | {
            "name": self.checkpoint.pinned,
            "top": self.top,
            "max_answer": self.max_answer,
            "max_length": self.max_length,
            "precision": self.precision,
        }

    @cached_property
    def _model(self) -> Any:
        device = torch.device(self.device) if self.device else best_device()
        return writing_model(self.checkpoint, self.precision, device)

    @cached_property
    def _stops(self) -> frozenset[int]:
        return self._wording.stops(self._model.generation_config)

    @cached_property
    def _work_per_token(self) -> tuple[float, float]:
        """Billions of multiply-adds to read one token, and to write one."""
        whole = multiply_adds(self._model)
        if self._config.is_encoder_decoder:
            encoder = multiply_adds(self._model.get_encoder())
            return encoder, whole - encoder
        return multiply_adds(self._model.base_model), whole

    def _likeliest(self, prompts: Sequence[Prompt]) -> list[Response]:
        def search(steps: Steps, _: list[list[int]]) -> list[Outcome]:
            return beam_search(steps, self._stops, self.top, self.max_answer)

        responses = self._respond(prompts, search, self.top, "Reading")
        self._warn_if_cut(prompts, responses)
        return responses

    def _sampled(self, prompts: Sequence[Prompt], n: int) -> list[Response]:
        def search(steps: Steps, batch: list[list[int]]) -> list[Outcome]:
            seeds = [zlib.crc32(str(tokens).encode()) for tokens in batch]
            return sample(steps, self._stops, n, self.max_answer, seeds)

        return self._respond(prompts, search, n, "Sampling")

    def _first_words(self, prompts: Sequence[Prompt]) -> list[Response]:
        def search(steps: Steps, _: list[list[int]]) -> list[Outcome]:
            return first_tokens(steps, _VERDICT_TOKENS)

        # With no replies to write, large batches are no quicker.
        return self._respond(prompts, search, 8, "Judging")

    @torch.inference_mode()
    def _respond(
        self, prompts: Sequence[Prompt], search: Search, rows: int, title: str
    ) -> list[Response]:
        """Run `search` on batches of prompts, each of which may grow to `rows` rows."""
        encoded = [self._tokens(prompt) for prompt in prompts]
        kind = Seq2SeqSteps if self._config.is_encoder_decoder else CausalSteps
        batches = list(self._batches(encoded, rows))
        found = {}
        for batch in progress(batches, len(batches), title, "batch"):
            tokens = [encoded[i] for i in batch]
            with explaining_memory():
                outcomes = search(kind(self._model, tokens), tokens)
            for i, outcome in zip(batch, outcomes, strict=True):
                found[i] = self._response(outcome, len(encoded[i]))
        return [found[i] for i in range(len(prompts))]

    def _tokens(self, prompt: Prompt) -> list[int]:
        """The whole prompt, or a refusal."""
        tokens = self._wording.encode(prompt.text)
        config = self._config.get_text_config()
        room = getattr(config, "max_position_embeddings", None)
        if room and not self._config.is_encoder_decoder:
            room -= self.max_answer
        limit = self.max_length or room or _USUAL_LENGTH
        advice = f"raise {argument('max_length')}"
        if room and room <= limit:
            limit = room
            advice = "use a model that takes more"
        if len(tokens) > limit:
            raise InputError(
                f"{self.name}: the prompt for id '{prompt.id}' has {len(tokens):,} "
                f"tokens, and the limit is {limit:,}; split its passage, {advice}, or "
                "use an extractive reader, which takes any length"
            )
        return tokens

    def _batches(self, encoded: list[list[int]], rows: int) -> Iterator[np.ndarray]:
        """Prompts of similar length. The longest go first, to show a lack of memory."""
        lengths = np.array([len(tokens) for tokens in encoded], int) + self.max_answer
        waiting = np.argsort(-lengths, kind="stable")
        while len(waiting):
            on_cpu = self._model.device.type == "cpu"
            budget = _CPU_BATCH_TOKENS if on_cpu else _ACCELERATOR_BATCH_TOKENS
            size = max(budget // (rows * lengths[waiting[0]]), 1)
            yield waiting[:size]
            waiting = waiting[size:]

    def _response(self, outcome: Outcome, prompt_tokens: int) -> Response:
        replies = [
            Reply(self._wording.decode(tokens, finished), probability, finished)
            for tokens, probability, finished in outcome.replies
        ]
        reading, writing = self._work_per_token
        return Response(replies, reading * prompt_tokens + writing * outcome.steps)

    def _warn_if_cut(
        self, prompts: Sequence[Prompt], responses: Sequence[Response]
    ) -> None:
        cut = [
            prompt.id
            for prompt, response in zip(prompts, responses, strict=True)
            if not any(reply.finished for reply in response.replies)
        ]
        if cut:
            warnings.warn(
                f"{self.name} finished no reply to {len(cut)} questions (first: id "
                f"'{cut[0]}'), which stay abstained; raise {argument('max_answer')}, "
                f"or ask for short answers in {argument('prompt')}.",
                stacklevel=2,
            )
