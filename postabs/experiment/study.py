"""Recording the study: every method on every MRQA set, and a reader on SQuAD 2.0.

The runs of language models go into a folder of their own, within the study's. A
researcher's study, with another reader or more methods, leaves them out.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from postabs.data.named import MRQA_TITLES, NAMED, local_file
from postabs.data.questions import checksum, load
from postabs.data.shipped import RECORDED, STRONG_READER
from postabs.errors import InputError, argument
from postabs.experiment.inputs import check_stages
from postabs.experiment.language_runs import LANGUAGE_MODELS
from postabs.experiment.record import Run
from postabs.experiment.runs import run, run_loaded, sample_of, with_methods
from postabs.io.storage import check_output_folder
from postabs.methods.base import Method
from postabs.methods.naming import name_of
from postabs.methods.registry import as_method, by_label
from postabs.models.any_reader import as_reader
from postabs.models.base_reader import BaseReader
from postabs.models.processes import is_main_process
from postabs.models.reader_kinds import is_saved, is_users_class, kind_of, options_of

SQUAD2 = "SQuAD2"
SETS = [*MRQA_TITLES, SQUAD2]
SHIPPED_READER = "mini"
CHEAP = ["hi", "merge", "calibrator", "reranker"]
# Only the paraphraser is in bf16, which is twice as fast on a CPU that has it.
_ENSEMBLES = ["ensemble-mean,precision=bf16", "ensemble-max,precision=bf16"]
SLOW = ["retop", "hi-retop", "fuse", *_ENSEMBLES, "cascade"]

FLAN = "google/flan-t5-small@0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab"
SMOL = "HuggingFaceTB/SmolLM2-360M-Instruct@a10cc1512eabd3dde888204e902eca88bddb4951"
_ALWAYS = ("retop", "calibrator", "reranker")


class LanguageRun(NamedTuple):
    """A language model on a sample of one set."""

    model: str
    title: str
    questions: int
    methods: tuple[str, ...] = _ALWAYS


LANGUAGE_RUNS = {
    "flan-SQuAD": LanguageRun(FLAN, "SQuAD", 2000, (*_ALWAYS, "verdict", "vote")),
    "flan-RelationExtraction": LanguageRun(FLAN, "RelationExtraction", 300),
    "flan-NaturalQuestions": LanguageRun(FLAN, "NaturalQuestions", 300),
    "flan-BioASQ": LanguageRun(FLAN, "BioASQ", 300),
    "flan-DROP": LanguageRun(FLAN, "DROP", 300),
    "smol-SQuAD": LanguageRun(SMOL, "SQuAD", 500),
}


@dataclass(frozen=True)
class Study:
    """What to record. The defaults make the study that ships with the package.

    Attributes:
        reader: Any name that `as_reader` takes.
        methods: More methods beside the study's own, as the command line names them.
        sets: Only these sets, by name; by default all.
        limit: The most questions of each set.
        whole: Whether the slowest methods score every question, and not a sample.
    """

    reader: str = SHIPPED_READER
    methods: Sequence[str] = ()
    sets: Sequence[str] = ()
    limit: int | None = None
    whole: bool = False

    @property
    def is_standard(self) -> bool:
        """Whether it is the package's own study, with nothing added or left out."""
        is_changed = self.methods or self.sets or self.limit
        return self.reader == SHIPPED_READER and not is_changed

    @property
    def extends_record(self) -> bool:
        """Whether it only adds methods, so that the recorded scores still hold."""
        return self.reader == SHIPPED_READER and bool(self.methods) and not self.whole


def _samples(title: str) -> dict[str, int]:
    """How many questions the slowest methods score on a CPU."""
    if title == "SQuAD":
        return {"ensemble-mean": 2000, "cascade": 4000}
    if title == "RelationExtraction":  # where the paper's ensembling gains most
        return {"cascade": 300}
    return {"ensemble-mean": 300, "cascade": 300}


def _with_articles(questions: pd.DataFrame) -> pd.DataFrame:
    """MRQA's copy of SQuAD has lost the article titles, which the original has."""
    original = load("squad1")
    passages = original["context"].str.strip()
    title_of = dict(zip(passages, original["group"], strict=True))
    titles = questions["context"].str.strip().map(title_of)
    return questions.assign(group=titles.fillna(questions["group"]))


def _questions(title: str) -> pd.DataFrame:
    questions = load(title)
    return _with_articles(questions) if title == "SQuAD" else questions


def _is_at_hand(title: str) -> bool:
    try:
        local_file(NAMED[title.lower()])
    except InputError as error:
        warnings.warn(f"{title} is not recorded. {error}", stacklevel=3)
        return False
    return True


def _save(recorded: Run, order: int, folder: Path) -> None:
    recorded.about.order = order
    if is_main_process():
        recorded.save(folder, text=False)


