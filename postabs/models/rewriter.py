"""Rewriting questions with a sequence-to-sequence model, with a cache on disk."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from functools import cached_property
from typing import Any

import numpy as np
import torch
import transformers
from huggingface_hub import cached_assets_path

from postabs.errors import InputError
from postabs.io.progress import progress
from postabs.io.storage import fingerprint
from postabs.models.checkpoints import Checkpoint, loading
from postabs.models.hardware import explaining_memory, for_inference, multiply_adds

# Asked to paraphrase, Flan-T5 answers the question or invents another. Translating there and back works.
_ROUND_TRIP = ("Translate English to French: ", "Translate French to English: ")
_MAX_TOKENS, _SAVE_EVERY = 96, 256
_ROWS, _ACCELERATOR_ROWS = {"cpu": 120}, 640  # texts times beams in a batch


class Rewriter:
    """Beam search gives the rewrites, so they are the same every time."""

    def __init__(self, name: str, precision: str, device: torch.device) -> None:
        self.checkpoint, self.precision, self.device = (
            Checkpoint(name),
            precision,
            device,
        )
        self.prompts = _ROUND_TRIP if "flan-t5" in name.lower() else ("",)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        model, missing = self.checkpoint.load(transformers.AutoModelForSeq2SeqLM)
        if missing:
            raise InputError(
                f"{self.checkpoint.name}: is not a trained sequence-to-sequence model"
            )
        return self.checkpoint.tokenizer(), for_inference(
            model, self.precision, self.device
        )

    @torch.inference_mode()
    def _generate(self, texts: list[str], beams: int) -> tuple[list[str], list[float]]:
        """`beams` outputs for each text, and the work that each text took."""
        tokenizer, model = self._loaded
        inputs = tokenizer(
            texts,
            padding=True,
            truncation=True,
            max_length=_MAX_TOKENS,
            return_tensors="pt",
        )
        with loading(self.checkpoint.name), explaining_memory():
            output = model.generate(
                inputs.input_ids.to(self.device),
                attention_mask=inputs.attention_mask.to(self.device),
                do_sample=False,
                num_beams=beams,
                num_return_sequences=beams,
                max_new_tokens=inputs.input_ids.shape[1] * 3 // 2 + 4,
                **({"early_stopping": True} if beams > 1 else {}),
            )
        encoder = multiply_adds(model.get_encoder())
        written = (
            (output != tokenizer.pad_token_id).reshape(len(texts), -1).sum(dim=1).cpu()
        )
        work = (
            encoder * inputs.attention_mask.sum(dim=1)
            + (multiply_adds(model) - encoder) * written
        )
        return tokenizer.batch_decode(output, skip_special_tokens=True), work.tolist()

    def _generate_all(
        self, texts: list[str], beams: int
    ) -> list[tuple[list[str], float]]:
        """A batch takes as many steps as its longest output, so texts of one length go together."""
        order = np.argsort(
            [len(ids) for ids in self._loaded[0](texts).input_ids], kind="stable"
        )
        size = max(_ROWS.get(self.device.type, _ACCELERATOR_ROWS) // beams, 1)
        found: dict[int, tuple[list[str], float]] = {}
        for batch in (order[at : at + size] for at in range(0, len(order), size)):
            written, work = self._generate([texts[i] for i in batch], beams)
            found |= {
                i: (written[n * beams : (n + 1) * beams], work[n])
                for n, i in enumerate(batch)
            }
        return [found[i] for i in range(len(texts))]

    def _rewrite_batch(
        self, questions: list[str], n: int
    ) -> list[tuple[list[str], float]]:
        rewrites = [([question], 0.0) for question in questions]
        for step, prompt in enumerate(self.prompts, 1):
            beams = n if step == len(self.prompts) else 1
            new = self._generate_all(
                [prompt + texts[0] for texts, _ in rewrites], beams
            )
            rewrites = [
                (texts, work + spent)
                for (texts, work), (_, spent) in zip(new, rewrites, strict=True)
            ]
        return rewrites

    def rewrite(
        self, questions: Sequence[str], n: int
    ) -> dict[str, tuple[list[str], float]]:
        """For each question, `n` raw rewrites and the work that they took."""
        setup = (self.checkpoint.revision, self.precision, self.prompts, n)
        keys = {question: fingerprint(setup, question) for question in questions}
        path = (
            cached_assets_path("postabs", subfolder="paraphrases") / "rewrites.sqlite"
        )
        with closing(sqlite3.connect(path, timeout=60)) as cache:
            cache.execute(
                "CREATE TABLE IF NOT EXISTS rewrites (key TEXT PRIMARY KEY, value TEXT)"
            )

            def cached(question: str) -> Any:
                row = cache.execute(
                    "SELECT value FROM rewrites WHERE key = ?", [keys[question]]
                ).fetchone()
                return row and json.loads(row[0])

            new = sorted(
                (question for question in keys if not cached(question)), key=len
            )
            batches = [
                new[at : at + _SAVE_EVERY] for at in range(0, len(new), _SAVE_EVERY)
            ]
            for batch in progress(batches, len(batches), "Paraphrasing", "batch"):
                rows = zip(
                    map(keys.get, batch),
                    map(json.dumps, self._rewrite_batch(batch, n)),
                    strict=True,
                )
                with cache:
                    cache.executemany(
                        "INSERT OR REPLACE INTO rewrites VALUES (?, ?)", rows
                    )
            return {question: cached(question) for question in keys}
