"""REToP's auxiliary model: a classifier of (context, question, prediction).

A prediction's logit is the start logit of its first token plus the end logit of its
last, so the model can begin from a reader's weights. What it reads is set in training:
each prediction in brackets, in a pass of its own; or the plain passage, once for all.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from postabs.data.shipped import fitted_folder
from postabs.io.progress import progress
from postabs.io.storage import read_manifest
from postabs.models.encoder import Encoder
from postabs.models.windows import Window, Windower

ALL = "all"  # as a margin: as much of the passage as a window holds
ONCE = "once"  # as a margin: the reader's own windows, with no brackets


class Place(NamedTuple):
    """A row's number among the spans, and its first and last token in a window."""

    row: int
    first: int
    last: int


View = tuple[Window, list[Place]]  # one input, and the spans that it judges


def views(
    questions: pd.DataFrame, spans: pd.DataFrame, windower: Windower, margin: int | str
) -> Iterator[View]:
    """The inputs that judge `spans`.

    Args:
        questions: A table with `id`, `question` and `context`.
        spans: A table with `id`, and `start` and `end` in characters.
        windower: The auxiliary model's.
        margin: The passage tokens on each side of a span, or `ALL`, or `ONCE`.
    """
    question_of = dict(zip(questions["id"], questions["question"], strict=True))
    context_of = dict(zip(questions["id"], questions["context"], strict=True))
    head_of = lru_cache(maxsize=1)(windower.head)
    ids = spans["id"].tolist()
    edges = spans[["start", "end"]].to_numpy().tolist()
    for question_id, rows in groupby(range(len(ids)), key=ids.__getitem__):
        question = question_of[question_id]
        passage = windower.passage(context_of[question_id])
        if margin == ONCE:
            places = [Place(row, *passage.token_span(*edges[row])) for row in rows]
            yield from _shared_views(windower.windows(question, passage), places)
            continue
        tokens = None if margin == ALL else int(margin)
        for row in rows:
            start, end = edges[row]
            head = head_of(question)
            window, first, last = windower.marked(head, passage, start, end, tokens)
            yield window, [Place(row, first, last)]


def _shared_views(windows: list[Window], places: list[Place]) -> Iterator[View]:
    """Give each span the window in whose middle it lies. The rest are not read."""
    opens = np.array([window.first for window in windows])  # (windows,)
    closes = opens + [window.size - 1 for window in windows]  # (windows,)
    by_window: dict[int, list[Place]] = {}
    for row, first, last in places:
        room = np.minimum(first - opens, closes - last)  # on the tighter side
        number = int(room.argmax())
        shift = windows[number].offset - opens[number]  # from passage to window
        inside = np.clip([first, last], opens[number], closes[number]) + shift
        by_window.setdefault(number, []).append(Place(row, *inside.tolist()))
    for number, own in by_window.items():
        yield windows[number], own


class Auxiliary:
    """A trained auxiliary model: a shipped one, or a folder from `train_retop`."""

    def __init__(
        self, name: str | Path, precision: str = "fp32", device: str | None = None
    ) -> None:
        manifest = read_manifest(fitted_folder(name), "retop")
        self.margin = manifest["margin"]
        self.encoder = Encoder(name, precision, device)

    @property
    def reads_once(self) -> bool:
        """Whether one pass judges all the candidates in a window."""
        return self.margin == ONCE

    def score(self, questions: pd.DataFrame, spans: pd.DataFrame) -> pd.DataFrame:
        """Judge each span.

        Args:
            questions: A table with `id`, `question` and `context`.
            spans: A table with `id`, and `start` and `end` in characters.

        Returns:
            With the index of `spans`: `auxiliary`, the probability that the span is
            right, and its share of the `work`, in billions of multiply-adds.
        """
        inputs = views(questions, spans, self.encoder.windower, self.margin)
        results = self.encoder.run((places, [window]) for window, places in inputs)

        def judged() -> Iterator[tuple[int, float, float]]:
            for places, windows, logits in results:
                start_logits, end_logits = logits[0]  # each (tokens,)
                work = self.encoder.work(windows) / len(places)
                for row, first, last in places:
                    yield row, float(start_logits[first] + end_logits[last]), work

        rows = sorted(progress(judged(), len(spans), "REToP", "candidate"))
        table = pd.DataFrame(rows, spans.index, ["row", "logit", "work"], float)
        return table.assign(auxiliary=expit(table["logit"]))[["auxiliary", "work"]]
