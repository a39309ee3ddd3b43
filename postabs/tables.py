"""Tables across runs, as the paper lays them out, and the paper's own figures.

Each takes `runs`, a dict of `Run` by name, such as `postabs.load_runs()` returns.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from postabs.errors import InputError
from postabs.experiment.answers import READER
from postabs.experiment.record import Run
from postabs.experiment.result import PAPER_THRESHOLDS, Result
from postabs.methods.base import Method
from postabs.methods.human import HumanIntervention
from postabs.methods.retop import REToP

Runs = Mapping[str, Run]
ALPHAS = (0.3, 0.4, 0.5, 0.6, 0.65, 0.7)
_PUBLISHED = Path(__file__).with_name("data") / "published"
_PUBLISHED_INDEX = {
    "thresholds": ["method", "set", "threshold"],
    "totals": ["set"],
    "human": ["set"],
    "sizes": ["set"],
}


def published(table: str) -> pd.DataFrame:
    """Varshney and Baral's own figures, to set beside ours.

    Args:
        table: "thresholds" (their Tables 1 and 5), "totals" (2), "human" (3) or
            "sizes" (4).

    Returns:
        That table by set, in the units of `by_threshold`, `total_by_method`, `human`
        and `sizes`.
    """
    if table not in _PUBLISHED_INDEX:
        raise InputError(f"no table '{table}': there are {', '.join(_PUBLISHED_INDEX)}")
    return pd.read_csv(_PUBLISHED / f"{table}.csv", index_col=_PUBLISHED_INDEX[table])


def having(runs: Runs, *methods: str) -> dict[str, Run]:
    """Keep the runs that hold some methods.

    Args:
        runs: By name.
        methods: Their names.

    Returns:
        The runs that hold all of them.
    """
    return {name: run for name, run in runs.items() if set(methods) <= set(run.methods)}


def sizes(runs: Runs) -> pd.DataFrame:
    """How large each set is, and how well it is read (the paper's Table 4).

    Args:
        runs: By name.

    Returns:
        By set: its numbers of `questions` and `passages`, whether it is a `sample`, and
        the reader's accuracy, `f1` and `aurc` as in `Result.summary`.
    """
    rows = {}
    for name, run in runs.items():
        result = run.result(READER)
        scores = result.summary().loc[READER, [result.accuracy_column, "f1", "aurc"]]
        rows[name] = {
            "questions": len(run.questions),
            "passages": run.questions["passage_id"].nunique(),
            "sample": run.about.data.sample,
            **scores,
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("set")


def by_threshold(
    runs: Runs, method: str, thresholds: Sequence[float] = PAPER_THRESHOLDS
) -> pd.DataFrame:
    """What a method gains after the reader, threshold by threshold (Tables 1 and 5).

    Args:
        runs: By name. Those without the method are left out.
        method: Its name.
        thresholds: By default the paper's seven.

    Returns:
        By set and threshold, the columns of `Result.improvement`, in percent.
    """
    tables = {}
    for name, run in having(runs, method).items():
        tables[name] = run.result(method).improvement(method, thresholds)
    return pd.concat(tables, names=["set"])


def totals(
    runs: Runs, methods: Sequence[Method | str], intervals: bool = False
) -> pd.DataFrame:
    """Compare methods on each set, on the questions that all of them scored.

    Args:
        runs: By name.
        methods: Names or methods. A run leaves out those that it cannot serve.
        intervals: Whether to add each total's 95% interval.

    Returns:
        By set and method, the columns of `Result.summary` and the number of
        `questions`.
    """
    tables = {}
    for name, run in runs.items():
        served = [method for method in methods if run.serves(method)]
        if served:
            result = run.result(*served)
            summary = result.summary(intervals=intervals)
            tables[name] = summary.assign(questions=len(result.questions))
    return pd.concat(tables, names=["set"])


def total_by_method(runs: Runs, methods: Sequence[str]) -> pd.DataFrame:
    """Each method's total improvement, laid out as the paper's Table 2.

    Args:
        runs: By name.
        methods: Their names.

    Returns:
        A row a set and a column a method, in percentage points. Each total is on all
        the questions that its own method scored.
    """
    columns: dict[str, dict[str, float]] = {method: {} for method in methods}
    for method in methods:
        for name, run in runs.items():
            if run.serves(method):
                columns[method][name] = run.result(method).total()
    return pd.DataFrame(columns, pd.Index(runs, name="set")).dropna(how="all")


def by_alpha(runs: Runs, alphas: Iterable[float] = ALPHAS) -> pd.DataFrame:
    """How REToP's gain depends on the weight of the reader's probability.

    Args:
        runs: By name. Those without REToP are left out.
        alphas: The weights, from 0 to 1.

    Returns:
        The total improvement in percentage points: a row a set, a column an alpha.
    """
    alphas = list(alphas)
    rows = {}
    for name, run in having(runs, "retop").items():
        attempts = [
            run.choose(REToP(alpha)).assign(method=str(number))
            for number, alpha in enumerate(alphas)
        ]
        result = Result(run.scored_by("retop"), run.candidates, pd.concat(attempts))
        rows[name] = [result.total(method) for method in result.methods]
    return pd.DataFrame(rows, pd.Index(alphas, name="alpha")).T.rename_axis("set")


def human(runs: Runs, n: int = 2) -> pd.DataFrame:
    """The risk when a perfect person picks among the top answers (Table 3).

    Args:
        runs: By name.
        n: How many answers they are offered.

    Returns:
        By set and threshold, the columns of `Result.human_effort`.
    """
    tables = {}
    for name, run in runs.items():
        tables[name] = run.result(HumanIntervention(n)).human_effort()
    return pd.concat(tables, names=["set"])
