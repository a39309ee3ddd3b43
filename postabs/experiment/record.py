"""`Run`: the record of one reader and some methods on one set, to analyse at will."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from postabs.data.ids import is_among
from postabs.data.shipped import RECORDED
from postabs.errors import InputError
from postabs.evaluation.matching import Match
from postabs.experiment.about import About
from postabs.experiment.answers import READER, Named, stage_name
from postabs.experiment.grading import graded_attempts, graded_evidence
from postabs.experiment.recipes import Recipe
from postabs.experiment.rescoring import has_own_score, score_again
from postabs.experiment.result import Result
from postabs.experiment.run_folder import EVIDENCE, read_run, write_run
from postabs.experiment.with_text import answers_with_text, questions_with_text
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

    def with_text(self, source: Any = None) -> "Run":
        """Attach the text to a run that was saved without it, as the study's are.

        Args:
            source: Its data, as `load` takes it; by default the public set of its name.
                It may hold more questions than the run does.

        Returns:
            A new `Run` with the same scores, and with the questions, passages, gold
            answers and each answer's `text`. A run that has them returns itself.

        Raises:
            InputError: The data differs from the run's, or some answers are not in
                their passages, as a language model's may not be.

        Example:
            >>> run = postabs.load_runs()["SQuAD"].with_text()
        """
        if self.has_text:
            return self
        questions = questions_with_text(self.questions, self.about.data, source)
        evidence = {}
        for name, table in self.evidence.items():
            evidence[name] = answers_with_text(table, questions)
        return replace(
            self,
            questions=questions,
            candidates=answers_with_text(self.candidates, questions),
            evidence=evidence,
            attempts=answers_with_text(self.attempts, questions),
        )

    def result(self, *methods: Named) -> Result:
        """Compare methods, on the questions that all of them scored. No model runs.

        Args:
            methods: Stored methods by name; any that the stored evidence serves, such
                as `REToP(alpha=0.4)`; or your own, if its `score` needs no reader. By
                default, those that cover the whole run.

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
        recipes = {}
        for name in stored:
            facts = self.about.methods[name]
            recipes[name] = Recipe(facts.method, facts.settings)
        for label, method in by_label(fresh).items():
            shown = f"{label} (new)" if label in stored else label
            tables.append(self.choose(method).assign(method=shown))
            recipes[shown] = Recipe.of(method)

        questions = self.questions
        for table in tables:
            questions = questions[is_among(questions["id"], table["id"])]
        attempts = pd.concat(tables) if tables else None
        result = Result(questions, self.candidates, attempts, self.about.match)
        result.gaps = self.about.gaps
        result.recipes = recipes
        return result

    def choose(self, method: Named) -> pd.DataFrame:
        """Let a method choose from its evidence. The reader does not run.

        Args:
            method: One that was run, with any cheap settings; or one of your own, if
                its `score` needs no reader.

        Returns:
            Its `attempts`, with `correct` and `f1`, on the questions that were scored.
        """
        method = as_method(method)
        match = self.match or self.about.match
        evidence = self.evidence_for(method)
        if self._stored_evidence(method) is None:
            evidence = graded_evidence(self.questions, evidence, match)
        questions = self.scored_by(method)
        return graded_attempts(method, questions, self.candidates, evidence, match)

    def evidence_for(self, method: Named) -> pd.DataFrame:
        """Look up what a method's `score` returned, or run a `score` of your own.

        Args:
            method: Such as `REToP()`.

        Returns:
            Its evidence; the top ten candidates if it has no `score` of its own.

        Raises:
            InputError: The method needs a model or text that the run does not hold.
        """
        method = as_method(method)
        name = self._stored_evidence(method)
        if name is None:
            reader = self.about.reader
            return score_again(method, self.questions, self.candidates, reader)
        if name == CANDIDATES:
            return blind(self.questions, self.candidates)[1]
        return self.evidence[name]

    def serves(self, method: Named) -> bool:
        """Check whether `result` can take a method.

        Args:
            method: A name or a method. A `score` of your own is tried out.

        Returns:
            True if it was run, or if the run holds all that it needs.
        """
        return not self.lack(method)

    def lack(self, method: Named) -> str:
        """Say why `result` cannot take a method.

        Args:
            method: As in `serves`.

        Returns:
            The reason, in one line; or "" if the run serves the method.
        """
        if self.knows(method):
            return ""
        try:
            if self._stored_evidence(as_method(method)) is None:
                self.evidence_for(method)
        except InputError as error:
            return str(error)
        return ""

    def knows(self, method: Named) -> bool:
        """Check whether the run has answers under a name.

        Args:
            method: A name. Anything else is not known.

        Returns:
            True for "reader", and for each of `methods`.
        """
        return isinstance(method, str) and stage_name(method) in (READER, *self.methods)

    def scored_by(self, *labels: Named) -> pd.DataFrame:
        """Find the questions that some methods scored, as a slow one may have a sample.

        Args:
            labels: Names from `methods`, or methods that the run serves.

        Returns:
            The rows of `questions` that all of them scored.
        """
        questions = self.questions
        for method in labels:
            for label in self._sampled_labels(method):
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

    def _sampled_labels(self, method: Named) -> list[str]:
        """The stored methods that had only a sample, and so confine this one to it."""
        sampled = [name for name in self.methods if name not in self._whole_methods()]
        if self.knows(method):
            return [name for name in sampled if name == method]
        evidence = self._stored_evidence(as_method(method))
        facts = self.about.methods
        return [name for name in sampled if facts[name].evidence == evidence]

    def _stored_evidence(self, method: Method) -> str | None:
        """The name of its evidence here; None if a user's `score` has yet to run."""
        wanted = evidence_name(method)
        if wanted == CANDIDATES or wanted in self.evidence:
            return wanted
        if has_own_score(method):
            return None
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
