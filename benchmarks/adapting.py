"""Print a row of the table in docs/adapting.md.

    python benchmarks/adapting.py SET --seed N

`mini` and the reranker are fitted on about 1,000 labels at 20% risk, with and without
an adapter, and then answer up to 1,000 questions on other passages.
"""

import time

import pandas as pd
import typer

import postabs

LABELS = 1000
MAX_RISK = 0.2


def outcome(system: postabs.System, test: pd.DataFrame, is_new: pd.Series) -> str:
    """Coverage and risk on all the test questions, and on those that do not recur."""
    sheet = system.answer(test, options=0)
    graded = postabs.grade(test, sheet[["id"]].assign(text=sheet["answer"]))
    cells = []
    for rows in (slice(None), is_new.to_numpy()):
        answered = (sheet["status"] != "abstained")[rows]
        risk = 1 - graded["correct"][rows][answered].mean()
        cells.append(f"{100 * answered.mean():.1f} ({100 * risk:.1f})")
    return " | ".join(cells)


def main(name: str, seed: int = 0) -> None:
    """For each system: coverage (risk) on all, on new questions, and seconds to fit."""
    questions = postabs.load(name)
    labelled, others = postabs.split_by_group(questions, LABELS / len(questions), seed)
    test = postabs.load(others, limit=1000, seed=seed)
    is_new = ~test["question"].isin(labelled["question"])
    print(f"{name}: {len(labelled)} labels; {is_new.sum()} of {len(test)} are new")
    for adapt in (False, True):
        started = time.perf_counter()
        system = postabs.System("mini")
        try:
            system.fit(labelled, MAX_RISK, adapt=adapt, seed=seed, quiet=True)
        except postabs.CannotCertify as refusal:
            print(f"| {system.reader.name} | {refusal} |", flush=True)
            continue
        seconds = time.perf_counter() - started
        cells = outcome(system, test, is_new)
        print(f"| {system.reader.name} | {cells} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
