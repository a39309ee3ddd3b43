"""`Run`: the record of one reader and some methods on one set, to analyse at will."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from postabs.data.ids import is_among
from postabs.data.shipped import RECORDED
from postabs.errors import InputError
from postabs.evaluation.matching import Match
from postabs.experiment.about import About
from postabs.experiment.answers import READER, stage_name
from postabs.experiment.grading import graded_attempts
from postabs.experiment.result import Result
from postabs.experiment.run_folder import EVIDENCE, read_run, write_run
from postabs.io.storage import MANIFEST, read_manifest
from postabs.methods.base import Method
from postabs.methods.naming import CANDIDATES, evidence_name, name_of
from postabs.methods.registry import as_method, by_label
from postabs.methods.runner import blind


@dataclass(repr=False)
class Run:
    """The scores of one reader and some methods, kept so that no model runs again.

    Make one with `postabs.run`, `Run.load` or `load_runs`, and then call `result`.

    Attributes:
        questions: One row a question.
        candidates: The reader's top ten, with `correct` and `f1`. Under a judge,
            `correct` may be missing below the top one.
        evidence: What the methods' `score` returned, by name.
        attempts: What the methods chose, with `correct` and `f1`.
        about: What made it: the data, the reader and each method's settings.
        match: The grading rule if it is a function, which `about` can only name.
    """

    questions: pd.DataFrame
    candidates: pd.DataFrame
    evidence: dict[str, pd.DataFrame]
    attempts: pd.DataFrame
    about: About
    match: Match | None = None

    def __repr__(self) -> str:
        return f"Run({self.title}, methods: {', '.join(self.methods)})"

    @property
    def title(self) -> str:
        """The data's name, marked if the run has only a sample of it."""
        data = self.about.data
        if data.sample and not data.name.endswith("sample"):
            return f"{data.name} (sample)"
        return data.name

    @property
    def methods(self) -> list[str]:
        """The names of the methods that were run."""
        return list(self.about.methods)

    @property
    def has_text(self) -> bool:
        """Whether it holds the questions, passages and answers, or only numbers."""
        return "context" in self.questions

    def result(self, *methods: Method | str) -> Result:
        """Compare methods, on the questions that all of them scored. No model runs.

        Args:
            methods: Stored methods by name, or any that the stored evidence serves,
                such as `REToP(alpha=0.4)`. By default, those that cover the whole run.

        Returns:
            A `Result`. A method that is given both by name and anew is there twice,
            once as "NAME (new)".

        Example:
            >>> run = postabs.load_runs()["SQuAD"]
            >>> run.result(postabs.REToP(alpha=0.4), "reranker").summary()
        """
        stored = []
        fresh = []
        for method in methods or self._whole_methods():
            if isinstance(method, str) and method in self.about.methods:
                stored.append(method)
            elif not isinstance(method, str) or stage_name(method) != READER:
                fresh.append(method)

        tables = [self.attempts[self.attempts["method"] == name] for name in stored]
        for label, method in by_label(fresh).items():
            shown = f"{label} (new)" if label in stored else label
            tables.append(self.choose(method).assign(method=shown))

        questions = self.questions
        for table in tables:
            questions = questions[is_among(questions["id"], table["id"])]
        attempts = pd.concat(tables) if tables else None
        result = Result(questions, self.candidates, attempts, self.about.match)
        result.gaps = self.about.gaps
        return result

    def choose(self, method: Method) -> pd.DataFrame:
        """Let a method choose from the stored evidence. No model runs.

        Args:
            method: One that was run, with any cheap settings; or one with no `score`.

        Returns:
            Its `attempts`, with `correct` and `f1`, on the questions that were scored.
        """
        name = self._evidence_name(method)
        sharing = [
            label
            for label, facts in self.about.methods.items()
            if facts.evidence == name
        ]
        return graded_attempts(
            method,
            self.scored_by(*sharing),
            self.candidates,
            self.evidence_for(method),
            self.match or self.about.match,
        )

    def evidence_for(self, method: Method) -> pd.DataFrame:
        """Look up what a method's `score` returned.

        Args:
            method: Such as `REToP()`.

        Returns:
            Its evidence; the top ten candidates if it has no `score` of its own.
        """
        name = self._evidence_name(method)
        if name == CANDIDATES:
            return blind(self.questions, self.candidates)[1]
        return self.evidence[name]

    def serves(self, method: Method | str) -> bool:
        """Check whether `result` can take a method.

        Args:
            method: A name or a method.

        Returns:
            True if it was run, or if the stored evidence is all that it needs.
        """
        if method in self.methods:
            return True
        try:
            self._evidence_name(as_method(method))
        except InputError:
            return False
        return True

    def scored_by(self, *labels: str) -> pd.DataFrame:
        """Find the questions that some methods scored, as a slow one may have a sample.

        Args:
            labels: Names from `methods`.

        Returns:
            The rows of `questions` that all of them scored.
        """
        questions = self.questions
        for label in labels:
            if label not in self._whole_methods():
                ids = self.attempts["id"][self.attempts["method"] == label]
                questions = questions[is_among(questions["id"], ids)]
        return questions

    def save(
        self,
        folder: str | Path,
        text: bool = True,
        files: Mapping[str, str] | None = None,
    ) -> None:
        """Write the run to a folder, whole or not at all.

        Args:
            folder: A new folder, or an earlier run's.
            text: Without it, only ids and numbers are kept: small, and safe to share.
            files: More text files to put there, by name.
        """
        tables = {
            "questions": self.questions,
            "candidates": self.candidates,
            "attempts": self.attempts,
        }
        for name, table in self.evidence.items():
            tables[EVIDENCE + name] = table
        write_run(Path(folder), tables, self.about, text, files or {})

    @classmethod
    def load(cls, folder: str | Path) -> "Run":
        """Open a run.

        Args:
            folder: What `save` or `postabs run` wrote.

        Returns:
            The `Run`.
        """
        tables, about = read_run(Path(folder))
        evidence = {}
        for name, table in tables.items():
            if name.startswith(EVIDENCE):
                evidence[name.removeprefix(EVIDENCE)] = table
        return cls(
            questions=tables["questions"],
            candidates=tables["candidates"],
            evidence=evidence,
            attempts=tables["attempts"],
            about=about,
        )

    def _whole_methods(self) -> list[str]:
        """The methods that scored every question."""
        return [
            label
            for label, facts in self.about.methods.items()
            if facts.questions == len(self.questions)
        ]

    def _evidence_name(self, method: Method) -> str:
        wanted = evidence_name(method)
        if wanted == CANDIDATES or wanted in self.evidence:
            return wanted
        # If one model scored this run, it stands in for the default model.
        variants = [name for name in self.evidence if name.rpartition("-")[0] == wanted]
        if len(variants) != 1:
            raise InputError(
                f"{self.title}: has no such scores for {name_of(method)} (it has "
                f"{', '.join(self.methods) or 'no method'}); run again with that method"
            )
        return variants[0]


def load_runs(folder: str | Path | None = None) -> dict[str, Run]:
    """Open several runs, by default those of the recorded study.

    Args:
        folder: A folder of runs, or one run's folder.

    Returns:
        Each `Run`, by the name of its folder.

    Example:
        >>> postabs.load_runs()["SQuAD"].result().summary()
    """
    folder = Path(folder) if folder else RECORDED
    if (folder / MANIFEST).exists():
        paths = [folder]
    else:
        paths = sorted(manifest.parent for manifest in folder.glob(f"*/{MANIFEST}"))
    runs = {}
    for path in paths:
        if read_manifest(path)["kind"] == "run":
            runs[path.resolve().name] = Run.load(path)
    if not runs:
        raise InputError(f"{folder}: holds no run; make one with `postabs run`")
    names = sorted(runs, key=lambda name: runs[name].about.order)
    return {name: runs[name] for name in names}
