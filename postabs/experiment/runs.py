"""`run`: read the questions, score them with each method, and grade everything."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from postabs.data.questions import checksum, load, require_labels
from postabs.evaluation.matching import Match, check_match, grade, rule_name
from postabs.experiment.about import About, DataFacts, MethodFacts, ReaderFacts
from postabs.experiment.grading import graded_attempts
from postabs.experiment.record import Run
from postabs.methods import naming
from postabs.methods.base import Method
from postabs.methods.provenance import provenance_of
from postabs.methods.registry import by_label
from postabs.methods.runner import blind, gather
from postabs.models.any_reader import AnyReader, as_reader
from postabs.models.base_reader import BaseReader
from postabs.models.candidates import check_probabilities
from postabs.models.chunks import in_chunks

DEFAULT_METHODS = ("retop", "reranker")


@dataclass(frozen=True)
class _Scored:
    """Some evidence, the questions that it covers, and the time that it took."""

    evidence: pd.DataFrame
    questions: pd.DataFrame
    seconds: float


def read(
    questions: pd.DataFrame, reader: BaseReader, cache: Path | None = None
) -> tuple[pd.DataFrame, ReaderFacts]:
    """The reader's candidates, resumable through `cache`; and how they were read."""
    no_answer = reader.uses_no_answer(questions)
    settings = reader.settings | {"no_answer": no_answer}
    setup = [settings, reader.revision, reader.setup]
    reading = partial(reader.read, no_answer=no_answer)
    candidates, seconds = in_chunks(reading, questions, cache, setup, "Reading")
    check_probabilities(candidates, "probability", reader.name)
    return candidates, ReaderFacts(settings, reader.revision, seconds)


def can_be_cached(method: Method) -> bool:
    """Not a user's code, which may have changed since the last call unseen."""
    is_built_in = naming.import_name(method) in naming.BUILT_IN
    takes_a_function = any(map(callable, naming.settings_of(method).values()))
    return is_built_in and not takes_a_function


def _score(
    method: Method,
    questions: pd.DataFrame,
    candidates: pd.DataFrame,
    reader: BaseReader,
    match: Match,
    cache: Path | None,
) -> _Scored:
    """A method's evidence, graded if it holds answers."""
    setup = [
        reader.settings,
        reader.revision,
        reader.setup,
        bool(candidates["no_answer"].any()),
        naming.evidence_name(method),
        asdict(provenance_of(method)),
    ]
    if not can_be_cached(method):
        cache = None
    scoring = partial(gather, method, candidates=candidates, reader=reader)
    title = naming.name_of(method)
    evidence, seconds = in_chunks(scoring, questions, cache, setup, title)
    if "text" in evidence:
        evidence = grade(questions, evidence, match)
    return _Scored(evidence, questions, seconds)


def _data_facts(questions: pd.DataFrame) -> DataFacts:
    return DataFacts(
        name=questions.attrs.get("name", "table"),
        sample=questions.attrs.get("sample", False),
        checksum=checksum(questions),
        normaliser=questions["normaliser"].iloc[0],
    )


def run(
    questions: Any = "sample",
    reader: AnyReader | str = "mini",
    methods: Iterable[Method | str] = DEFAULT_METHODS,
    *,
    match: Match = "exact",
    samples: Mapping[str, int] | None = None,
    seed: int = 0,
    cache: Path | None = None,
) -> Run:
    """Read labelled questions, score them with each method, and grade everything.

    Args:
        questions: Anything that `load` takes.
        reader: A reader, or its name.
        methods: Methods, or their names, as in "retop,alpha=0.5".
        match: When an answer is right, as in `evaluate`.
        samples: For slow methods, by name, how many random questions they score.
        seed: For those samples.
        cache: A folder for finished chunks, so that the same call resumes.

    Returns:
        A `Run`, whose `result` needs no model.

    Example:
        >>> postabs.run("sample", "mini", ["retop", "merge"]).result().summary()
    """
    # Whatever can be wrong with the arguments shows before the slow work.
    questions = load(questions)
    require_labels(questions, "`run`")
    check_match(match)
    by_name = by_label(methods)
    provenances = {label: provenance_of(method) for label, method in by_name.items()}
    model = as_reader(reader)
    if model.revision is None:
        cache = None  # we could not tell if a user's own reader had changed

    ungraded, reader_facts = read(questions, model, cache)
    about = About(_data_facts(questions), rule_name(match), seed, reader_facts)
    questions = questions.assign(answerable=questions["answers"].map(len) > 0)
    candidates = grade(questions, ungraded, match)

    top_ten = blind(questions, candidates)[1]
    scores = {naming.CANDIDATES: _Scored(top_ten, questions, 0)}
    attempts = []
    for label, method in by_name.items():
        name = naming.evidence_name(method)
        if name not in scores:
            asked = load(questions, limit=(samples or {}).get(label), seed=seed)
            scores[name] = _score(method, asked, candidates, model, match, cache)
        scored = scores[name]
        chosen = graded_attempts(
            method, scored.questions, candidates, scored.evidence, match
        )
        attempts.append(chosen.assign(method=label))
        about.methods[label] = MethodFacts(
            method=naming.import_name(method),
            settings=naming.plain_settings(method),
            evidence=name,
            questions=len(scored.questions),
            seconds=scored.seconds,
            provenance=provenances[label],
        )

    del scores[naming.CANDIDATES]  # the run holds them already
    evidence = {name: scored.evidence for name, scored in scores.items()}
    if not attempts:
        attempts.append(pd.DataFrame(columns=["id", "method"]))
    all_attempts = pd.concat(attempts, ignore_index=True)
    return Run(questions, candidates, evidence, all_attempts, about, match)
