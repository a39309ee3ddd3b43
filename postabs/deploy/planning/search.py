"""Finding a plan that answers much and costs little.

A few labels fit each stage's probability. Plans are then judged by those probabilities
on all the questions, which reads no further label and is far steadier than counting a
handful of errors. A free choice among all plans would overfit, so there is one plan for
each stage that could come last, and the usual ending is left only for a clear gain.
"""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from postabs.deploy.planning.odds import Odds, Witness
from postabs.deploy.planning.plan import ALWAYS, NEVER, Plan, Step
from postabs.deploy.planning.scored import Scored
from postabs.errors import InputError, argument
from postabs.evaluation.selective import Stage, answering_stage
from postabs.methods.learned.logistic import chance_of, fit_weights

# These are in coverage, from 0 to 1.
PRICE = 0.08  # what we would give up to save the whole cost of the dearest stage
_FINE = 1000  # for each unit of cost beyond the budget
_WORTH_A_STAGE = 0.002
_WORTH_ANOTHER_ENDING = 0.05

_EXIT_QUANTILES = np.linspace(0.95, 0.05, 19)
_MARGINS = np.linspace(0.6, 0.9, 6)  # of the target: a certificate needs some room
_DOUBT = 0.8  # few labels show how an overruled answer does, so trust them less
_MOST_QUESTIONS = 10_000  # more would only slow the search

Stages = tuple[str, ...]


class Terms(NamedTuple):
    """What cost is worth in coverage, and the most that may be spent."""

    price: float
    budget: float = math.inf


@dataclass(frozen=True)
class Draft:
    """Some stages with their exits, and the coverage and cost that we expect."""

    stages: Stages
    exits: tuple[float, ...]
    coverage: float
    cost: float
    cost_bound: float  # the most that the mean cost is likely to be on new questions

    def worth(self, terms: Terms) -> float:
        excess = max(self.cost_bound - terms.budget, 0)
        return self.coverage - terms.price * self.cost - _FINE * excess


