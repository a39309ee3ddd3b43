"""Training a system's parts on the user's labels, and keeping only what helps."""

from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from postabs.errors import InputError, argument
from postabs.evaluation.matching import Match
from postabs.experiment import runs
from postabs.experiment.result import evaluate
from postabs.methods.base import Method
from postabs.methods.runner import attempt
from postabs.models.base_reader import BaseReader
from postabs.models.reader_kinds import ADAPTED


@dataclass(frozen=True)
class Trial:
    """A part's area under the risk-coverage curve, before and after its training."""

    part: str
    before: float
    after: float

    @property
    def helps(self) -> bool:
        return self.after < self.before

    def __str__(self) -> str:
        outcome = "kept" if self.helps else "not kept"
        return (
            f"{self.part}: {outcome}, as the mean risk over all coverages went from "
            f"{self.before:.1%} to {self.after:.1%} on labels that it had not seen."
        )


def is_adapted(reader: BaseReader) -> bool:
    return reader.settings["name"] == ADAPTED


def unadapted(reader: Any) -> BaseReader:
    """The reader without any adapter from `fit`, which may have seen the new labels."""
    return reader.base() if is_adapted(reader) else reader


def can_adapt(reader: BaseReader) -> bool:
    """Only an extractive checkpoint can be."""
    return hasattr(reader, "encoder")


def check_trainable(
    reader: BaseReader, methods: dict[str, Method], adapt: bool, refit: bool
) -> None:
    """Refuse, before any slow work, a training that there is nothing to do for."""
    if adapt and refit:
        raise InputError(
            f"choose {argument('adapt')} or {argument('refit')}: the reranker must "
            "learn from labels that the reader was not trained on"
        )
    if adapt and not can_adapt(reader):
        raise InputError(
            f"{argument('adapt')} trains only an extractive reader, and "
            f"{reader.name} is not one"
        )
    if not adapt and not any(hasattr(method, "fit") for method in methods.values()):
        raise InputError(
            "no method here can be fitted; add the reranker, or leave refitting out"
        )


def _area(
    questions: pd.DataFrame,
    candidates: pd.DataFrame,
    attempts: pd.DataFrame | None,
    match: Match,
) -> float:
    """Of the attempts, or else of the reader."""
    result = evaluate(questions, candidates, attempts, match)
    return float(result.summary()["aurc"].iloc[-1])


def adapt_reader(
    reader: Any,
    training: pd.DataFrame,
    choosing: pd.DataFrame,
    match: Match,
    seed: int,
    cache: Path | None,
) -> tuple[BaseReader, Trial]:
    """The reader with an adapter if that helps on `choosing`, or else as it was."""
    from postabs.models.adapted import AdaptedReader

    adapted = AdaptedReader.train(reader, training, seed, cache)
    areas = []
    for each in (reader, adapted):
        candidates, _ = runs.read(choosing, each, cache)
        areas.append(_area(choosing, candidates, None, match))
    trial = Trial(f"The adapter, trained on {len(training)} labels", *areas)
    return adapted if trial.helps else reader, trial


def refit_methods(
    methods: dict[str, Method],
    reader: BaseReader,
    training: pd.DataFrame,
    choosing: pd.DataFrame,
    no_answer: bool,
    match: Match,
) -> tuple[dict[str, Method], list[Trial]]:
    """The methods, each fitted anew unless that does harm on `choosing`."""
    candidates = reader.read(training, no_answer=no_answer)
    held_out = reader.read(choosing, no_answer=no_answer) if len(choosing) else None
    fitted = dict(methods)
    trials = []
    for name, method in methods.items():
        if not hasattr(method, "fit"):
            continue
        new: Any = copy(method)
        new.fit(training, candidates, reader, match)
        fitted[name] = new
        if held_out is None or not _works_unfitted(method):
            continue
        areas = [
            _area(choosing, held_out, attempt(each, choosing, held_out, reader), match)
            for each in (method, new)
        ]
        trials.append(Trial(f"The {name} fitted on {len(training)} labels", *areas))
        if not trials[-1].helps:
            fitted[name] = method
    return fitted, trials


def _works_unfitted(method: Method) -> bool:
    """The shipped models do. A user's method, or new features, may need the fit."""
    usual = getattr(method, "uses", ()) == getattr(type(method), "uses", ())
    return hasattr(type(method), "fitted") and usual
