"""REToP's auxiliary model: a classifier of (context, question, prediction).

It reads the question and a window around the prediction, which stands in brackets. Its logit is the start
logit of the prediction's first token plus the end logit of its last, so it can begin from a reader's weights.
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
    """For each row of `spans`, the model's input and the positions of the span's ends in it."""
    texts = dict(
        zip(
            questions["id"],
            zip(questions["question"], questions["context"], strict=True),
            strict=True,
        )
    )
    head = lru_cache(maxsize=1)(windower.head)
    for question_id, start, end in zip(
        spans["id"].tolist(), spans["start"], spans["end"], strict=True
    ):
        question, context = texts[question_id]
        yield windower.marked(
            head(question), windower.passage(context), start, end, margin
        )


class Auxiliary:
    def __init__(
        self, name: str | Path, precision: str = "fp32", device: str | None = None
    ) -> None:
        self.margin = read_manifest(fitted_folder(name), "retop")["margin"]
        self.encoder = Encoder(name, precision, device)

    def score(self, questions: pd.DataFrame, spans: pd.DataFrame) -> pd.DataFrame:
        """The probability that each span is right, and the work that it took."""
        marked = marked_windows(questions, spans, self.encoder.windower, self.margin)
        results = self.encoder.run(
            ((first, last), [window]) for window, first, last in marked
        )
        rows = [
            (
                expit(float(logits[0, first] + logits[1, last])),
                self.encoder.work(windows),
            )
            for (first, last), windows, (logits,) in progress(
                results, len(spans), "REToP", "candidate"
            )
        ]
        return pd.DataFrame(
            rows, index=spans.index, columns=["auxiliary", "work"], dtype=float
        )
