"""The reader: any extractive checkpoint, from questions to ranked candidate spans."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from postabs.data.passages import passage_spans, with_sources
from postabs.data.shipped import STRONG_READER
from postabs.data.text import answer_key
from postabs.errors import InputError, argument
from postabs.io.progress import progress
from postabs.models.base_reader import BaseReader
from postabs.models.candidates import is_blank
from postabs.models.decode import POOL, Span, decode
from postabs.models.encoder import Encoder
from postabs.models.relevance import by_relevance
from postabs.models.windows import Passage, Window, Windower

_COLUMNS = {
    "id": str,
    "rank": int,
    "text": str,
    "answer_key": int,
    **Span.__annotations__,
    "work": float,
    "no_answer": bool,
}
BEST_WINDOWS = 5


class _Job(NamedTuple):
    """A question's row, its passage, and the windows that were passed over."""

    row: int
    passage: Passage
    unread: list[Window]


class Reader(BaseReader):
    """Finds answers in passages of any length. Its weights load on first use.

    Args:
        name: "mini", a Hub id (`id@revision` pins it), or a folder.
        precision: "fp32", "bf16", or "int8", which is faster on any CPU.
        device: Such as "cpu" or "cuda:1"; by default the best that there is.
        max_length: The tokens in a window.
        overlap: The passage tokens that neighbouring windows share.
        max_question: The tokens that are kept of a question.
        max_answer: The longest span, in tokens.
        no_answer: Whether "the passage has none" is a candidate. By default it is for a
            reader known to be trained on unanswerable questions, unless every label has
            an answer.
        tau: What is added to the score of "no answer", in logits.
        windows: How many of a long passage's windows are read, or "all". They are
            those that share most with the question. All are read before "no answer" is
            given, and for a question that shares no word with its passage.

    Example:
        >>> candidates = postabs.Reader("mini").read(postabs.load("sample"))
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
        windows: int | str = BEST_WINDOWS,
    ) -> None:
        if windows != "all" and not (isinstance(windows, Integral) and windows >= 1):
            raise InputError(
                f"{argument('windows')} must be 1 or more, or all, not {windows!r}"
            )
        if not 1 <= max_answer <= max_length:
            raise InputError(
                f"{argument('max_answer')} must be from 1 to {max_length} tokens, "
                f"not {max_answer}"
            )
        self._windows = {
            "max_length": max_length,
            "overlap": overlap,
            "max_question": max_question,
        }
        self.encoder = Encoder(name, precision, device, **self._windows)
        checkpoint = self.encoder.checkpoint
        kind = checkpoint.manifest.get("kind", "reader")
        if kind != "reader":
            raise InputError(f"{name}: holds a {kind}, not a reader")
        self.name = checkpoint.name
        self.revision = checkpoint.revision
        self.setup = checkpoint.setup
        self.precision = precision
        self.device = device
        self.max_answer = max_answer
        self.no_answer = no_answer
        self.tau = tau
        self.windows = windows

    def __repr__(self) -> str:
        return f"Reader({self.name!r}, precision={self.precision!r})"

    @property
    def settings(self) -> dict[str, Any]:
        """All that the scores depend on: `Reader(**settings)` gives the same ones."""
        return {
            "name": self.encoder.checkpoint.pinned,
            "precision": self.precision,
            **self._windows,
            "max_answer": self.max_answer,
            "no_answer": self.no_answer,
            "tau": self.tau,
            "windows": self.windows,
        }

    def fits(self, answer: str) -> bool:
        """Whether this reader could give an answer so long.

        Args:
            answer: A gold answer, for example.

        Returns:
            True if it has at most `max_answer` tokens.
        """
        tokens = self.encoder.windower.encode(f" {answer}")
        return len(tokens) <= self.max_answer

    def uses_no_answer(self, questions: pd.DataFrame) -> bool:
        """Whether "the passage has none" will be a candidate.

        Args:
            questions: Those to be read. Their labels show whether it is needed.

        Returns:
            The `no_answer` setting if it was given, and otherwise its default.
        """
        if self.no_answer is not None:
            return self.no_answer
        labels = questions["answers"].dropna() if "answers" in questions else []
        unanswerable = sum(len(answers) == 0 for answers in labels)
        if self.encoder.checkpoint.knows_unanswerable:
            return unanswerable > 0 or len(labels) == 0
        if unanswerable:
            warnings.warn(
                f"{unanswerable} questions have no answer, but {self.name} is not "
                f"known to be trained to say so and will get them wrong. "
                f"{STRONG_READER} is; if yours is too, set {argument('no_answer')}.",
                stacklevel=3,
            )
        return False

    def read(
        self, questions: pd.DataFrame, top: int = 10, no_answer: bool | None = None
    ) -> pd.DataFrame:
        """Find each question's best answers in its passage.

        Args:
            questions: The table that `load` returns. Labels are not needed.
            top: The most candidates for a question, up to 20. The probabilities do not
                depend on it.
            no_answer: Overrides the setting of that name.

        Returns:
            The `candidates` table, best first. A blank passage has no rows.

            - `id`, `rank` (from 1), `text`; the empty text is "no answer".
            - `start`, `end`: characters, so that `context[start:end] == text`.
            - `answer_key`: equal for answers with the same normalised text.
            - `probability`: from 0 to 1, a softmax over the 20 best spans.
            - `score`, `null_score`: of the span and of "no answer", in logits.
            - `start_logprob`, `end_logprob`: of its first and last token.
            - `work`: what the question cost, in billions of multiply-adds.
            - `no_answer`: whether "no answer" competed.
            - `source`, if any question has several passages: the number, from 1, of
              the one that holds the answer. The softmax is over all of them.
        """
        if not 1 <= top <= POOL:
            raise InputError(f"top must be from 1 to {POOL}, not {top}")
        if no_answer is None:
            no_answer = self.uses_no_answer(questions)
        tau = self.tau if no_answer else None
        ids = questions["id"].tolist()
        contexts = questions["context"].tolist()
        normalisers = questions["normaliser"].tolist()

        found: list[list[tuple]] = [[] for _ in ids]
        outputs = self.encoder.run(self._jobs(questions))
        for job, windows, logits in progress(outputs, len(ids), "Reading"):
            row = job.row
            spans, work = self._spans(job, list(windows), logits, tau)
            for rank, span in enumerate(spans[:top], 1):
                text = contexts[row][span.start : span.end]
                key = answer_key(text, normalisers[row])
                found[row].append((ids[row], rank, text, key, *span, work, no_answer))

        rows = [candidate for own in found for candidate in own]
        table = pd.DataFrame(rows, columns=list(_COLUMNS))
        return with_sources(table if rows else table.astype(_COLUMNS), questions)

    def _spans(
        self,
        job: _Job,
        windows: list[Window],
        logits: list[np.ndarray],
        tau: float | None,
    ) -> tuple[list[Span], float]:
        """A question's best spans, and what they cost."""
        spans = decode(job.passage, windows, logits, self.max_answer, tau)
        if not job.unread:
            return spans, self.encoder.work(windows)
        if spans and spans[0].end > 0:
            # No method may choose "no answer" either, while windows are unread.
            return [span for span in spans if span.end > 0], self.encoder.work(windows)
        _, _, further = next(self.encoder.run([(job, job.unread)]))
        whole = job._replace(unread=[])
        return self._spans(whole, windows + job.unread, logits + further, tau)

    def _jobs(self, questions: pd.DataFrame) -> Iterator[tuple[_Job, list[Window]]]:
        """Each question's best windows, by passage, so that each is tokenised once."""
        windower = self.encoder.windower
        texts = questions["question"].tolist()
        contexts = questions["context"].tolist()
        for row in questions["passage_id"].to_numpy().argsort(kind="stable"):
            parts, windows = _windows(windower, texts[row], contexts[row])
            if not parts:
                continue
            passage = _end_to_end(parts)
            count = len(windows) if self.windows == "all" else int(self.windows)
            best, others = by_relevance(
                texts[row], contexts[row], passage, windows, count
            )
            yield _Job(row, passage, others), best


def _windows(
    windower: Windower, question: str, context: str
) -> tuple[list[Passage], list[Window]]:
    """Each passage's tokens, and windows that never reach from one into the next.

    Characters and tokens are counted from the start of the whole context.
    """
    parts = []
    windows = []
    tokens = 0
    for start, end in passage_spans(context):
        text = context[start:end]
        # A missing passage is a slip in the file, not proof of "no answer".
        if is_blank(text):
            continue
        part = windower.passage(text)
        for window in windower.windows(question, part):
            windows.append(window._replace(first=window.first + tokens))
        if start:
            part = replace(part, starts=part.starts + start, ends=part.ends + start)
        parts.append(part)
        tokens += len(part.ids)
    return parts, windows


def _end_to_end(parts: list[Passage]) -> Passage:
    """Several passages as one, so that one softmax ranks the spans of them all."""
    if len(parts) == 1:
        return parts[0]
    arrays = {}
    for name in vars(parts[0]):
        arrays[name] = np.concatenate([getattr(part, name) for part in parts])
    return Passage(**arrays)
