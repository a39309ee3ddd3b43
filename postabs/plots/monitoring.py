"""A deployed system's risk, batch by batch."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from postabs.evaluation.certificate import SPANS
from postabs.plots.theme import PALETTE, RISK, WRONG, drawing, legend


def _draw_kind(ax: Axes, own: pd.DataFrame, shade: str, prefix: str) -> None:
    batch = own["batch"]
    lower = 100 * own["lower"]
    upper = 100 * own["upper"]
    ax.plot(batch, 100 * own["risk"], ".-", color=shade, label=f"{prefix}all so far")
    band: dict[str, Any] = {
        "color": shade,
        "alpha": 0.18,
        "label": f"{prefix}its bounds",
    }
    if len(own) == 1:  # a band would have no width
        ax.bar(batch, upper - lower, 0.2, lower, **band)
    else:
        ax.fill_between(batch, lower, upper, linewidth=0, **band)
        alone = 100 * own["wrong"] / own["checked"]
        ax.plot(batch, alone, "x", color=shade, label=f"{prefix}each batch")


def risk_over_time(
    history: pd.DataFrame, max_risk: float, ax: Axes | None = None
) -> Axes:
    """The risk that an audit found after each batch, against the promise.

    Args:
        history: An `Audit`'s.
        max_risk: The promised risk, from 0 to 1.
        ax: The axes to draw on; by default new ones.

    Returns:
        The axes. Each kind of answer has its risk so far, between bounds, and that of
        each batch alone. An upright line shows where the promise was found broken.
    """
    with drawing(ax, "Batch, oldest first", RISK) as ax:
        has_both = history["kind"].nunique() > 1
        for kind, own in history.groupby("kind", sort=False):
            shade = PALETTE[0] if kind == SPANS else PALETTE[2]
            _draw_kind(ax, own, shade, f"{kind}: " if has_both else "")
        ax.axhline(100 * max_risk, color=WRONG, label="promise")
        if history["broken"].any():
            first = history["batch"][history["broken"]].min()
            ax.axvline(first, color=WRONG, linestyle=":", label="found broken")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        ax.set_xlim(0.5, history["batch"].max() + 0.5)
        ax.set_ylim(bottom=0)
        legend(ax, "above")
    return ax
