"""The numbers of a report. All its intervals come from one set of resamples."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from postabs.evaluation.intervals import Bundles, DrawnGains, DrawnSweep, bootstrap
from postabs.evaluation.selective import THRESHOLDS, Curve, match_scale, ratio
from postabs.experiment.answers import READER
from postabs.experiment.result import Result

_ROUND_RISKS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4)
_BAND_POINTS = 50


@dataclass(frozen=True)
class Lead:
    """By how much one total exceeds another, in points, with a 95% interval."""

    points: float
    low: float
    high: float

    @property
    def is_clear(self) -> bool:
        """Whether the interval, as it is printed, lies above 0."""
        return round(self.low, 1) > 0


Leads = dict[str, dict[str, Lead]]  # by method, and then by rival


@dataclass(frozen=True)
class Findings:
    """What a report and its conclusion say. `Findings.of` makes one.

    Attributes:
        result: The graded answers.
        summary: `Result.summary`, with intervals.
        leads: Each method's lead in total improvement over each other. Its lead over
            the reader is its total.
        matched_leads: The same in the matched total.
        gains: By method, `Result.improvement` with intervals.
        curves: By method, the curve of the reader and then it. Some rows have the
            `low` and `high` of the risk at their threshold.
        risk: The risk at which answers are counted, from 0 to 1.
        answered: By method, the most that the reader and then it answer at that risk.
    """

    result: Result
    summary: pd.DataFrame
    leads: Leads
    matched_leads: Leads
    gains: dict[str, pd.DataFrame]
    curves: dict[str, pd.DataFrame]
    risk: float
    answered: dict[str, int]

    @property
    def automatic(self) -> list[str]:
        """The methods that need no person."""
        return [name for name in self.result.methods if name not in self.result.human]

    @property
    def groups(self) -> int:
        """How many groups the questions are in."""
        return self.result.questions["group"].nunique()

    @classmethod
    def of(cls, result: Result) -> "Findings":
        """Measure every method of a result, the reader included."""
        names = list(result.answers)
        curves = {name: result.curve(name, READER) for name in names}
        bundles = Bundles(result.questions["group"])
        statistic = _Statistic(result, curves, bundles)
        seen = statistic.measure(bundles.numbers.to_numpy())
        low, high = bootstrap(statistic.measure, bundles.numbers)

        leads = _leads(names, seen, low, high, statistic.lead_columns)
        matched_leads = _leads(names, seen, low, high, statistic.matched_columns)
        summary = result.summary()
        summary.insert(1, "low", [leads[name][READER].low for name in names])
        summary.insert(2, "high", [leads[name][READER].high for name in names])

        risk = _telling_risk(result)
        gains = {}
        answered = {}
        for row, name in enumerate(names):
            gains[name] = result.improvement(name).assign(
                low=low[row, statistic.gain_columns],
                high=high[row, statistic.gain_columns],
            )
            band = pd.DataFrame(
                {
                    "low": low[row, statistic.risk_columns],
                    "high": high[row, statistic.risk_columns],
                },
                index=statistic.band_rows[row],
            )
            curves[name] = curves[name].join(band[~band.index.duplicated()])
            coverage = Curve.of(*result.stages(name)).coverage_at(risk)
            answered[name] = round(coverage * len(result.questions))
        return cls(result, summary, leads, matched_leads, gains, curves, risk, answered)


class _Statistic:
    """All that needs an interval, in one array: a row a method, columns in blocks."""

    def __init__(
        self, result: Result, curves: dict[str, pd.DataFrame], bundles: Bundles
    ) -> None:
        (reader,) = result.stages(READER)
        sequences = [result.stages(name) for name in curves]
        matched = []
        for sequence in sequences:
            matched.append([match_scale(stage, reader) for stage in sequence])
        self.bundles = bundles
        self.gains = DrawnGains(bundles, reader, sequences + matched)

        # A band is measured at rows spread along its curve, by ascending threshold.
        self.band_rows = []
        self.bands = []
        for sequence, curve in zip(sequences, curves.values(), strict=True):
            rows = np.linspace(len(curve) - 1, 0, _BAND_POINTS).round().astype(int)
            thresholds = curve["threshold"].to_numpy()[rows]
            self.band_rows.append(rows)
            self.bands.append(DrawnSweep(bundles, sequence, thresholds))

        self.gain_columns = slice(0, len(THRESHOLDS))
        self.risk_columns = _after(self.gain_columns, _BAND_POINTS)
        self.lead_columns = _after(self.risk_columns, len(curves))
        self.matched_columns = _after(self.lead_columns, len(curves))

    def measure(self, drawn: np.ndarray) -> np.ndarray:
        """On the questions of these bundles: methods x columns."""
        times = self.bundles.times(drawn)
        gains, matched_gains = np.split(self.gains.points(times), 2)
        risks = []
        for band in self.bands:
            answered, wrong = band.counts(times)
            risks.append(100 * ratio(wrong, answered))
        matched = matched_gains.sum(axis=1)
        totals = gains.sum(axis=1)
        leads = np.subtract.outer(totals, totals)  # methods x rivals
        matched_leads = np.subtract.outer(matched, matched)
        return np.hstack([gains, np.array(risks), leads, matched_leads])


def _after(columns: slice, count: int) -> slice:
    return slice(columns.stop, columns.stop + count)


def _leads(
    names: list[str], seen: np.ndarray, low: np.ndarray, high: np.ndarray, block: slice
) -> Leads:
    """One block of the statistic's columns, by name."""
    leads: Leads = {name: {} for name in names}
    for row, name in enumerate(names):
        for column, rival in enumerate(names, start=block.start):
            at = (row, column)
            leads[name][rival] = Lead(seen[at], low[at], high[at])
    return leads


def _telling_risk(result: Result) -> float:
    """A round risk, at most half the reader's own. No method has a say in it."""
    half = (1 - result[READER]["correct"].mean()) / 2
    below = [risk for risk in _ROUND_RISKS if risk <= half]
    return max(below, default=_ROUND_RISKS[0])
