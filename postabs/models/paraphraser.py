"""Paraphrases of questions: rewrites that are neither copies nor different questions."""

import re
from collections.abc import Callable, Sequence

import pandas as pd
import torch
import transformers

from postabs.data.shipped import SIMILARITY_MODEL
from postabs.data.text import normalise_strict
from postabs.models.checkpoints import Checkpoint
from postabs.models.hardware import best_device, for_inference
from postabs.models.rewriter import Rewriter

_NEGATION = re.compile(r"\b(not|no|never|none|without|cannot)\b|n't\b")
_ASKS_FOR = re.compile(r"\b(who|when|where|why|how m)(?:m|se|any|uch)?\b")


def keeps_meaning(question: str, rewrite: str) -> bool:
    """Checks for what embeddings overlook: numbers, negation, and the kind of thing that is asked for."""

    def facts(text: str) -> tuple:
        text = normalise_strict(text)
        return (
            sorted(re.findall(r"\d+", text)),
            bool(_NEGATION.search(text)),
            set(_ASKS_FOR.findall(text)),
        )

    return facts(question) == facts(rewrite)


class Paraphraser:
    def __init__(
        self,
        model: str | Callable[[str], Sequence[str]],
        precision: str = "fp32",
        device: str | None = None,
    ) -> None:
        self.device = torch.device(device) if device else best_device()
        self.source = (
            model if callable(model) else Rewriter(model, precision, self.device)
        )
        similarity = Checkpoint(SIMILARITY_MODEL)
        self._tokenizer = similarity.tokenizer()
        self._embedder = for_inference(
            similarity.load(transformers.AutoModel)[0], "fp32", self.device
        )

    @torch.inference_mode()
    def _similarities(self, texts: list[str]) -> list[float]:
        """The cosine of each text's mean-pooled embedding with the first one's."""
        inputs = self._tokenizer(
            texts, padding=True, truncation=True, max_length=128, return_tensors="pt"
        ).to(self.device)
        pooled = (
            self._embedder(**inputs).last_hidden_state
            * inputs.attention_mask[..., None]
        ).sum(dim=1)
        return torch.cosine_similarity(pooled, pooled[:1]).tolist()

    def table(
        self, questions: pd.DataFrame, n: int, min_similarity: float
    ) -> pd.DataFrame:
        """Each question, then up to `n` paraphrases of it. The first row carries the work of writing them."""
        texts = questions["question"].tolist()
        if isinstance(self.source, Rewriter):
            rewrites = self.source.rewrite(texts, n)
        else:
            rewrites = {text: (list(self.source(text)), 0.0) for text in set(texts)}
        rows = []
        for question_id, question in zip(questions["id"], texts, strict=True):
            written, work = rewrites[question]
            distinct = {normalise_strict(question): question}
            for text in written:
                if text.strip() and keeps_meaning(question, text):
                    distinct.setdefault(normalise_strict(text), text.strip())
            versions = list(distinct.values())
            scored = (
                list(zip(versions, self._similarities(versions), strict=True))[1:]
                if versions[1:]
                else []
            )
            kept = [
                (question_id, text, similarity, 0.0)
                for text, similarity in scored
                if similarity >= min_similarity
            ]
            rows += [(question_id, question, 1.0, work), *kept[:n]]
        return pd.DataFrame(rows, columns=["id", "paraphrase", "similarity", "work"])
