"""Figures. Each takes a table and an optional `ax`, returns the axes, and never calls `show`."""

from postabs.plots.counts import (
    changed_predictions,
    importance,
    original_confidence,
    outcomes,
    overlap,
    sizes,
    totals,
)
from postabs.plots.curves import (
    alpha,
    certificate,
    equal_coverage,
    gain_against_cost,
    human_effort,
    improvement,
    loss,
    risk_coverage,
    tau,
)
from postabs.plots.theme import colour, save, use_theme

__all__ = [
    "alpha",
    "certificate",
    "changed_predictions",
    "colour",
    "equal_coverage",
    "gain_against_cost",
    "human_effort",
    "importance",
    "improvement",
    "loss",
    "original_confidence",
    "outcomes",
    "overlap",
    "risk_coverage",
    "save",
    "sizes",
    "tau",
    "totals",
    "use_theme",
]
