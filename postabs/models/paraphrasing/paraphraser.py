"""Paraphrases of questions: rewrites that are neither copies nor other questions."""

import re
from collections.abc import Callable, Sequence

import pandas as pd
import torch
import transformers

from postabs.data.shipped import SIMILARITY_MODEL
from postabs.data.text import NORMALISERS
from postabs.errors import InputError
from postabs.models.checkpoints import Checkpoint
from postabs.models.generative.local import config_of, is_generative
from postabs.models.hardware import best_device, for_inference
from postabs.models.paraphrasing.cache import Rewrites
from postabs.models.paraphrasing.causal import CausalRewriter
from postabs.models.paraphrasing.seq2seq import Seq2SeqRewriter
from postabs.models.paraphrasing.served import ServedRewriter
from postabs.models.reader_kinds import is_server

# Which paraphrases are kept sets an ensemble's scores, and saved systems rely on those.
_normalise = NORMALISERS["strict-1"]
_NEGATION = re.compile(r"\b(not|no|never|none|without|cannot)\b|n't\b")
# "Whom" and "whose" count as "who", and "how many" as "how much".
_ASKS_FOR = re.compile(r"\b(who|when|where|why|how m)(?:m|se|any|uch)?\b")


def keeps_meaning(question: str, rewrite: str) -> bool:
    """Whether the two agree in what embeddings overlook.

    That is their numbers, any negation, and the kind of thing that is asked for.
    """
    return _facts(question) == _facts(rewrite)


def _facts(text: str) -> tuple[list[str], bool, set[str]]:
    text = _normalise(text)
    numbers = sorted(re.findall(r"\d+", text))
    is_negated = bool(_NEGATION.search(text))
    asks_for = set(_ASKS_FOR.findall(text))
    return numbers, is_negated, asks_for


Rewriter = CausalRewriter | Seq2SeqRewriter | ServedRewriter


def _rewriter(name: str, precision: str, device: torch.device) -> Rewriter:
    if is_server(name):
        return ServedRewriter(name)
    checkpoint = Checkpoint(name)
    config = None if checkpoint.manifest else config_of(checkpoint)
    if config and config.is_encoder_decoder:
        return Seq2SeqRewriter(checkpoint, precision, device)
    if config and is_generative(config):
        return CausalRewriter(checkpoint, precision, device)
    raise InputError(f"{name}: does not write text, so it cannot paraphrase")


class Paraphraser:
    """Writes rewrites of questions, and keeps those that mean the same.

    Args:
        model: A causal or sequence-to-sequence checkpoint, `openai:MODEL`, or a
            function from a question to its rewrites.
        precision: "fp32" or "bf16", for the checkpoint.
        device: A torch device. By default, the best that the machine has.
    """

    def __init__(
        self,
        model: str | Callable[[str], Sequence[str]],
        precision: str = "fp32",
        device: str | None = None,
    ) -> None:
        self.device = torch.device(device) if device else best_device()
        self.source: Rewriter | Callable[[str], Sequence[str]]
        if callable(model):
            self.source = model
        else:
            self.source = _rewriter(model, precision, self.device)
        similarity = Checkpoint(SIMILARITY_MODEL)
        self._tokenizer = similarity.tokenizer()
        embedder, _ = similarity.load(transformers.AutoModel)
        self._embedder = for_inference(embedder, "fp32", self.device)

    def table(
        self, questions: pd.DataFrame, n: int, min_similarity: float
    ) -> pd.DataFrame:
        """Each question, followed by up to `n` paraphrases of it.

        Returns:
            The columns `id`, `paraphrase`, `similarity` (a cosine with the question),
            `work`, and for a server `cost`. The question's own row carries the price
            of writing them all.
        """
        texts = questions["question"].tolist()
        rewrites = self._rewrite(texts, n)
        rows = []
        for question_id, question in zip(questions["id"], texts, strict=True):
            written, work, cost = rewrites[question]
            rows.append((question_id, question, 1.0, work, cost))
            kept = self._keep(question, written, min_similarity)
            for text, similarity in kept[:n]:
                rows.append((question_id, text, similarity, 0.0, None))
        columns = ["id", "paraphrase", "similarity", "work", "cost"]
        table = pd.DataFrame(rows, columns=columns).astype({"cost": float})
        return table if table["cost"].notna().any() else table.drop(columns="cost")

    def _rewrite(self, texts: list[str], n: int) -> dict[str, Rewrites]:
        if isinstance(self.source, Rewriter):
            return self.source.rewrite(texts, n)
        return {text: Rewrites(list(self.source(text))) for text in set(texts)}

    def _keep(
        self, question: str, written: list[str], min_similarity: float
    ) -> list[tuple[str, float]]:
        """The distinct rewrites that mean the same, each with its similarity."""
        seen = {_normalise(question)}
        distinct = []
        for text in written:
            normalised = _normalise(text)
            is_new = text.strip() and normalised not in seen
            if is_new and keeps_meaning(question, text):
                seen.add(normalised)
                distinct.append(text.strip())
        if not distinct:
            return []
        scored = zip(distinct, self._similarities(question, distinct), strict=True)
        return [(text, cosine) for text, cosine in scored if cosine >= min_similarity]

    @torch.inference_mode()
    def _similarities(self, question: str, rewrites: list[str]) -> list[float]:
        """The cosine of each rewrite's embedding with the question's."""
        inputs = self._tokenizer(
            [question, *rewrites],
            padding=True,
            truncation=True,
            max_length=128,
            return_tensors="pt",
        ).to(self.device)
        states = self._embedder(**inputs).last_hidden_state  # (texts, tokens, width)
        is_real = inputs.attention_mask[..., None]  # (texts, tokens, 1)
        embeddings = (states * is_real).sum(dim=1)  # (texts, width)
        cosines = torch.cosine_similarity(embeddings, embeddings[:1])  # (texts,)
        return cosines[1:].tolist()
