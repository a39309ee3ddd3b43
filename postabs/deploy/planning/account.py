"""What a certificate says of its plan: in words, and beside other choices."""

import numpy as np
import pandas as pd

from postabs.deploy.planning.plan import NEVER, Plan
from postabs.deploy.planning.scored import Scored
from postabs.deploy.planning.search import PRICE, Planner, Terms
from postabs.evaluation.certificate import Certificate
from postabs.evaluation.selective import Curve, Stage

# The other plans that the plot shows: under three budgets, and at any cost.
_OTHER_TERMS = [Terms(PRICE, 0.35), Terms(PRICE, 0.55), Terms(PRICE, 0.75), Terms(0)]


def in_words(plan: Plan, scored: Scored, budget: float | None) -> list[str]:
    """The lines of `Certificate.plan`."""
    stops = scored.stops(plan)
    lines = [
        "Plan (a question is answered where it stops, if it is above the threshold):"
    ]
    for number, step in enumerate(plan.steps):
        asked = f"{np.mean(stops.step >= number):.0%} of the questions"
        if step is plan.steps[-1]:
            then = "they all stop here"
        elif step.exit == NEVER:
            then = "its answer only informs the later stages"
        else:
            then = f"one stops here if its probability is above {step.exit:g}"
        lines.append(f"  {number + 1}. {step.stage} gets {asked}; {then}.")
    if plan.dropped:
        lines.append(f"  Not worth asking: {', '.join(plan.dropped)}.")

    _, _, cost = scored.outcomes(plan)
    if not scored.cost[scored.dearest].any():
        return [*lines, "  No stage's cost is known, so cost played no part."]
    cap = "" if budget is None else f" (the budget is {budget:g})"
    whole = f"asking {scored.dearest} every question"
    return [*lines, f"  Mean cost: {cost.mean():.2f} of {whole}{cap}."]


def alternatives(
    planner: Planner, plan: Plan, scored: Scored, certificate: Certificate
) -> pd.DataFrame:
    """The table `Certificate.alternatives`."""
    answered = certificate.stages["answered"].sum()
    risk = certificate.stages["wrong"].sum() / answered

    def row(name: str, stage: Stage, cost: np.ndarray) -> tuple[str, float, float]:
        return name, float(cost.mean()), 100 * Curve.of(stage).coverage_at(risk)

    _, _, cost = scored.outcomes(plan)
    rows = [("certified", float(cost.mean()), certificate.coverage)]
    first = next(iter(scored.said))
    for name, said in scored.said.items():
        cost = scored.cost[name]
        if scored.needs_first and name != first and name != scored.dearest:
            cost = cost + scored.cost[first]
        rows.append(
            row(f"{name} alone", Stage(said.confidence, scored.right[name]), cost)
        )
    for terms in _OTHER_TERMS:
        other = planner.as_plan(planner.ending(plan.stages[-1], terms))
        probability, right, cost = scored.outcomes(other)
        rows.append(row("other plans", Stage(probability, right), cost))
    return pd.DataFrame(rows, columns=["name", "cost", "coverage"])
