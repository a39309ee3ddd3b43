"""Noticing a model that is tested on the very questions that trained it."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd

from postabs.data.questions import checksum
from postabs.data.shipped import model_folder
from postabs.io.storage import MANIFEST, read_manifest
from postabs.methods.base import Method
from postabs.methods.learned.base import Learned
from postabs.methods.learned.uses import Borrower
from postabs.models.base_reader import BaseReader


def trained_on(
    questions: pd.DataFrame, reader: BaseReader, methods: Mapping[str, Method]
) -> list[str]:
    """The stages that learned from exactly these questions. An overlap goes unseen."""
    taught_by = {"the reader": {_data_of_folder(reader.name)}}
    for label, method in methods.items():
        taught_by[label] = set(_data_of_method(method))
    if not any(map(any, taught_by.values())):
        return []  # a checksum of a large log takes seconds
    data = checksum(questions)
    return [name for name in taught_by if data in taught_by[name]]


def _data_of_method(method: Method) -> Iterator[str | None]:
    if isinstance(method, Learned):
        yield method.fitted.data
    else:
        yield _data_of_folder(getattr(method, "model", None))
    if isinstance(method, Borrower):
        for other in method.others.values():
            yield from _data_of_method(other)


def _data_of_folder(name: object) -> str | None:
    """The checksum of the questions that postabs trained this model on, if it did."""
    folder = model_folder(str(name)) if isinstance(name, str | Path) else None
    if folder is None or not (folder / MANIFEST).is_file():
        return None
    return read_manifest(folder).get("data")
