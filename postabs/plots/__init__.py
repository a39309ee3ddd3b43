"""Figures of the tables that `Result` and `postabs.tables` return.

Each function takes a table and an optional `ax`, returns the axes, and never calls
`show`. Where a table holds nothing to draw, the figure says so.

Example:
    >>> result = postabs.load_runs()["SQuAD"].result()
    >>> ax = postabs.plots.outcomes(result.outcomes("retop", threshold=0.5))
"""

from postabs.plots.comparisons import (
    alpha,
    coverage_against_cost,
    gain_against_cost,
    totals,
)
from postabs.plots.counts import (
    changed_predictions,
    importance,
    original_confidence,
    outcomes,
    overlap,
    sizes,
)
from postabs.plots.curves import (
    certificate,
    equal_coverage,
    human_effort,
    improvement,
    loss,
    reliability,
    risk_coverage,
    tau,
)
from postabs.plots.monitoring import risk_over_time
from postabs.plots.saving import save
from postabs.plots.theme import colour, use_theme

__all__ = [
    "alpha",
    "certificate",
    "changed_predictions",
    "colour",
    "coverage_against_cost",
    "equal_coverage",
    "gain_against_cost",
    "human_effort",
    "importance",
    "improvement",
    "loss",
    "original_confidence",
    "outcomes",
    "overlap",
    "reliability",
    "risk_coverage",
    "risk_over_time",
    "save",
    "sizes",
    "tau",
    "totals",
    "use_theme",
]