def _titles(names: Sequence[str]) -> list[str]:
    """The sets of these names, in any case; all of them if none is named."""
    title_of = {title.lower(): title for title in SETS}
    for name in names:
        if name.lower() not in title_of:
            raise InputError(f"no data set '{name}': choose from {', '.join(SETS)}")
    return [title_of[name.lower()] for name in names] or SETS


def _reader(title: str, name: str) -> BaseReader:
    if is_saved(name):
        raise InputError(f"a study reads public sets, so its reader cannot be {name}")
    if title == SQUAD2 and name == SHIPPED_READER:
        name = STRONG_READER  # mini cannot say "no answer"
    if not is_users_class(name) and "windows" in options_of(kind_of(name)):
        return as_reader(name, windows="all")  # as the paper reads
    return as_reader(name)


def _methods(title: str, more: Sequence[str]) -> dict[str, Method]:
    """The study's methods and then a researcher's, by label."""
    methods = by_label(CHEAP if title == SQUAD2 else [*SLOW, *CHEAP])
    for text in more:
        method = as_method(text)
        # With its settings, so that "retop,alpha=0.5" stands beside "retop".
        _, comma, settings = text.partition(",")
        label = name_of(method) + comma + settings
        if label in methods and type(methods[label]) is not type(method):
            raise InputError(f"two methods are called '{label}'; rename yours")
        methods[label] = method
    return methods


def _recorded(title: str, questions: pd.DataFrame, reader: BaseReader) -> Run | None:
    """A set's shipped run with its text, if it has these questions and this reader."""
    if (RECORDED / title).is_dir():
        shipped = Run.load(RECORDED / title)
        same_data = shipped.about.data.checksum == checksum(questions)
        if same_data and shipped.about.reader.revision == reader.revision:
            return shipped.with_text(questions)
    warnings.warn(
        f"The recorded study does not have this copy of {title}, so every method runs "
        "on it afresh.",
        stacklevel=2,
    )
    return None


def record_set(title: str, cache: Path, study: Study) -> Run:
    """Run one set of a study, or add its methods to the set's recorded run."""
    methods = _methods(title, study.methods)
    reader = _reader(title, study.reader)
    questions = _questions(title)
    limit = study.limit or len(questions)

    sizes = {} if study.whole else _samples(title)
    samples = {}
    for label, method in methods.items():
        samples[label] = sizes.get(name_of(method), limit)

    earlier = _recorded(title, questions, reader) if study.extends_record else None
    if earlier is None:
        asked = load(questions, limit=limit)
        return run_loaded(asked, reader, methods, "exact", samples, cache=cache)
    for label in earlier.methods:
        methods.pop(label, None)
    check_stages(questions, reader, methods.values())
    return with_methods(sample_of(earlier, limit), methods, reader, samples, cache)


def record_language_model(plan: LanguageRun, cache: Path) -> Run:
    """Run a language model. Its sample lies within the cascade's on SQuAD."""
    questions = load(_questions(plan.title), limit=plan.questions)
    return run(questions, plan.model, plan.methods, cache=cache)


def _can_read(title: str, study: Study) -> bool:
    """SQuAD 2.0 is for an extractive reader that was trained to say "no answer"."""
    if title != SQUAD2 or study.reader == SHIPPED_READER:
        return True
    from postabs.models.reader import Reader

    reader = _reader(title, study.reader)
    if isinstance(reader, Reader) and reader.encoder.checkpoint.knows_unanswerable:
        return True
    warnings.warn(
        f"{title} is not recorded, as {reader.name} is not known to score 'no answer'.",
        stacklevel=3,
    )
    return False


def record_study(out: Path, cache: Path, study: Study) -> list[str]:
    """Write a run without text for each set. The same call resumes if interrupted.

    Returns:
        The titles of the sets that were recorded.
    """
    # Whatever can be wrong with the arguments shows before the slow work.
    if out.resolve() == RECORDED and not study.is_standard:
        raise InputError(
            f"{out}: holds the package's own study; choose another {argument('out')}"
        )
    _methods(SETS[0], study.methods)
    titles = []
    for title in _titles(study.sets):
        check_output_folder(out / title, "run")
        if _is_at_hand(title) and _can_read(title, study):
            titles.append(title)
    if not titles:
        raise InputError("none of the study's data sets can be recorded")

    for title in titles:
        _save(record_set(title, cache, study), SETS.index(title), out / title)
    if study.is_standard:
        _record_language_models(out, cache)
    return titles


def _record_language_models(out: Path, cache: Path) -> None:
    for order, (name, plan) in enumerate(LANGUAGE_RUNS.items()):
        if _is_at_hand(plan.title):
            recorded = record_language_model(plan, cache)
            _save(recorded, order, out / LANGUAGE_MODELS / name)
