"""An audit's verdict: as a table, in words and as a plot."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from postabs.deploy.audit import betting
from postabs.evaluation.certificate import NULLS, SPANS, Certificate

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _largest_group(certificate: Certificate) -> int:
    """The most answers that may fail together, by the promise's own terms."""
    if certificate.independent:
        return 1
    usual = math.ceil(certificate.questions / certificate.groups)
    return certificate.largest_group or usual


def _alpha(certificate: Certificate) -> float:
    """The chance of a false alarm for one kind of answer, as the kinds share it."""
    return (1 - certificate.level) / len(certificate.thresholds)


def _tally(answers: pd.DataFrame) -> betting.Tally:
    groups, place = np.unique(answers["group"].to_numpy(int), return_inverse=True)
    wrong = np.bincount(place, ~answers["correct"].to_numpy(bool), len(groups))
    return betting.Tally(groups, wrong.astype(int), np.bincount(place))


def _history(
    answers: pd.DataFrame, names: Sequence[str], certificate: Certificate
) -> pd.DataFrame:
    """One kind's rows of `Audit.history`."""
    largest = _largest_group(certificate)
    alpha = _alpha(certificate)
    numbers = range(1, len(names) + 1)
    tallies = [_tally(answers[answers["batch"] == number]) for number in numbers]
    looks = betting.evidence(tallies, certificate.max_risk, largest)

    rows = []
    for number, tally, (wealth, start) in zip(numbers, tallies, looks, strict=True):
        _, wrong, checked = _tally(answers[answers["batch"] <= number])
        lower, upper = betting.bounds(wrong, checked, largest, alpha)
        rows.append(
            {
                "batch": number,
                "source": names[number - 1],
                "checked": tally.checked.sum(),
                "wrong": tally.wrong.sum(),
                "groups": len(checked),
                "risk": wrong.sum() / checked.sum() if len(checked) else np.nan,
                "lower": lower,
                "upper": upper,
                "evidence": wealth * alpha,
                "since": start + 1,
            }
        )
    history = pd.DataFrame(rows)
    return history.assign(broken=history["evidence"].cummax() >= 1)


@dataclass(frozen=True, repr=False)
class Audit:
    """What `System.audit` found. Print it to read the verdict in words.

    Attributes:
        certificate: The promise that was tested.
        history: A row for each `kind` of answer and `batch`, from 1: its `source`, and
            how many answers were `checked` and `wrong` in it. The rest is of all the
            batches so far: the number of `groups`; the `risk`, with its `lower` and
            `upper` bounds, from 0 to 1; the `evidence` against the promise, of which 1
            is enough; the batch `since` which it is strongest; and whether the promise
            has been found `broken`.
        notes: Sentences on anything that was left out.
    """

    certificate: Certificate
    history: pd.DataFrame
    notes: list[str]

    @classmethod
    def of(
        cls,
        batches: Sequence[pd.DataFrame],
        names: Sequence[str],
        certificate: Certificate,
        notes: list[str],
    ) -> "Audit":
        """Test graded answers against a promise.

        Args:
            batches: Oldest first, each with `text`, `correct` and `group`.
            names: What to call each batch.
            certificate: The promise.
            notes: Sentences to print under the verdict.
        """
        tables = [
            batch[["text", "correct", "group"]].assign(batch=number)
            for number, batch in enumerate(batches, 1)
        ]
        answers = pd.concat(tables, ignore_index=True)
        draws = answers.index if certificate.independent else answers["group"]
        answers["group"] = pd.factorize(draws)[0]
        kinds = np.where(answers["text"] == "", NULLS, SPANS)
        histories = {
            kind: _history(answers[kinds == kind], names, certificate)
            for kind in certificate.thresholds
        }
        history = pd.concat(histories, names=["kind"]).reset_index(level="kind")
        return cls(certificate, history.reset_index(drop=True), notes)

    @property
    def broken(self) -> bool:
        """Whether the risk of either kind of answer is shown to exceed the promise."""
        return bool(self.history["broken"].any())

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the risk after each batch, with its bounds.

        Args:
            ax: The axes to draw on; by default new ones.

        Returns:
            The axes.
        """
        from postabs import plots

        return plots.risk_over_time(self.history, self.certificate.max_risk, ax)

    def _in_words(self, kind: str) -> list[str]:
        own = self.history[self.history["kind"] == kind].set_index("batch")
        last = own.iloc[-1]
        checked = own["checked"].sum()
        if not checked:
            return [f"  {kind}: none was checked."]
        in_groups = ""
        if last["groups"] < checked:
            groups = "one group" if last["groups"] == 1 else f"{last['groups']} groups"
            in_groups = f", in {groups}"
        lines = [
            f"  {kind}: {own['wrong'].sum()} of {checked} wrong{in_groups}; the risk "
            f"is {last['risk']:.1%}, between {last['lower']:.1%} and "
            f"{last['upper']:.1%}."
        ]
        if last["broken"]:
            alarm = own[own["broken"]].iloc[0]
            stretch = own.loc[alarm["since"] : alarm.name]
            where = f"in {alarm['source']}"
            if len(stretch) > 1:
                where = f"from {stretch['source'].iloc[0]} to {alarm['source']}"
            wrong, of = stretch[["wrong", "checked"]].sum()
            lines.append(f"    Too many were wrong {where}: {wrong} of {of}.")
        elif last["risk"] > self.certificate.max_risk:
            lines.append(
                "    That is above the promise, but may be chance: check more."
            )
        return lines

    def __repr__(self) -> str:
        certificate = self.certificate
        promise = f"the promise of at most {100 * certificate.max_risk:g}% wrong"
        verdict = f"No sign that {promise} is broken"
        if self.broken:
            verdict = f"Broken: {promise} does not hold"
        lines = [
            f"{verdict} (match: {certificate.match}; "
            f"{100 * certificate.level:g}% level, however often you audit)."
        ]
        for kind in certificate.thresholds:
            lines += self._in_words(kind)
        lines += self.notes
        if self.broken:
            lines.append("Label a random sample of today's questions, and fit again.")
        return "\n".join(lines)
