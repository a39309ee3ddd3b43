"""Rewriting questions with a sequence-to-sequence model."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch

from postabs.models.checkpoints import loading
from postabs.models.hardware import explaining_memory, multiply_adds
from postabs.models.paraphrasing.cache import Rewrites, cached
from postabs.models.paraphrasing.local import LocalRewriter

# Asked to paraphrase, Flan-T5 answers the question or invents another. Translating
# there and back works.
_ROUND_TRIP = ("Translate English to French: ", "Translate French to English: ")
_MAX_TOKENS = 96
# A batch's size, in texts times beams.
_CPU_ROWS = 120
_ACCELERATOR_ROWS = 640


class Seq2SeqRewriter(LocalRewriter):
    """Rewrites by beam search, so that they are the same every time."""

    @property
    def prompts(self) -> tuple[str, ...]:
        """What goes before the text, in each round of writing."""
        return _ROUND_TRIP if "flan-t5" in self.checkpoint.name.lower() else ("",)

    def rewrite(self, questions: Sequence[str], n: int) -> dict[str, Rewrites]:
        """For each question, `n` unfiltered rewrites."""
        version = self.checkpoint.revision + (self.checkpoint.setup or "")
        settings = (version, self.precision, self.prompts, n)
        return cached(partial(self._follow_prompts, n=n), questions, settings)

    def _follow_prompts(self, questions: list[str], n: int) -> list[Rewrites]:
        """Give each prompt the best output of the one before. The last writes `n`."""
        latest = [Rewrites([question], 0.0) for question in questions]
        for step, prompt in enumerate(self.prompts, 1):
            beams = n if step == len(self.prompts) else 1
            inputs = [prompt + earlier.texts[0] for earlier in latest]
            for i, output in enumerate(self._generate_in_batches(inputs, beams)):
                latest[i] = Rewrites(output.texts, output.work + latest[i].work)
        return latest

    def _generate_in_batches(self, texts: list[str], beams: int) -> list[Rewrites]:
        # A batch takes as many steps as its longest output, so sort by length.
        lengths = [len(ids) for ids in self._tokenizer(texts).input_ids]
        order = np.argsort(lengths, kind="stable")
        rows = _CPU_ROWS if self.device.type == "cpu" else _ACCELERATOR_ROWS
        size = max(rows // beams, 1)
        found: dict[int, Rewrites] = {}
        for start in range(0, len(order), size):
            batch = order[start : start + size]
            written = self._generate([texts[i] for i in batch], beams)
            found.update(zip(batch, written, strict=True))
        return [found[i] for i in range(len(texts))]

    @torch.inference_mode()
    def _generate(self, texts: list[str], beams: int) -> list[Rewrites]:
        """`beams` outputs for each text of one batch."""
        tokenizer = self._tokenizer
        model = self._model
        inputs = tokenizer(
            texts,
            padding=True,
            truncation=True,
            max_length=_MAX_TOKENS,
            return_tensors="pt",
        )
        longest = inputs.input_ids.shape[1]
        beam_search = {"early_stopping": True} if beams > 1 else {}
        with loading(self.checkpoint.name), explaining_memory():
            output = model.generate(  # (texts * beams, tokens)
                inputs.input_ids.to(self.device),
                attention_mask=inputs.attention_mask.to(self.device),
                do_sample=False,
                num_beams=beams,
                num_return_sequences=beams,
                max_new_tokens=longest * 3 // 2 + 4,
                **beam_search,
            )
        written = tokenizer.batch_decode(output, skip_special_tokens=True)

        encoder_cost = multiply_adds(model.get_encoder())
        decoder_cost = multiply_adds(model) - encoder_cost
        tokens_in = inputs.attention_mask.sum(dim=1)  # (texts,)
        is_real = (output != tokenizer.pad_token_id).cpu()
        tokens_out = is_real.reshape(len(texts), -1).sum(dim=1)  # (texts,)
        costs = encoder_cost * tokens_in + decoder_cost * tokens_out

        found = []
        for i, work in enumerate(costs.tolist()):
            found.append(Rewrites(written[i * beams : (i + 1) * beams], work))
        return found

    @cached_property
    def _tokenizer(self) -> Any:
        return self.checkpoint.tokenizer()
