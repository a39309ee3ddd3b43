"""The promise for a whole sequence.

Spans and "no answer" are tested apart, so that easy nulls hide nothing.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from postabs.data.text import NULL_KEY
from postabs.errors import CannotCertify
from postabs.evaluation.refusal import refusal
from postabs.evaluation.selective import ABSTAINED, Stage, answering_stage
from postabs.evaluation.threshold_tests import Labels, ThresholdTests, check_promise

SPANS = "span"
NULLS = "no answer"


def kind_of(answers: pd.DataFrame) -> np.ndarray:
    """For each answer, `SPANS` or `NULLS`."""
    return np.where(answers["answer_key"] == NULL_KEY, NULLS, SPANS)


def confidence_as(kind: str | np.ndarray, answers: pd.DataFrame) -> np.ndarray:
    """Each answer's confidence, or 0 if it is of another kind.

    The first stage settles a question's kind, to keep the two promises apart.
    """
    return np.where(kind_of(answers) == kind, answers["confidence"], 0.0)


@dataclass(frozen=True, repr=False)
class Certificate:
    """The promise that at most `max_risk` of the answers of each kind are wrong.

    Print it to read the promise in words. The kinds are "span" and "no answer".

    Attributes:
        max_risk: The promised risk, from 0 to 1.
        level: The chance, over the draw of the labels, that the promise holds.
        match: The rule by which an answer is right.
        questions: The number of labels.
        groups: The number of groups that they are in.
        thresholds: By kind, the confidence that an answer must exceed. A kind that
            has none always abstains.
        tests: A row for each `kind` and `threshold`, in testing order: how many labels
            were `answered` and `wrong`, an upper `bound` on the risk (0 to 1) for that
            threshold alone, its `p_value`, the p-value that it was `allowed`, and
            whether it `passed`. The last that passed is certified.
        stages: A row for each `kind` and `stage`: how many labels it `answered` and
            got `wrong`, its `coverage` in percent, and its `cost` in extra reader
            passes.
        notes: Sentences on any kind that was not certified.
        independent: Whether the promise is for new questions on the same documents,
            and not for new documents.
        largest_group: The most labels in one group.
        normaliser: How texts were normalised before the rule compared them.
        plan: If `fit` planned the system, that plan in lines of words. A confidence is
            then the planned probability that an answer is right.
        alternatives: For a planned system, a row for it, for each stage alone and for
            other plans: its `name`, its `cost` where the dearest stage alone is 1, and
            its `coverage` in percent at the certified system's risk on the labels.
        set_aside: Further labels that made choices, and so did not certify.
    """

    max_risk: float
    level: float
    match: str
    questions: int
    groups: int
    thresholds: dict[str, float]
    tests: pd.DataFrame
    stages: pd.DataFrame
    notes: list[str]
    independent: bool = False
    largest_group: int | None = None  # format 1 did not record it
    normaliser: str | None = None
    plan: list[str] = field(default_factory=list)
    alternatives: pd.DataFrame = field(default_factory=pd.DataFrame)
    set_aside: int = 0

    @property
    def coverage(self) -> float:
        """The percentage of the labelled questions that is answered."""
        return float(self.stages["coverage"].sum())

    @property
    def cost(self) -> float:
        """The extra reader passes for each question, on the labels."""
        return float(self.stages["cost"].sum())

    @property
    def covers(self) -> str:
        """In words, the questions for which the promise holds."""
        labels = f"{self.questions} labels"
        if self.independent:
            return f"new questions on the same documents, drawn like the {labels}"
        if self.largest_group == 1:
            return f"new questions drawn like the {labels}, each a group of its own"
        labels += f" in {self.groups} groups"
        if self.largest_group is None:
            return f"new questions drawn like the {labels}, by postabs 0.1's test"
        return (
            f"new documents like those that were labelled ({labels}, "
            f"at most {self.largest_group} in each)"
        )

    def __repr__(self) -> str:
        grading = f"match: {self.match}"
        if self.normaliser:
            grading += f"; normaliser: {self.normaliser}"
        lines = [
            f"Certified: at most {100 * self.max_risk:g}% wrong, at the "
            f"{100 * self.level:g}% level ({grading}).",
            f"  It covers {self.covers}.",
        ]
        if self.set_aside:
            lines.append(f"  Another {self.set_aside} labels shaped the system.")
        for kind, threshold in self.thresholds.items():
            own = self.stages[self.stages["kind"] == kind]
            # In full: near 1, a rounded threshold can let in many more answers.
            printed = np.format_float_positional(threshold, trim="-")
            lines.append(
                f"  {kind}: confidence above {printed}; "
                f"{own['wrong'].sum()} of {own['answered'].sum()} wrong on the labels"
            )
        lines += [*self.notes, *self.plan]
        stages = self.stages.round({"coverage": 1, "cost": 2})
        cost = f", for {self.cost:.2f} extra reader passes" if self.cost else ""
        if self.plan:  # it gives the cost in its own words
            stages = stages.drop(columns="cost")
            cost = ""
        lines.append(f"Expected coverage: {self.coverage:.1f}%{cost}.")
        lines.append(stages.to_string(index=False))
        return "\n".join(lines)

    def to_json(self) -> dict[str, Any]:
        """The certificate as plain values, which `from_json` reads."""
        return asdict(self) | {
            "tests": self.tests.to_dict("list"),
            "stages": self.stages.to_dict("list"),
            "alternatives": self.alternatives.to_dict("list"),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Certificate":
        """Read a certificate back.

        Args:
            stored: What `to_json` gave, in any release.
        """
        fields = dict(stored)
        if "confidence" in fields:  # format 1's name
            fields["level"] = fields.pop("confidence")
        fields["tests"] = pd.DataFrame(stored["tests"])
        fields["stages"] = pd.DataFrame(stored["stages"])
        fields["alternatives"] = pd.DataFrame(stored.get("alternatives"))
        return cls(**fields)


def _by_stage(
    answers: Mapping[str, pd.DataFrame],
    stage: np.ndarray,
    last_asked: np.ndarray,
    questions: int,
) -> pd.DataFrame:
    """What each stage did, where `stage` numbers the one that answers each question."""
    rows = []
    for number, (name, table) in enumerate(answers.items()):
        answered = stage == number
        asked = last_asked >= number
        rows.append(
            {
                "stage": name,
                "answered": answered.sum(),
                "wrong": (answered & ~table["correct"]).sum(),
                "coverage": 100 * answered.sum() / questions,
                "cost": table["cost"][asked].sum(),
            }
        )
    return pd.DataFrame(rows)


def _stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """One table from each kind's, with the kind as its first column."""
    stacked = pd.concat(tables, names=["kind"])
    return stacked.reset_index(level="kind").reset_index(drop=True)


