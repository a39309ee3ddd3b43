"""Rewriting questions with a causal language model, which continues worked examples."""

from collections.abc import Sequence
from functools import cached_property, partial

import torch

from postabs.models.generative.prompts import rephrase_prompt
from postabs.models.generative.search import beam_search
from postabs.models.generative.steps import CausalSteps, TreeSteps
from postabs.models.generative.wording import Wording
from postabs.models.hardware import explaining_memory, multiply_adds
from postabs.models.paraphrasing.cache import Rewrites, cached
from postabs.models.paraphrasing.local import LocalRewriter

_MAX_TOKENS = 48  # a rewrite that is longer is dropped
_LONGEST_QUESTION = 300  # characters; no rewrite of a longer one would fit
# A batch's size, in questions times beams.
_CPU_ROWS = 80
_ACCELERATOR_ROWS = 400


class CausalRewriter(LocalRewriter):
    """Rewrites by beam search, whose results are distinct and the same every time."""

    def rewrite(self, questions: Sequence[str], n: int) -> dict[str, Rewrites]:
        """For each question, up to `n` unfiltered rewrites."""
        version = [self.checkpoint.revision, self.checkpoint.setup]
        settings = (version, self.precision, rephrase_prompt(""), _MAX_TOKENS, n)
        short = [text for text in questions if len(text) <= _LONGEST_QUESTION]
        nothing = dict.fromkeys(questions, Rewrites([]))
        return nothing | cached(partial(self._write, beams=n), short, settings)

    def _write(self, questions: list[str], beams: int) -> list[Rewrites]:
        rows = _CPU_ROWS if self.device.type == "cpu" else _ACCELERATOR_ROWS
        size = max(rows // beams, 1)
        written = []
        for start in range(0, len(questions), size):
            written += self._write_batch(questions[start : start + size], beams)
        return written

    @torch.inference_mode()
    def _write_batch(self, questions: list[str], beams: int) -> list[Rewrites]:
        model = self._model
        prompts = [self._wording.encode(rephrase_prompt(text)) for text in questions]
        is_tree = model.config.model_type in TreeSteps.FAMILIES
        with explaining_memory():
            steps = (TreeSteps if is_tree else CausalSteps)(model, prompts)
            outcomes = beam_search(steps, self._stops, beams, _MAX_TOKENS)

        # One reading of the examples can serve every question, so it is not counted.
        examples = len(self._wording.encode(rephrase_prompt("")))
        work_per_token = multiply_adds(model)
        written = []
        for prompt, outcome in zip(prompts, outcomes, strict=True):
            whole = [reply.tokens for reply in outcome.replies if reply.finished]
            texts = [self._wording.decode(tokens, finished=True) for tokens in whole]
            tokens_run = len(prompt) - examples + outcome.steps
            written.append(Rewrites(texts, work_per_token * tokens_run))
        return written

    @cached_property
    def _wording(self) -> Wording:
        # In a chat, a small model repeats the examples' labels or answers the question.
        tokenizer = self.checkpoint.tokenizer()
        return Wording(tokenizer, is_encoder_decoder=False, chat=False)

    @cached_property
    def _stops(self) -> frozenset[int]:
        return self._wording.stops(self._model.generation_config, endings="?\n")
