"""What every method shares: `score` may run models, and `choose` is pandas alone."""

import json
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from postabs.data.questions import without_labels
from postabs.data.text import NOTHING_KEY, answer_key
from postabs.errors import InputError
from postabs.io.storage import fingerprint
from postabs.models.any_reader import AnyReader, as_reader

TOP = 10
GRADES = ["correct", "f1"]
SPAN = ["id", "start", "end"]
NOTHING = {
    "text": "",
    "start": -1,
    "end": -1,
    "answer_key": NOTHING_KEY,
    "confidence": 0.0,
}


def best(evidence: pd.DataFrame, confidence: pd.Series) -> pd.DataFrame:
    """Each question's most confident row. The earlier row wins a tie, and a NaN is kept to be reported."""
    scored = evidence.assign(confidence=confidence)
    ranked = scored.sort_values(
        "confidence", ascending=False, kind="stable", na_position="first"
    )
    return ranked.drop_duplicates("id")


def check_confidence(table: pd.DataFrame, source: str) -> None:
    if not (
        finite := np.isfinite(table["confidence"].to_numpy(float, na_value=np.nan))
    ).all():
        bad = table.iloc[finite.argmin()]
        raise InputError(
            f"{source}: the confidence for id '{bad['id']}' is {bad['confidence']}"
        )


def check_count(n: Any, of: str) -> None:
    if not isinstance(n, Integral) or n < 1:
        raise InputError(f"n must be a whole number of {of}, not {n}")


def checkpoint_provenance(name: str) -> dict[str, Any]:
    from postabs.models.checkpoints import Checkpoint

    checkpoint = Checkpoint(name)
    return {"revision": checkpoint.revision, "pinned": {"model": checkpoint.pinned}}


class Method:
    """A second attempt at abstained questions. Subclasses write `choose`, and `score` for more evidence."""

    name: ClassVar[str]
    family: ClassVar[str]  # what its evidence is called
    cheap: ClassVar[tuple[str, ...]] = ()  # settings that only `choose` reads
    needs_a_person: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__.lower())
        cls.family = vars(cls).get("family", cls.name)

    def score(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: AnyReader
    ) -> pd.DataFrame:
        """The evidence that `choose` needs. An optional `work` column holds what each row cost."""
        return candidates

    def choose(self, evidence: pd.DataFrame) -> pd.DataFrame:
        """One row of the evidence for each question, with a `confidence`."""
        raise NotImplementedError

    def attempt(
        self,
        questions: pd.DataFrame,
        candidates: pd.DataFrame,
        reader: AnyReader | None = None,
    ) -> pd.DataFrame:
        """The `attempts` table: one row a question."""
        return self.conclude(questions, self.gather(questions, candidates, reader))

    def score_above(
        self,
        threshold: float,
        questions: pd.DataFrame,
        candidates: pd.DataFrame,
        reader: AnyReader,
    ) -> pd.DataFrame:
        """`score`, free to skip work that cannot change the decisions at this threshold."""
        return self.score(questions, candidates, reader)

    @staticmethod
    def blind(
        questions: pd.DataFrame, candidates: pd.DataFrame
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The questions without gold answers, and their top ten candidates without grades."""
        own = candidates[
            (candidates["rank"] <= TOP) & candidates["id"].isin(questions["id"])
        ]
        ungraded = own.drop(columns=[*GRADES, "work"], errors="ignore")
        return without_labels(questions), ungraded.reset_index(drop=True)

    def gather(
        self,
        questions: pd.DataFrame,
        candidates: pd.DataFrame,
        reader: Any,
        threshold: float | None = None,
    ) -> pd.DataFrame:
        """Call `score` with nothing that would give the answers away."""
        blind = (*self.blind(questions, candidates), reader and as_reader(reader))
        evidence = (
            self.score(*blind)
            if threshold is None
            else self.score_above(threshold, *blind)
        )
        return evidence.reset_index(drop=True)

    def conclude(self, questions: pd.DataFrame, evidence: pd.DataFrame) -> pd.DataFrame:
        """Call `choose`, check its result, and give a question that it left out a confidence of 0."""
        chosen = self.choose(evidence.drop(columns=GRADES, errors="ignore"))
        if "answer_key" not in chosen and "text" in chosen:
            normalisers = chosen["id"].map(questions.set_index("id")["normaliser"])
            chosen = chosen.assign(
                answer_key=list(map(answer_key, chosen["text"], normalisers))
            )
        if missing := {"id", "answer_key", "confidence"} - set(chosen):
            raise InputError(
                f"{self.name}: choose returned no '{missing.pop()}' column"
            )
        if chosen.duplicated(["id", "option"] if "option" in chosen else "id").any():
            raise InputError(
                f"{self.name}: choose must return one row for each question"
            )
        check_confidence(chosen, self.name)

        blanks = {
            column: NOTHING[column]
            for column in NOTHING
            if column != "text" or "text" in chosen
        }
        blanks |= {"option": 1} if "option" in chosen else {}
        chosen = chosen.assign(
            **{column: -1 for column in ("start", "end") if column not in chosen}
        )
        attempts = (
            questions[["id"]]
            .merge(chosen[["id", *blanks]], "left", "id")
            .fillna(blanks)
        )
        work = evidence.groupby("id")["work"].sum() if "work" in evidence else {}
        attempts.insert(1, "method", self.name)
        attempts["work"] = attempts["id"].map(work).astype(float).fillna(0)
        return attempts.astype(
            {column: type(blank) for column, blank in blanks.items()}
        )

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments that make this method again."""
        return {
            key: value for key, value in vars(self).items() if not key.startswith("_")
        }

    @property
    def plain_settings(self) -> dict[str, Any]:
        """The settings as JSON holds them: a function or another object appears by name."""
        return json.loads(
            json.dumps(
                self.settings,
                default=lambda value: getattr(value, "__name__", str(value)),
            )
        )

    def provenance(self) -> dict[str, Any]:
        """Which models `score` uses: their `revision`, and the `reader` that they were fitted for."""
        return {}

    @property
    def evidence_name(self) -> str:
        """Methods that differ only in cheap settings have the same one, and share their evidence."""
        scorer = next(cls for cls in type(self).__mro__ if "score" in vars(cls))
        if scorer is Method:
            return "candidates"
        changed = {
            key: value
            for key, value in self.settings.items()
            if key not in self.cheap and value != getattr(type(self), key, None)
        }
        family = getattr(scorer, "family", self.name)
        return f"{family}-{fingerprint(changed)[:8]}" if changed else family
