"""What `fit` is asked to prove, and the two ways in which it does so."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from postabs.deploy.planning.account import alternatives, in_words
from postabs.deploy.planning.plan import Plan
from postabs.deploy.planning.scored import scored_stages
from postabs.deploy.planning.search import Planner
from postabs.errors import InputError, argument
from postabs.evaluation.certificate import Certificate
from postabs.experiment.promise import certify_stages
from postabs.experiment.result import Result


@dataclass(frozen=True)
class Proof:
    """A promise to be proved.

    Its methods take a `result`; its `stages` in order, each by its name there and in
    the system; and for each of its questions, whether that label `certifies`.

    Attributes:
        max_risk: The target.
        level: How sure the promise must be.
        independent: Whether new questions will be on these same documents.
        budget: The most that a question may cost, where the dearest stage is 1.
        labels: How many the user gave, for any purpose.
    """

    max_risk: float
    level: float
    independent: bool
    budget: float | None
    labels: int

    def of_sequence(
        self,
        result: Result,
        stages: Mapping[str, str],
        certifies: np.ndarray,
        stops: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> Certificate:
        """Certify stages that share a threshold, or that have a plan's `stops`."""
        rows = np.flatnonzero(certifies)
        return certify_stages(
            result.subset(rows),
            stages,
            self.max_risk,
            self.level,
            self.independent,
            stops,
            set_aside=self.labels - len(rows),
        )

    def of_plan(
        self,
        result: Result,
        stages: Mapping[str, str],
        certifies: np.ndarray,
        candidates: pd.DataFrame | None,
    ) -> tuple[Plan, Certificate]:
        """Plan on the other labels first. `candidates` is as in `scored_stages`."""
        scored = scored_stages(result, stages, candidates)
        if self.budget is not None and not scored.cost[scored.dearest].any():
            raise InputError(
                f"{argument('budget')} needs the stages' costs, and none is known; "
                "give the log a `cost` column"
            )
        planner = Planner(scored, np.flatnonzero(~certifies), self.max_risk)
        plan = planner.best(self.budget)

        testing = scored.take(np.flatnonzero(certifies))
        kept = {name: shown for name, shown in stages.items() if shown in plan.stages}
        certificate = self.of_sequence(result, kept, certifies, testing.stops(plan))
        return plan, replace(
            certificate,
            plan=in_words(plan, testing, self.budget),
            alternatives=alternatives(planner, plan, testing, certificate),
        )
