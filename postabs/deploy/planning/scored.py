"""Every stage's graded answers to the labelled questions, as planning needs them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from postabs.deploy.planning.odds import Said
from postabs.deploy.planning.plan import Plan, Stops
from postabs.experiment.answers import READER
from postabs.experiment.prices import paid_in
from postabs.experiment.result import Result


@dataclass(frozen=True)
class Scored:
    """Each attribute but the last is by stage, in order, with a value a question.

    Attributes:
        said: The answers.
        right: Whether each is right.
        cost: What each cost, where 1 is the mean for the dearest stage. All are 0 if
            no cost is known.
        needs_first: Whether the first stage is asked in any plan, as the others work
            on its candidates.
    """

    said: dict[str, Said]
    right: dict[str, np.ndarray]
    cost: dict[str, np.ndarray]
    needs_first: bool

    def __len__(self) -> int:
        return len(self.right[self.dearest])

    @property
    def dearest(self) -> str:
        return max(self.cost, key=lambda stage: self.cost[stage].mean())

    def take(self, rows: np.ndarray) -> "Scored":
        """The same for some of the questions."""
        return Scored(
            {stage: said.take(rows) for stage, said in self.said.items()},
            {stage: right[rows] for stage, right in self.right.items()},
            {stage: cost[rows] for stage, cost in self.cost.items()},
            self.needs_first,
        )

    def stops(self, plan: Plan) -> Stops:
        """Where a plan would stop each of the questions."""
        return plan.follow(lambda stage, rows: self.said[stage].take(rows), len(self))

    def outcomes(self, plan: Plan) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each question under a plan: its probability, if it is right, its cost."""
        stops = self.stops(plan)
        right = np.array([self.right[stage] for stage in plan.stages])
        so_far = np.cumsum([self.cost[stage] for stage in plan.stages], axis=0)
        where = (stops.step, np.arange(len(self)))
        return stops.probability, right[where], so_far[where]


def scored_stages(
    result: Result, stages: Mapping[str, str], candidates: pd.DataFrame | None
) -> Scored:
    """What planning needs of a result.

    Args:
        result: Every stage's graded answers.
        stages: In order, each one's name in the result and in the system.
        candidates: The reader's, if the other stages work on them; None for a log
            whose models are the only stages.
    """
    # Beside a server's tokens or a log's amounts, work on this machine is free.
    is_paid = any("cost" in paid_in(result[name]) for name in [READER, *stages])
    unit = "cost" if is_paid else "work"

    def cost_of(name: str) -> np.ndarray:
        table = result[name]
        return table[unit].to_numpy(float) if unit in table else np.zeros(len(table))

    said = {}
    right = {}
    cost = {}
    for name, shown in stages.items():
        said[shown] = Said.of(result[name].reset_index(), candidates)
        right[shown] = result[name]["correct"].to_numpy()
        cost[shown] = cost_of(name)
    if READER not in stages:  # it still runs, for the first method
        first = next(iter(cost))
        cost[first] = cost[first] + cost_of(READER)
    dearest = max(own.mean() for own in cost.values())
    shares = {stage: own / (dearest or 1) for stage, own in cost.items()}
    return Scored(said, right, shares, needs_first=candidates is not None)
