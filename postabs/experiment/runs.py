"""A run: one reader and some methods, scored once on one data set, and analysed at will."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from postabs.data.questions import checksum, load, require_labels
from postabs.data.shipped import RECORDED
from postabs.data.text import NOTHING_KEY
from postabs.errors import InputError
from postabs.evaluation.matching import (
    Match,
    check_match,
    grade,
    pick_options,
    rule_name,
)
from postabs.experiment.result import GIVEN, Result
from postabs.experiment.run_folder import EVIDENCE, read_tables, write_tables
from postabs.io.storage import MANIFEST, read_manifest, writing_folder
from postabs.methods.base import GRADES, SPAN, Method
from postabs.methods.registry import as_method, by_label, import_name
from postabs.models.any_reader import AnyReader, as_reader
from postabs.models.chunks import in_chunks

DEFAULT_METHODS = ("retop", "reranker")
_ANSWER = [*SPAN, "answer_key"]


@dataclass(repr=False)
class Run:
    """The graded tables, and in `about` what made them."""

    questions: pd.DataFrame
    candidates: pd.DataFrame
    evidence: dict[str, pd.DataFrame]
    attempts: pd.DataFrame
    about: dict[str, Any]
    match: Match | None = None  # a function cannot be stored in `about`

    def __repr__(self) -> str:
        return f"Run({self.title}, methods: {', '.join(self.methods)})"

    @property
    def title(self) -> str:
        name = self.about["data"]["name"]
        return (
            f"{name} (sample)"
            if self.about["data"]["sample"] and not name.endswith("sample")
            else name
        )

    @property
    def methods(self) -> list[str]:
        return list(self.about["methods"])

    @property
    def has_text(self) -> bool:
        return "context" in self.questions

    def _evidence_name(self, method: Method) -> str:
        """Whichever one model scored this run stands in for the default one."""
        wanted = method.evidence_name
        if wanted == "candidates" or wanted in self.evidence:
            return wanted
        if (
            len(
                kin := [
                    name for name in self.evidence if name.rpartition("-")[0] == wanted
                ]
            )
            != 1
        ):
            raise InputError(
                f"{self.title}: has no such scores for {method.name}; run again with that method"
            )
        return kin[0]

    def serves(self, method: Method | str) -> bool:
        """Whether `result` can take this method."""
        try:
            return method in self.methods or bool(
                self._evidence_name(as_method(method))
            )
        except InputError:
            return False

    def evidence_for(self, method: Method) -> pd.DataFrame:
        name = self._evidence_name(method)
        return (
            self.evidence[name]
            if name in self.evidence
            else method.blind(self.questions, self.candidates)[1]
        )

    def scored_by(self, *labels: str) -> pd.DataFrame:
        """The questions that all of these stored methods scored. A slow one may have had only a sample."""
        questions = self.questions
        for label in labels:
            if self.about["methods"][label]["questions"] < len(self.questions):
                ids = self.attempts["id"][self.attempts["method"] == label]
                questions = questions[questions["id"].isin(ids)]
        return questions

    def choose(self, method: Method) -> pd.DataFrame:
        """Graded attempts from the stored evidence, with any cheap settings. No model runs."""
        name = self._evidence_name(method)
        kin = [
            label
            for label, about in self.about["methods"].items()
            if about["evidence"] == name
        ]
        return self._graded_attempts(method, self.scored_by(*kin))

    def _graded_attempts(self, method: Method, questions: pd.DataFrame) -> pd.DataFrame:
        attempts = method.conclude(questions, evidence := self.evidence_for(method))
        known = [
            table[[*_ANSWER, *GRADES]]
            for table in (evidence, self.candidates)
            if {*_ANSWER, *GRADES} <= {*table}
        ]
        graded = attempts.merge(
            pd.concat(known).drop_duplicates(_ANSWER), "left", _ANSWER
        )
        if (
            unknown := graded["correct"].isna() & (graded["answer_key"] != NOTHING_KEY)
        ).any():
            if not self.has_text:
                raise InputError(
                    f"{method.name}: in a run without text, choose must return rows of its evidence"
                )
            graded.loc[unknown, GRADES] = grade(
                self.questions, graded[unknown], self.match or self.about["match"]
            )[GRADES]
        return pick_options(
            graded.fillna({"correct": False, "f1": 0.0}).astype({"correct": bool})
        )

    def result(self, *methods: Method | str) -> Result:
        """Compare stored methods by name, or any that the evidence serves, on the questions all have scored.

        With no arguments: the stored methods that cover the whole run.
        """
        sizes = {
            name: about["questions"] for name, about in self.about["methods"].items()
        }
        methods = methods or tuple(
            name for name in self.methods if sizes[name] == len(self.questions)
        )
        stored = [name for name in methods if isinstance(name, str) and name in sizes]
        tables = [self.attempts[self.attempts["method"] == name] for name in stored]
        fresh = by_label(method for method in methods if method not in (GIVEN, *stored))
        tables += [
            self.choose(method).assign(
                method=f"{name} (new)" if name in stored else name
            )
            for name, method in fresh.items()
        ]
        questions = self.questions
        for table in tables:
            if len(table) < len(self.questions):
                questions = questions[questions["id"].isin(table["id"])]
        return Result(
            questions,
            self.candidates,
            pd.concat(tables) if tables else None,
            self.about["match"],
        )

    def save(
        self,
        folder: str | Path,
        text: bool = True,
        files: Mapping[str, str] | None = None,
    ) -> None:
        """Write the run folder, with any other `files`. Without `text` it is small, and safe to share."""
        tables = {
            "questions": self.questions,
            "candidates": self.candidates,
            "attempts": self.attempts,
        }
        with writing_folder(Path(folder), "run", self.about) as scratch:
            write_tables(
                tables
                | {EVIDENCE + name: table for name, table in self.evidence.items()},
                scratch,
                text,
            )
            for name, content in (files or {}).items():
                (scratch / name).write_text(content, encoding="utf-8")

    @classmethod
    def load(cls, folder: str | Path) -> "Run":
        about = read_manifest(Path(folder), "run")
        tables = read_tables(Path(folder), about["files"])
        evidence = {
            name.removeprefix(EVIDENCE): table
            for name, table in tables.items()
            if name.startswith(EVIDENCE)
        }
        return cls(
            tables["questions"],
            tables["candidates"],
            evidence,
            tables["attempts"],
            about,
        )


def load_runs(folder: str | Path | None = None) -> dict[str, Run]:
    """The runs in a folder, or the one run that it is. By default, the recorded study."""
    folder = Path(folder) if folder else RECORDED
    found = (
        [folder]
        if (folder / MANIFEST).exists()
        else sorted(path.parent for path in folder.glob(f"*/{MANIFEST}"))
    )
    runs = {
        path.resolve().name: Run.load(path)
        for path in found
        if read_manifest(path)["kind"] == "run"
    }
    if not runs:
        raise InputError(f"{folder}: holds no run; make one with `postabs run`")
    return dict(sorted(runs.items(), key=lambda item: item[1].about.get("order", 0)))


def read(
    questions: pd.DataFrame, reader: AnyReader, cache: Path | None = None
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """`reader.read`, resumable through `cache`; and the settings and seconds that it took."""
    no_answer = reader.uses_no_answer(questions)
    settings = reader.settings | {"no_answer": no_answer, "revision": reader.revision}
    reading = partial(reader.read, no_answer=no_answer)
    candidates, seconds = in_chunks(reading, questions, cache, settings, "Reading")
    return candidates, settings | {"seconds": seconds}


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

    samples: for slow methods, by name, the size of the seeded sample that they score.
    cache: a folder for finished chunks, so that the same call resumes.
    """
    questions, labelled = load(questions), by_label(methods)
    require_labels(questions, "`run`")
    check_match(match)
    provenance = {label: method.provenance() for label, method in labelled.items()}
    reader = as_reader(reader)
    cache = (
        cache if reader.revision else None
    )  # we could not tell if a user's own reader had changed
    candidates, reading = read(questions, reader, cache)
    data = {
        "name": questions.attrs.get("name", "table"),
        "sample": questions.attrs.get("sample", False),
    }
    data |= {
        "checksum": checksum(questions),
        "normaliser": questions["normaliser"].iloc[0],
    }
    about: dict[str, Any] = {
        "data": data,
        "match": rule_name(match),
        "seed": seed,
        "reader": reading,
        "methods": {},
    }
    questions = questions.assign(answerable=questions["answers"].map(len) > 0)
    done = Run(
        questions, grade(questions, candidates, match), {}, pd.DataFrame(), about, match
    )

    scoring: dict[str, tuple[pd.DataFrame, float]] = {"candidates": (questions, 0)}
    attempts = []
    for label, method in labelled.items():
        if (name := method.evidence_name) not in scoring:
            scored = load(questions, limit=(samples or {}).get(label), seed=seed)
            setup = [reading | {"seconds": 0}, name, provenance[label]]
            # A user's code may have changed since the last call, and we could not tell.
            trusted = ":" not in import_name(method) and not any(
                map(callable, method.settings.values())
            )
            gather = partial(method.gather, candidates=candidates, reader=reader)
            evidence, seconds = in_chunks(
                gather, scored, cache if trusted else None, setup, label
            )
            done.evidence[name] = (
                grade(questions, evidence, match) if "text" in evidence else evidence
            )
            scoring[name] = scored, seconds
        scored, seconds = scoring[name]
        facts = {
            "method": import_name(method),
            "settings": method.plain_settings,
            "evidence": name,
        }
        about["methods"][label] = (
            facts | provenance[label] | {"questions": len(scored), "seconds": seconds}
        )
        attempts.append(done._graded_attempts(method, scored).assign(method=label))
    done.attempts = pd.concat(
        attempts or [pd.DataFrame(columns=["id", "method"])], ignore_index=True
    )
    return done
