"""The reader: any extractive checkpoint, from questions to ranked candidate spans."""

import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from postabs.data.shipped import STRONG_READER
from postabs.data.text import answer_key
from postabs.errors import InputError
from postabs.io.progress import progress
from postabs.models.decode import POOL, Span, decode
from postabs.models.encoder import Encoder

_COLUMNS = {
    "id": str,
    "rank": int,
    "text": str,
    "answer_key": int,
    **Span.__annotations__,
}
_COLUMNS |= {"work": float, "no_answer": bool}


class Reader:
    """Finds answers in passages of any length.

    name: "mini", a Hub id (`id@revision` pins it), or a folder.
    max_length, overlap, max_question: tokens in a window, shared by neighbours, and kept of a question.
    max_answer: the longest span, in tokens.
    no_answer: whether "the passage has none" is a candidate, with the null score plus `tau`. By default it is
        for a reader known to be trained on unanswerable questions, unless every label has an answer.
    """

    def __init__(
        self,
        name: str | Path = "mini",
        *,
        precision: str = "fp32",
        device: str | None = None,
        max_length: int = 384,
        overlap: int = 128,
        max_question: int = 64,
        max_answer: int = 30,
        no_answer: bool | None = None,
        tau: float = 0.0,
    ) -> None:
        if not 1 <= max_answer <= max_length:
            raise InputError(
                f"the span limit must be from 1 to {max_length} tokens, not {max_answer}"
            )
        self._windows = {
            "max_length": max_length,
            "overlap": overlap,
            "max_question": max_question,
        }
        self.encoder = Encoder(name, precision, device, **self._windows)
        self.name, self.revision = (
            self.encoder.checkpoint.name,
            self.encoder.checkpoint.revision,
        )
        if self.encoder.checkpoint.manifest.get("kind", "reader") != "reader":
            raise InputError(
                f"{name}: holds a {self.encoder.checkpoint.manifest['kind']}, not a reader"
            )
        self.precision, self.device, self.max_answer = precision, device, max_answer
        self.no_answer, self.tau = no_answer, tau

    def __repr__(self) -> str:
        return f"Reader({self.name!r}, precision={self.precision!r})"

    @property
    def settings(self) -> dict[str, Any]:
        """Everything that the scores depend on: `Reader(**settings)` gives the same ones."""
        decoding = {
            "max_answer": self.max_answer,
            "no_answer": self.no_answer,
            "tau": self.tau,
        }
        return (
            {"name": self.encoder.checkpoint.pinned, "precision": self.precision}
            | self._windows
            | decoding
        )

    def fits(self, answer: str) -> bool:
        """Whether a span can be this long."""
        return len(self.encoder.windower.encode(f" {answer}")) <= self.max_answer

    def uses_no_answer(self, questions: pd.DataFrame) -> bool:
        if self.no_answer is not None:
            return self.no_answer
        labels = questions["answers"].dropna() if "answers" in questions else []
        unanswerable = sum(len(answers) == 0 for answers in labels)
        if self.encoder.checkpoint.knows_unanswerable:
            return unanswerable > 0 or len(labels) == 0
        if unanswerable:
            warnings.warn(
                f"{unanswerable} questions have no answer, but {self.name} is not known to be trained to say "
                f"so and will get them wrong. {STRONG_READER} is; if yours is too, turn no_answer on.",
                stacklevel=3,
            )
        return False

    def read(
        self, questions: pd.DataFrame, top: int = 10, no_answer: bool | None = None
    ) -> pd.DataFrame:
        """The `candidates` table: up to `top` rows a question, best first."""
        if not 1 <= top <= POOL:
            raise InputError(f"top must be from 1 to {POOL}, not {top}")
        no_answer = self.uses_no_answer(questions) if no_answer is None else no_answer
        ids, texts, contexts, normalisers = (
            questions[name].tolist()
            for name in ("id", "question", "context", "normaliser")
        )
        windower = self.encoder.windower
        by_passage = questions["passage_id"].to_numpy().argsort(kind="stable")
        passages = ((i, windower.passage(contexts[i])) for i in by_passage)
        jobs = (
            ((i, passage), windower.windows(texts[i], passage))
            for i, passage in passages
        )

        found: list[list[tuple]] = [[] for _ in ids]
        for (i, passage), windows, logits in progress(
            self.encoder.run(jobs), len(ids), "Reading"
        ):
            spans = decode(
                passage,
                windows,
                logits,
                self.max_answer,
                self.tau if no_answer else None,
            )
            shared = self.encoder.work(windows), no_answer
            for rank, span in enumerate(spans[:top], 1):
                text = contexts[i][span.start : span.end]
                found[i].append(
                    (
                        ids[i],
                        rank,
                        text,
                        answer_key(text, normalisers[i]),
                        *span,
                        *shared,
                    )
                )
        rows = [row for own in found for row in own]
        table = pd.DataFrame(rows, columns=list(_COLUMNS))
        return table if rows else table.astype(_COLUMNS)
