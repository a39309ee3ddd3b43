"""`run`: read the questions, score them with each method, and grade everything."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from postabs.data.ids import is_among
from postabs.data.log import log_of
from postabs.data.questions import LOG, checksum, require_labels, sample
from postabs.evaluation.matching import Match, check_match, rule_for, rule_name
from postabs.experiment import inputs
from postabs.experiment.about import About, DataFacts, MethodFacts, ReaderFacts
from postabs.experiment.answers import READER
from postabs.experiment.grading import (
    graded_attempts,
    graded_candidates,
    graded_evidence,
)
from postabs.experiment.record import Run
from postabs.experiment.seen import trained_on
from postabs.io.memory import release_memory
from postabs.methods import naming
from postabs.methods.base import Method
from postabs.methods.cascade import Cascade
from postabs.methods.learned.uses import Borrower
from postabs.methods.logged import LoggedModel
from postabs.methods.provenance import provenance_of
from postabs.methods.registry import by_label
from postabs.methods.runner import blind, gather
from postabs.models.any_reader import AnyReader, as_reader
from postabs.models.base_reader import BaseReader
from postabs.models.candidates import check_probabilities
from postabs.models.chunks import in_chunks
from postabs.models.saved import SavedReader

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
    if reader.revision is None:
        cache = None  # we could not tell if a user's own reader had changed
    no_answer = reader.uses_no_answer(questions)
    settings = reader.settings | {"no_answer": no_answer}
    setup = [settings, reader.revision, reader.setup]
    reading = partial(reader.read, no_answer=no_answer)
    if isinstance(reader, SavedReader):  # a look-up, which chunks would only slow
        return reading(questions), ReaderFacts(settings, reader.revision, 0)
    candidates, seconds = in_chunks(reading, questions, cache, setup, "Reading")
    check_probabilities(candidates, "probability", reader.name)
    return candidates, ReaderFacts(settings, reader.revision, seconds)


def can_be_cached(method: Method) -> bool:
    """Not a user's code, which may have changed since the last call unseen."""
    is_built_in = naming.import_name(method) in naming.BUILT_IN
    takes_a_function = any(map(callable, naming.settings_of(method).values()))
    if isinstance(method, Cascade) and provenance_of(method).revision is None:
        return False  # a user's reader, or a log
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
    seconds = 0.0
    if isinstance(method, LoggedModel):  # a look-up, from which nothing need be hidden
        evidence = method.score(questions, candidates, reader).reset_index(drop=True)
    else:
        evidence, seconds = in_chunks(scoring, questions, cache, setup, title)
    return _Scored(graded_evidence(questions, evidence, match), questions, seconds)


