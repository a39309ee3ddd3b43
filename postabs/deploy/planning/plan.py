"""A plan: the stages that are asked, each with its probability and its exit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from postabs.deploy.planning.odds import Odds, Said, Witness
from postabs.evaluation.selective import ABSTAINED, answering_stage

ALWAYS = -1.0  # the exit of the last stage, which every probability exceeds
NEVER = 1.0  # that of a stage which only informs the later ones

# Takes a stage's name and the numbers of some questions, and gives its answers to them.
Ask = Callable[[str, np.ndarray], Said]


@dataclass(frozen=True)
class Step:
    """One stage of a plan.

    Attributes:
        stage: Its name.
        odds: Gives its probability of being right.
        exit: A question stops here if that probability is above this.
    """

    stage: str
    odds: Odds
    exit: float


class Stops(NamedTuple):
    """For each question, the number of the `step` where it stopped, and its chance."""

    step: np.ndarray
    probability: np.ndarray


@dataclass(frozen=True)
class Plan:
    """Where each question stops. The certified threshold says if it is then answered.

    So the cost does not depend on the threshold, and a budget holds at any.

    Attributes:
        steps: In order.
        dropped: The stages that did not help, and are never asked.
        needs_first: Whether the stages work on the reader's candidates, which then
            lend their support too. A log's models do not.
    """

    steps: tuple[Step, ...]
    dropped: tuple[str, ...]
    needs_first: bool

    @property
    def stages(self) -> list[str]:
        return [step.stage for step in self.steps]

    def follow(self, ask: Ask, questions: int) -> Stops:
        """Put questions to the stages. Certifying and answering both go through here.

        Args:
            ask: It is asked only about the questions that reach a stage.
            questions: How many there are.
        """
        stops = Stops(np.zeros(questions, int), np.zeros(questions))
        waiting = np.arange(questions)
        earlier: list[Witness] = []
        for number, step in enumerate(self.steps):
            if len(waiting) == 0:
                break
            said = ask(step.stage, waiting)
            probability = step.odds.probability(said, earlier)
            stops.step[waiting] = number
            stops.probability[waiting] = probability

            stage = pd.DataFrame({"confidence": probability})
            goes_on = answering_stage([stage], step.exit) == ABSTAINED
            earlier.append(Witness(said.key, probability))
            earlier = [witness.take(goes_on) for witness in earlier]
            waiting = waiting[goes_on]
        return stops

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Plan":
        """The plan whose `asdict` is `stored`."""
        steps = []
        for step in stored["steps"]:
            odds = step["odds"] | {"weights": tuple(step["odds"]["weights"])}
            steps.append(Step(step["stage"], Odds(**odds), step["exit"]))
        return cls(tuple(steps), tuple(stored["dropped"]), stored["needs_first"])
