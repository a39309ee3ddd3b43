"""REToP's auxiliary model: a classifier of (context, question, prediction).

It reads the question and a window around the prediction, which stands in brackets.
Its logit is the start logit of the prediction's first token plus the end logit of its
last, so it can begin from a reader's weights.
"""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import pandas as pd
from scipy.special import expit

from postabs.data.shipped import fitted_folder
from postabs.io.progress import progress
from postabs.io.storage import read_manifest
from postabs.models.encoder import Encoder
from postabs.models.windows import Window, Windower


def marked_windows(
    questions: pd.DataFrame, spans: pd.DataFrame, windower: Windower, margin: int
) -> Iterator[tuple[Window, int, int]]:
    """For each row of `spans`, the model's input and where the span's ends are."""
    question_of = dict(zip(questions["id"], questions["question"], strict=True))
    context_of = dict(zip(questions["id"], questions["context"], strict=True))
    head_of = lru_cache(maxsize=1)(windower.head)  # a question's spans come together
    rows = zip(spans["id"].tolist(), spans["start"], spans["end"], strict=True)
    for question_id, start, end in rows:
        head = head_of(question_of[question_id])
        passage = windower.passage(context_of[question_id])
        yield windower.marked(head, passage, start, end, margin)


class Auxiliary:
    """A trained auxiliary model: `mini-retop`, or a folder from `train_retop`."""

    def __init__(
        self, name: str | Path, precision: str = "fp32", device: str | None = None
    ) -> None:
        manifest = read_manifest(fitted_folder(name), "retop")
        self.margin = manifest["margin"]
        self.encoder = Encoder(name, precision, device)

    def score(self, questions: pd.DataFrame, spans: pd.DataFrame) -> pd.DataFrame:
        """Judge each span.

        Args:
            questions: A table with `id`, `question` and `context`.
            spans: A table with `id`, and `start` and `end` in characters.

        Returns:
            With the index of `spans`: `auxiliary`, the probability that the span is
            right, and `work`, in billions of multiply-adds.
        """
        marked = marked_windows(questions, spans, self.encoder.windower, self.margin)
        jobs = (((first, last), [window]) for window, first, last in marked)
        results = progress(self.encoder.run(jobs), len(spans), "REToP", "candidate")
        rows = []
        for (first, last), windows, logits in results:
            start_logits, end_logits = logits[0]  # each (tokens,)
            logit = float(start_logits[first] + end_logits[last])
            rows.append((expit(logit), self.encoder.work(windows)))
        columns = ["auxiliary", "work"]
        return pd.DataFrame(rows, index=spans.index, columns=columns, dtype=float)