def without_gaps(
    questions: pd.DataFrame, reader: BaseReader
) -> tuple[pd.DataFrame, dict[str, int]]:
    """The questions, in whose log a missing row is a declined one; and their counts."""
    gaps = inputs.gaps_in(questions, reader)
    if not gaps:
        return questions, gaps
    counts = ", ".join(f"{count} of {model}" for model, count in gaps.items())
    warnings.warn(
        f"For {len(questions)} questions, the log lacks some rows ({counts}); they "
        "count as unanswered.",
        stacklevel=4,
    )
    filled = log_of(questions).filled(questions["id"], gaps)
    first = inputs.first_stage(reader)
    by_stage = {READER if name == first else name: gaps[name] for name in gaps}
    return questions.assign(**{LOG: filled}), by_stage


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
    methods: Iterable[Method | str] | None = None,
    *,
    match: Match = "exact",
    samples: Mapping[str, int] | None = None,
    seed: int = 0,
    cache: Path | None = None,
) -> Run:
    """Read labelled questions, score them with each method, and grade everything.

    Args:
        questions: Anything that `load` takes; for the reader "saved", a log.
        reader: A reader, or any name that `as_reader` takes.
        methods: Methods, or their names, as in "retop,alpha=0.5". By default, retop and
            reranker; for a language model, retop; and for a log, none. A log's later
            models are always stages, under their own names.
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
    by_name = by_label(methods or ())
    questions = inputs.load_for(questions, reader, by_name.values())
    named = None if methods is None else by_name
    return run_loaded(questions, reader, named, match, samples, seed, cache)


def run_loaded(
    questions: pd.DataFrame,
    reader: AnyReader | str,
    by_name: dict[str, Method] | None,
    match: Match,
    samples: Mapping[str, int] | None = None,
    seed: int = 0,
    cache: Path | None = None,
) -> Run:
    """`run`, on questions that were just loaded. None stands for the usual methods."""
    release_memory()  # that of the loading
    require_labels(questions, "`run`")
    check_match(match)
    match = rule_for(questions, match)
    model = inputs.settled(as_reader(reader), questions)
    if by_name is None:
        passages = inputs.has_passages(questions)
        by_name = by_label(inputs.default_methods(model, DEFAULT_METHODS, passages))
    by_name = inputs.later_stages(model, by_name)
    inputs.check_stages(questions, model, by_name.values())
    for method in by_name.values():
        provenance_of(method)  # a model that is missing shows before the slow work
    for name in trained_on(questions, model, by_name):
        warnings.warn(
            f"Some or all of these questions trained {name}, so its results here are "
            "too good. Test on others; `split_by_group` makes two parts.",
            stacklevel=3,
        )
    questions, gaps = without_gaps(questions, model)
    if model.revision is None:
        cache = None  # we could not tell if a user's own reader had changed

    ungraded, reader_facts = read(questions, model, cache)
    about = About(_data_facts(questions), rule_name(match), seed, reader_facts)
    about.gaps = gaps
    gold_counts = questions["answers"].map(len, na_action="ignore")
    questions = questions.assign(answerable=gold_counts != 0)
    candidates = graded_candidates(questions, ungraded, match)

    no_attempts = pd.DataFrame(columns=["id", "method"])
    only_read = Run(questions, candidates, {}, no_attempts, about, match)
    done = with_methods(only_read, by_name, model, samples, cache)
    done.questions = questions.drop(columns=LOG, errors="ignore")
    release_memory()
    return done


def _reusing(method: Method, scores: Mapping[str, _Scored], questions: int) -> Method:
    """A method that `uses` another need not run it again on the same questions."""
    if not isinstance(method, Borrower):
        return method
    whole = {
        name: scored.evidence
        for name, scored in scores.items()
        if len(scored.questions) == questions
    }
    return method.reusing(whole)


def with_methods(
    earlier: Run,
    by_name: Mapping[str, Method],
    model: BaseReader,
    samples: Mapping[str, int] | None = None,
    cache: Path | None = None,
) -> Run:
    """A run that has text, with more methods. Evidence that it holds is used again."""
    questions = earlier.questions
    candidates = earlier.candidates
    match = earlier.match or earlier.about.match
    about = replace(earlier.about, methods=dict(earlier.about.methods))

    scores = {}
    for label, facts in about.methods.items():
        if facts.evidence in earlier.evidence:
            held = earlier.evidence[facts.evidence]
            covered = earlier.scored_by(label)
            scores[facts.evidence] = _Scored(held, covered, facts.seconds)
    if naming.CANDIDATES in map(naming.evidence_name, by_name.values()):
        top_ten = blind(questions, candidates)[1]
        scores[naming.CANDIDATES] = _Scored(top_ten, questions, 0)
    attempts = [earlier.attempts] if earlier.methods else []
    for label, method in by_name.items():
        name = naming.evidence_name(method)
        if name not in scores:
            size = (samples or {}).get(label, len(questions))
            asked = sample(questions, size, about.seed)
            scorer = _reusing(method, scores, len(questions))
            scores[name] = _score(scorer, asked, candidates, model, match, cache)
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
            provenance=provenance_of(method),
        )

    scores.pop(naming.CANDIDATES, None)  # the run holds them already
    evidence = {name: scored.evidence for name, scored in scores.items()}
    all_attempts = pd.concat(attempts or [earlier.attempts], ignore_index=True)
    return replace(earlier, evidence=evidence, attempts=all_attempts, about=about)


def sample_of(whole: Run, size: int) -> Run:
    """A run that has text, on those questions that `load` keeps with this limit."""
    questions = sample(whole.questions, size)

    def kept(table: pd.DataFrame) -> pd.DataFrame:
        return table[is_among(table["id"], questions["id"])].reset_index(drop=True)

    methods = {}
    for label, facts in whole.about.methods.items():
        count = len(kept(whole.scored_by(label)))
        seconds = facts.seconds * count / facts.questions
        methods[label] = replace(facts, questions=count, seconds=seconds)
    share = len(questions) / len(whole.questions)
    reader = replace(whole.about.reader, seconds=share * whole.about.reader.seconds)
    data = _data_facts(questions)
    return replace(
        whole,
        questions=questions,
        candidates=kept(whole.candidates),
        evidence={name: kept(table) for name, table in whole.evidence.items()},
        attempts=kept(whole.attempts),
        about=replace(whole.about, data=data, reader=reader, methods=methods),
    )
