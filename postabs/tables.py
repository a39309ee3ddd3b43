"""Tables across runs, as the paper lays them out, and the paper's own figures to set beside them."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from postabs.experiment.result import GIVEN, PAPER_THRESHOLDS, Result
from postabs.experiment.runs import Run
from postabs.methods.base import Method
from postabs.methods.human import HumanIntervention
from postabs.methods.retop import REToP

Runs = Mapping[str, Run]
ALPHAS = (0.3, 0.4, 0.5, 0.6, 0.65, 0.7)


def published(table: str) -> pd.DataFrame:
    """Varshney and Baral's `thresholds` (Tables 1 and 5), `totals` (2), `human` (3) or `sizes` (4)."""
    path = Path(__file__).with_name("data") / "published" / f"{table}.csv"
    return pd.read_csv(
        path,
        index_col=["method", "set", "threshold"] if table == "thresholds" else "set",
    )


def having(runs: Runs, *methods: str) -> dict[str, Run]:
    """The runs that hold all of these methods."""
    return {name: run for name, run in runs.items() if set(methods) <= set(run.methods)}


def sizes(runs: Runs) -> pd.DataFrame:
    """Table 4, with each reader's accuracy."""
    rows = {
        name: {
            "questions": len(run.questions),
            "passages": run.questions["passage_id"].nunique(),
            "sample": run.about["data"]["sample"],
            **run.result(GIVEN).summary().loc[GIVEN, ["exact", "f1", "aurc"]],
        }
        for name, run in runs.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("set")


def by_threshold(
    runs: Runs, method: str, thresholds: Sequence[float] = PAPER_THRESHOLDS
) -> pd.DataFrame:
    """Tables 1 and 5, with a row for each set and threshold."""
    tables = {
        name: run.result(method).improvement(method, thresholds)
        for name, run in having(runs, method).items()
    }
    return pd.concat(tables, names=["set"])


def totals(
    runs: Runs, methods: Sequence[Method | str], intervals: bool = False
) -> pd.DataFrame:
    """`Result.summary` for each set, on the questions that all of these methods scored."""
    tables = {}
    for name, run in runs.items():
        if scored := [method for method in methods if run.serves(method)]:
            result = run.result(*scored)
            tables[name] = result.summary(intervals=intervals).assign(
                questions=len(result.questions)
            )
    return pd.concat(tables, names=["set"])


def total_by_method(runs: Runs, methods: Sequence[str]) -> pd.DataFrame:
    """Table 2 as the paper lays it out. Each total is on all the questions that its own method scored."""
    columns = {
        method: {
            name: run.result(method).total()
            for name, run in runs.items()
            if run.serves(method)
        }
        for method in methods
    }
    return pd.DataFrame(columns, pd.Index(runs, name="set")).dropna(how="all")


def by_alpha(runs: Runs, alphas: Iterable[float] = ALPHAS) -> pd.DataFrame:
    """REToP's total improvement at each alpha."""
    alphas, rows = list(alphas), {}
    for name, run in having(runs, "retop").items():
        evidence = run.evidence_for(
            REToP()
        )  # it is graded, and so is whatever is chosen from it
        attempts = [
            REToP(alpha).choose(evidence).assign(method=str(n))
            for n, alpha in enumerate(alphas)
        ]
        result = Result(run.scored_by("retop"), run.candidates, pd.concat(attempts))
        rows[name] = [result.total(method) for method in result.methods]
    return pd.DataFrame(rows, pd.Index(alphas, name="alpha")).T.rename_axis("set")


def human(runs: Runs, n: int = 2) -> pd.DataFrame:
    """Table 3: the risk when a person picks among `n` answers, and how many questions they must look at."""
    tables = {
        name: run.result(HumanIntervention(n)).human_effort()
        for name, run in runs.items()
    }
    return pd.concat(tables, names=["set"])
