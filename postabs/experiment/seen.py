"""Noticing a stage that is tested on questions that trained it."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from postabs.data.shipped import model_folder
from postabs.data.training_set import overlaps
from postabs.io.storage import MANIFEST, read_manifest
from postabs.methods.base import Method
from postabs.methods.learned.base import Learned
from postabs.methods.learned.uses import Borrower
from postabs.models.base_reader import BaseReader


def trained_on(
    questions: pd.DataFrame, reader: BaseReader, methods: Mapping[str, Method]
) -> list[str]:
    """The stages whose models postabs trained on some of these questions."""
    stages = []
    if overlaps(_manifest_of(reader.name), questions):
        stages.append(f"the reader {reader.name}")
    for label, method in methods.items():
        if any(overlaps(facts, questions) for facts in _training_of(method)):
            stages.append(f"the method {label}")
    return stages


def _training_of(method: Method) -> Iterator[Mapping[str, Any]]:
    """The training facts of its own model, and of those that it uses."""
    if isinstance(method, Learned):
        yield vars(method.fitted)
    else:
        yield _manifest_of(getattr(method, "model", None))
    if isinstance(method, Borrower):
        for other in method.others.values():
            yield from _training_of(other)


def _manifest_of(name: object) -> Mapping[str, Any]:
    """It is empty unless `name` is a model that postabs trained."""
    folder = model_folder(str(name)) if isinstance(name, str | Path) else None
    if folder is None or not (folder / MANIFEST).is_file():
        return {}
    return read_manifest(folder)
