"""The promise for a whole sequence. Spans and "no answer" are tested apart, so easy nulls hide nothing."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from postabs.data.text import NULL_KEY
from postabs.errors import CannotCertify
from postabs.evaluation.selective import Stage, answering_stage
from postabs.evaluation.threshold_tests import check_promise, refusal, threshold_tests

SPANS, NULLS = "span", "no answer"


def kind_of(answers: pd.DataFrame) -> np.ndarray:
    return np.where(answers["answer_key"] == NULL_KEY, NULLS, SPANS)


def confidence_as(kind: str | np.ndarray, answers: pd.DataFrame) -> np.ndarray:
    """The first stage settles a question's kind, to keep the two promises apart. Another kind abstains."""
    return np.where(kind_of(answers) == kind, answers["confidence"], 0.0)


@dataclass(frozen=True, repr=False)
class Certificate:
    """With this `confidence`, at most `max_risk` of the answers of each kind are wrong under `match`.

    thresholds: by kind of answer. A kind that has none always abstains.
    tests: every threshold in testing order, with its counts and its upper bound on the risk.
    stages: on the labels, what each stage answered, its coverage (%) and its cost in extra reader passes.
    """

    max_risk: float
    confidence: float
    match: str
    questions: int
    groups: int
    thresholds: dict[str, float]
    tests: pd.DataFrame
    stages: pd.DataFrame
    notes: list[str]

    @property
    def coverage(self) -> float:
        """The percentage of the labelled questions that is answered."""
        return float(self.stages["coverage"].sum())

    @property
    def cost(self) -> float:
        return float(self.stages["cost"].sum())

    def __repr__(self) -> str:
        lines = [
            f"Certified: at most {100 * self.max_risk:g}% wrong, with {100 * self.confidence:g}% confidence "
            f"(match: {self.match}; {self.questions} labels in {self.groups} groups)."
        ]
        for row in (
            self.tests[self.tests["passed"]]
            .drop_duplicates("kind", keep="last")
            .itertuples()
        ):
            lines.append(
                f"  {row.kind}: confidence above {row.threshold:.3f}; {row.wrong} of {row.answered} wrong on "
                f"the labels, and a risk of at most {row.bound:.1%}"
            )
        cost = f", for {self.cost:.2f} extra reader passes" if self.cost else ""
        lines += [*self.notes, f"Expected coverage: {self.coverage:.1f}%{cost}."]
        return "\n".join(
            [
                *lines,
                self.stages.round({"coverage": 1, "cost": 2}).to_string(index=False),
            ]
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {
            "tests": self.tests.to_dict("list"),
            "stages": self.stages.to_dict("list"),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Certificate":
        tables = {name: pd.DataFrame(stored[name]) for name in ("tests", "stages")}
        return cls(**(stored | tables))


def certify(
    answers: Mapping[str, pd.DataFrame],
    groups: pd.Series,
    max_risk: float,
    level: float,
    match: str,
    independent: bool = False,
    normaliser: str | None = None,
) -> Certificate:
    """`answers` holds each stage's `confidence, correct, answer_key, cost`, in order, one row a question."""
    confidence = level
    check_promise(max_risk, confidence)
    if independent:
        groups = pd.Series(range(len(groups)))
    kinds, codes = kind_of(next(iter(answers.values()))), pd.factorize(groups)[0]
    present = [kind for kind in (SPANS, NULLS) if kind in kinds]
    level = 1 - (1 - confidence) / len(present)  # both promises hold together
    thresholds, tests, rows, notes = {}, {}, [], []
    if SPANS not in present:
        raise CannotCertify(
            'Cannot certify: the system says "no answer" to every labelled question.'
        )
    for kind in present:
        own = {name: table[kinds == kind] for name, table in answers.items()}
        stages = [
            Stage(confidence_as(kind, table), table["correct"].to_numpy())
            for table in own.values()
        ]
        tests[kind] = tested = threshold_tests(
            stages, codes[kinds == kind], max_risk, level
        )
        if not tested["passed"].any():
            reason = refusal(stages, codes[kinds == kind], max_risk, level, len(kinds))
            if kind == SPANS:
                raise reason
            notes.append(f'"No answer" decisions will abstain. {reason}')
            continue
        thresholds[kind] = float(tested["threshold"][tested["passed"]].iloc[-1])
        by = answering_stage(stages, thresholds[kind])
        for number, (name, table) in enumerate(own.items()):
            answered, reached = by == number, (by < 0) | (by >= number)
            counts = (
                answered.sum(),
                (answered & ~table["correct"]).sum(),
                100 * answered.sum() / len(kinds),
            )
            rows.append((kind, name, *counts, table["cost"][reached].sum()))
    by_stage = pd.DataFrame(
        rows, columns=["kind", "stage", "answered", "wrong", "coverage", "cost"]
    )
    tested = (
        pd.concat(tests, names=["kind"]).reset_index(level=0).reset_index(drop=True)
    )
    return Certificate(
        max_risk,
        confidence,
        match,
        len(kinds),
        len(set(codes)),
        thresholds,
        tested,
        by_stage,
        notes,
    )