class Planner:
    """Searches for plans.

    Args:
        scored: All the labelled questions. Only their scores are read.
        learning: The numbers of those whose labels may be read too.
        max_risk: The target.
    """

    def __init__(self, scored: Scored, learning: np.ndarray, max_risk: float) -> None:
        others = np.setdiff1d(np.arange(len(scored)), learning)
        stride = math.ceil(len(scored) / _MOST_QUESTIONS)
        seen = scored.take(np.concatenate([learning, others[::stride]]))
        self.learning = np.arange(len(learning))
        self.right = {stage: own[self.learning] for stage, own in seen.right.items()}
        self.scored = replace(seen, right={})  # so no other label can be read
        self._fitted = cache(self._fit)
        self.max_risk = max(max_risk, self._lowest_useful_risk())

    def _lowest_useful_risk(self) -> float:
        """Below it no plan answers much, and the cheapest would win for that reason."""
        _, witnesses = self._fitted(tuple(self.scored.said))
        surest = max(len(witnesses[0].key) // 5, 1)
        risks = [1 - np.sort(each.probability)[-surest:].mean() for each in witnesses]
        return float(min(risks) / _MARGINS.mean())

    def best(self, budget: float | None = None) -> Plan:
        """The plan with most coverage, once each ending is made cheap at `PRICE`."""
        terms = Terms(PRICE, math.inf if budget is None else budget)
        drafts = [self.ending(last, terms) for last in self.scored.said]
        usual = drafts[-1]
        # A stage that costs nothing was not put last for being the strongest.
        is_dear = self.scored.cost[usual.stages[-1]].any()
        loyalty = _WORTH_ANOTHER_ENDING if is_dear else 0

        within = [draft for draft in drafts if draft.cost_bound <= terms.budget + 1e-9]
        if not within:
            cheapest = min(draft.cost_bound for draft in drafts)
            raise InputError(
                f"no plan is within {argument('budget')} {budget:g}: the cheapest "
                f"costs {cheapest:.2g} of the dearest stage alone"
            )
        chosen = max(within, key=lambda own: own.coverage + loyalty * (own is usual))
        return self.as_plan(chosen)

    def ending(self, last: str, terms: Terms) -> Draft:
        """Begin with the last stage, and add earlier ones while they are worth it."""
        order = list(self.scored.said)
        needed = {last, order[0]} if self.scored.needs_first else {last}
        best = self._with_exits(tuple(sorted(needed, key=order.index)), terms)
        while True:
            longer = [
                self._with_exits(
                    tuple(sorted([*best.stages, stage], key=order.index)), terms
                )
                for stage in order[: order.index(last)]
                if stage not in best.stages
            ]
            rival = max(longer, key=lambda draft: draft.worth(terms), default=best)
            if rival.worth(terms) < best.worth(terms) + _WORTH_A_STAGE:
                return best
            best = rival

    def as_plan(self, draft: Draft) -> Plan:
        odds, _ = self._fitted(draft.stages)
        steps = tuple(map(Step, draft.stages, odds, draft.exits))
        dropped = [stage for stage in self.scored.said if stage not in draft.stages]
        return Plan(steps, tuple(dropped), self.scored.needs_first)

    def _fit(self, stages: Stages) -> tuple[list[Odds], list[Witness]]:
        """Each of these stages' odds and probabilities, given those before it."""
        if not stages:
            return [], []
        fitted, earlier = self._fitted(stages[:-1])
        said = self.scored.said[stages[-1]]
        odds = Odds.fit(
            said.take(self.learning),
            [witness.take(self.learning) for witness in earlier],
            self.right[stages[-1]],
        )
        own = Witness(said.key, odds.probability(said, earlier))
        return [*fitted, odds], [*earlier, own]

    def _in_hindsight(self, stage: str, own: Witness, last: Witness) -> np.ndarray:
        """The chance that a stage is right, once the last stage has spoken too.

        A stage's own probability would make an early exit look free.
        """
        overruled = (own.key != last.key) & (last.probability > 0)
        log_odds = logit(own.probability.clip(1e-6, 1 - 1e-6))[:, None]
        rows = np.flatnonzero(overruled[self.learning])
        weights = fit_weights(log_odds[rows], self.right[stage][rows], [0.5], 0.4)
        if_overruled = _DOUBT * chance_of(log_odds, weights)
        otherwise = np.where(last.probability > 0, last.probability, own.probability)
        return np.where(overruled, if_overruled, otherwise)

    def _with_exits(self, stages: Stages, terms: Terms) -> Draft:
        """Move one exit at a time to where it is worth most."""
        _, witnesses = self._fitted(stages)
        # The next three are (stages, questions).
        probability = np.array([witness.probability for witness in witnesses])
        cost_so_far = np.cumsum([self.scored.cost[stage] for stage in stages], axis=0)
        chance = probability.copy()
        for number, stage in enumerate(stages[:-1]):
            chance[number] = self._in_hindsight(stage, witnesses[number], witnesses[-1])
        unlabelled = [Stage(row, np.empty(0)) for row in probability]
        questions = np.arange(probability.shape[1])

        def draft(exits: list[float]) -> Draft:
            where = (answering_stage(unlabelled, exits), questions)
            coverage = self._expected_coverage(probability[where], chance[where])
            cost = cost_so_far[where]
            margin = 1.65 * cost.std() / math.sqrt(len(cost))
            return Draft(
                stages, tuple(exits), coverage, cost.mean(), cost.mean() + margin
            )

        best = draft([NEVER] * (len(stages) - 1) + [ALWAYS])
        # Where all that follows is free, an exit could only fit noise.
        saves = cost_so_far[-1].sum() > cost_so_far.sum(axis=1)  # (stages,)
        backwards = np.flatnonzero(saves)[::-1].tolist()
        for number in backwards * min(len(backwards), 2):
            bars = np.quantile(probability[number], _EXIT_QUANTILES).round(4)
            for bar in bars.tolist():
                exits = list(best.exits)
                exits[number] = bar
                trial = draft(exits)
                if trial.worth(terms) > best.worth(terms):
                    best = trial
        return best

    def _expected_coverage(self, ranking: np.ndarray, chance: np.ndarray) -> float:
        """The coverage a little below the target risk, if each `chance` is true."""
        answered = np.arange(1, len(chance) + 1)
        risk = np.cumsum(1 - chance[np.argsort(-ranking)]) / answered
        lowest_from_here = np.minimum.accumulate(risk[::-1])[::-1]
        coverage = answered / len(chance)
        targets = self.max_risk * _MARGINS
        reached = np.interp(targets, lowest_from_here, coverage, left=0)
        # Accuracy tells apart plans that would all answer everything, or nothing.
        return float(reached.mean() + 0.01 * chance.mean())
