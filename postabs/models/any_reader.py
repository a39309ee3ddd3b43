"""A reader is a name, a `Reader`, or anything else with `read(questions)`."""

from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from postabs.data.questions import without_labels
from postabs.data.text import NULL_KEY, answer_key
from postabs.errors import InputError


class AnyReader(Protocol):
    """What a method may ask of its reader. Naming it loads no torch."""

    name: str
    revision: Any
    precision: str
    device: str | None

    @property
    def settings(self) -> dict[str, Any]: ...

    def uses_no_answer(self, questions: pd.DataFrame) -> bool: ...

    def read(
        self, questions: pd.DataFrame, *, no_answer: bool | None = None
    ) -> pd.DataFrame: ...


class OwnReader:
    """Completes the candidates of a user's reader, which need only `id`, `text` and `probability`."""

    precision, device, revision = "fp32", None, None

    def __init__(self, reader: Any) -> None:
        self.reader, self.name = (
            reader,
            str(getattr(reader, "name", type(reader).__name__)),
        )
        self.settings = {"name": self.name}

    def uses_no_answer(self, questions: pd.DataFrame) -> bool:
        return False  # unknown until it has read; its empty answers say so

    def read(
        self, questions: pd.DataFrame, no_answer: bool | None = None
    ) -> pd.DataFrame:
        table = self.reader.read(without_labels(questions)).reset_index(drop=True)
        if missing := {"id", "text", "probability"} - set(table):
            raise InputError(f"{self.name}: read returned no '{missing.pop()}' column")
        asked = questions.set_index("id").loc[table["id"]]
        start = np.array(list(map(str.find, asked["context"], table["text"])), int)
        logprob = np.log(table["probability"].clip(1e-30))
        keys = np.array(list(map(answer_key, table["text"], asked["normaliser"])), int)
        defaults = {
            "rank": table.groupby("id")["probability"]
            .rank("first", ascending=False, na_option="top")
            .astype(int),
            "start": start,
            "end": table.get("start", start) + table["text"].str.len(),
            "answer_key": keys,
            "score": logprob,
            "start_logprob": logprob,
            "end_logprob": logprob,
            "null_score": np.nan,
            "work": 0.0,
            "no_answer": NULL_KEY in keys,
        }
        table = table.assign(
            **{name: value for name, value in defaults.items() if name not in table}
        )
        return table.iloc[
            np.lexsort([table["rank"], pd.factorize(table["id"])[0]])
        ].reset_index(drop=True)


def as_reader(reader: Any) -> Any:
    if isinstance(reader, str | Path):
        from postabs.models.reader import Reader

        return Reader(reader)
    if not hasattr(reader, "read"):
        raise InputError(
            f"a reader is a name or an object with `read`, not a {type(reader).__name__}"
        )
    return reader if hasattr(reader, "uses_no_answer") else OwnReader(reader)
