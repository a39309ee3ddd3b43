"""Figures. Each takes a table and an optional `ax`, returns the axes, and never calls `show`."""

from postabs.plots.counts import (
    changed_predictions,
    importance,
    original_confidence,
    overlap,
    sizes,
    totals,
)
from postabs.plots.curves import (
    alpha,
    certificate,
    gain_against_cost,
    human_effort,
    improvement,
    risk_coverage,
)
from postabs.plots.theme import colour, save, use_theme

__all__ = [
    "alpha",
    "certificate",
    "changed_predictions",
    "colour",
    "gain_against_cost",
    "human_effort",
    "importance",
    "improvement",
    "original_confidence",
    "overlap",
    "risk_coverage",
    "save",
    "sizes",
    "totals",
    "use_theme",
]