def certify(
    answers: Mapping[str, pd.DataFrame],
    groups: pd.Series,
    max_risk: float,
    level: float,
    match: str,
    independent: bool = False,
    normaliser: str | None = None,
    stops: np.ndarray | None = None,
    set_aside: int = 0,
) -> Certificate:
    """Find the lowest threshold at which the labels prove the promise.

    Args:
        answers: By stage, in order: `confidence, correct, answer_key, cost`, with a
            row for each time that a labelled question was asked.
        groups: Each row's group.
        max_risk: The largest share of the answers that may be wrong.
        level: The chance that the promise must hold.
        match: The name of the rule that graded the answers.
        independent: Count each row as a draw of its own, whatever its group.
        normaliser: The name of the normaliser that the rule used.
        stops: For a planned system, the number of the stage at which each question
            stops. Only that stage has a confidence for it, which is a probability.
        set_aside: How many more labels there were, which made choices.

    Raises:
        CannotCertify: No threshold passes for spans.
    """
    check_promise(max_risk, level)
    questions = len(groups)
    each_kind = np.array([kind_of(table) for table in answers.values()])
    kinds = each_kind[0 if stops is None else stops, np.arange(questions)]
    present = [kind for kind in (SPANS, NULLS) if kind in kinds]
    if SPANS not in present:
        raise CannotCertify(
            'Cannot certify: the system says "no answer" to every labelled question.'
        )
    level_of_each = 1 - (1 - level) / len(present)  # both promises hold together
    codes = pd.factorize(groups, use_na_sentinel=False)[0]
    sizes = np.bincount(codes)
    draws = np.arange(questions) if independent else codes
    largest = 1 if independent else int(sizes.max())

    thresholds = {}
    tests = {}
    by_stage = {}
    notes = []
    for kind in present:
        own = {name: table[kinds == kind] for name, table in answers.items()}
        stages = [
            Stage(confidence_as(kind, table), table["correct"].to_numpy())
            for table in own.values()
        ]
        labels = Labels(stages, draws[kinds == kind], largest, stops is not None)
        tested = ThresholdTests.of(labels, max_risk, level_of_each)
        if tested.certified is None:
            reason = refusal(labels, max_risk, level_of_each, questions + set_aside)
            if kind == SPANS:
                raise reason
            notes.append(f'"No answer" decisions will abstain. {reason}')
        else:
            thresholds[kind] = tested.certified
            stage = answering_stage(stages, tested.certified)
            last_asked = np.where(stage == ABSTAINED, len(stages), stage)
            if stops is not None:
                last_asked = stops[kinds == kind]
            by_stage[kind] = _by_stage(own, stage, last_asked, questions)
        tests[kind] = tested.table(level_of_each)

    return Certificate(
        max_risk=max_risk,
        level=level,
        match=match,
        questions=questions,
        groups=len(sizes),
        thresholds=thresholds,
        tests=_stacked(tests),
        stages=_stacked(by_stage),
        notes=notes,
        independent=independent,
        largest_group=int(sizes.max()),
        normaliser=normaliser,
        set_aside=set_aside,
    )
