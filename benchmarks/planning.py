"""Print the table of docs/planning.md. No model runs.

    python benchmarks/planning.py FOLDER_OF_LOGS

A set of scored questions stands for the world. Each seeded trial draws 1,000
independent labels from it, and what they certify is judged on the whole world.
"""

from pathlib import Path

import numpy as np
import typer

import postabs
from postabs.deploy.planning.scored import Scored, scored_stages
from postabs.deploy.planning.search import Planner
from postabs.evaluation.selective import Stage, answering_stage
from postabs.evaluation.threshold_tests import Labels, ThresholdTests

LABELS = 1000
PLANNING = 125  # as `fit` shares them out
LOGS = {"triviaqa-llama": 0.05, "mmlu-llama": 0.1, "mmlu-qwen-gpt": 0.1}
RERANKED = [
    ("SQuAD", 0.1),
    ("RelationExtraction", 0.2),
    ("BioASQ", 0.4),
    ("BioASQ", 0.5),
]

Outcome = tuple[float, float, bool]  # coverage, cost, and whether the promise is broken


def threshold_of(stages: list[Stage], risk: float, calibrated: bool = False) -> float:
    labels = Labels(stages, np.arange(len(stages[0].correct)), 1, calibrated)
    certified = ThresholdTests.of(labels, risk, 0.95).certified
    return np.inf if certified is None else certified


def shared(world: Scored, names: list[str], rows: np.ndarray, risk: float) -> Outcome:
    """These stages with one threshold, which every label certifies."""
    stages = [Stage(world.said[name].confidence, world.right[name]) for name in names]
    threshold = threshold_of([stage.take(rows) for stage in stages], risk)
    by = answering_stage(stages, threshold)
    cost = 0.0
    wrong = 0
    for number, name in enumerate(names):
        cost += np.mean(world.cost[name] * ((by < 0) | (by >= number)))
        wrong += np.sum((by == number) & ~world.right[name])
    return float(np.mean(by >= 0)), cost, bool(wrong > risk * np.sum(by >= 0))


def planned(
    world: Scored, rows: np.ndarray, risk: float, budget: float | None
) -> Outcome:
    plan = Planner(world.take(rows), np.arange(PLANNING), risk).best(budget)
    probability, right, cost = world.outcomes(plan)
    testing = Stage(probability, right).take(rows[PLANNING:])
    answered = probability > threshold_of([testing], risk, calibrated=True)
    wrong = np.sum(answered & ~right)
    return answered.mean(), cost.mean(), wrong > risk * answered.sum()


def report(title: str, world: Scored, risk: float, trials: int, is_log: bool) -> None:
    rng = np.random.default_rng(2027)
    draws = rng.integers(len(world), size=(trials, LABELS))
    names = list(world.said)

    def mean(outcomes: list[Outcome]) -> np.ndarray:
        return np.mean(outcomes, axis=0)

    alone = [
        mean([shared(world, [name], rows, risk) for rows in draws]) for name in names
    ]
    columns = [
        max(alone, key=lambda outcome: outcome[0]),
        mean([shared(world, names, rows, risk) for rows in draws]),
        mean([planned(world, rows, risk, None) for rows in draws]),
    ]
    if is_log:
        columns.append(mean([planned(world, rows, risk, 0.5) for rows in draws]))
    cells = [f"{100 * coverage:.1f} at {cost:.2f}" for coverage, cost, _ in columns]
    broken = ", ".join(f"{100 * outcome[2]:.1f}" for outcome in columns[2:])
    print(f"| {title} | {risk:.0%} | {' | '.join(cells)} | {broken} |", flush=True)


def world_of(run: postabs.Run, *methods: str, is_log: bool = False) -> Scored:
    result = run.result(*methods)
    names = {name: name for name in result.answers}
    return scored_stages(result, names, None if is_log else run.candidates)


def main(logs: Path, trials: int = 200) -> None:
    """Best stage alone, shared threshold, planned, and planned for a budget of 0.5."""
    for name, risk in LOGS.items():
        run = postabs.run(logs / f"{name}.csv.gz", "saved")
        report(name, world_of(run, is_log=True), risk, trials, is_log=True)
    runs = postabs.load_runs()
    cascade = world_of(runs["SQuAD"], "reranker", "cascade")
    report("SQuAD, with the cascade", cascade, 0.1, trials, is_log=False)
    for name, risk in RERANKED:
        report(name, world_of(runs[name], "reranker"), risk, trials, is_log=False)


if __name__ == "__main__":
    typer.run(main)
