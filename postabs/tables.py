"""Tables across runs, as the paper lays them out, and the paper's own figures.

Each takes `runs`, a dict of `Run` by name, such as `postabs.load_runs()` returns. A
method is a name, a text such as "retop,alpha=0.5", or an object.
"""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from postabs.errors import InputError
from postabs.experiment.answers import READER, Named
from postabs.experiment.record import Run
from postabs.experiment.result import PAPER_THRESHOLDS, Metrics, Result
from postabs.methods.human import HumanIntervention
from postabs.methods.registry import as_method, by_label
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


def sample_paraphrases() -> pd.DataFrame:
    """What the default paraphraser kept for six questions of the built-in sample.

    They are stored, so that no model loads. `EnsembleMean.paraphrases` writes more.

    Returns:
        Each `question`, a `paraphrase` of it, and their cosine `similarity`.
    """
    return pd.read_csv(_PUBLISHED.with_name("sample_paraphrases.csv"))


def having(runs: Runs, *methods: Named) -> dict[str, Run]:
    """Keep the runs that can measure some methods.

    Args:
        runs: By name.
        methods: Names or methods.

    Returns:
        The runs that serve all of them.
    """
    return {name: run for name, run in runs.items() if all(map(run.serves, methods))}


def _reason(runs: Runs, *methods: Named) -> str:
    """Why no run serves these methods, as the first one puts it."""
    for run in runs.values():
        for method in methods:
            lack = run.lack(method)
            if lack:
                return lack
    return "a table needs at least one run and one method"


def _having_or_refusal(runs: Runs, *methods: Named) -> dict[str, Run]:
    """`having`, for a table that would otherwise be empty."""
    suitable = having(runs, *methods)
    if not suitable:
        raise InputError(_reason(runs, *methods))
    return suitable


def _by_heading(methods: Iterable[Named] | Named) -> dict[str, Named]:
    """Methods in order, each under its text as given, or else its label."""
    if isinstance(methods, str) or not isinstance(methods, Iterable):
        methods = [methods]
    given = list(methods)
    texts = [method for method in given if isinstance(method, str)]
    objects = by_label(method for method in given if not isinstance(method, str))
    headed: dict[str, Named] = {}
    for method in given:
        if isinstance(method, str):
            headed[method] = method
        for label in objects:
            if objects[label] is method:
                headed[f"{label} (new)" if label in texts else label] = method
    return headed


def _runs_of_each(runs: Runs, methods: Mapping[str, Named]) -> dict[str, Runs]:
    """By heading, the runs that serve a method. None goes missing in silence."""
    served: dict[str, Runs] = {}
    for heading, method in methods.items():
        served[heading] = having(runs, method)
    if not any(served.values()):
        raise InputError(_reason(runs, *methods.values()))
    for heading, method in methods.items():
        if not served[heading]:
            reason = _reason(runs, method)
            warnings.warn(f"No run serves {heading}. {reason}", stacklevel=3)
    return served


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
    runs: Runs, method: Named, thresholds: Sequence[float] = PAPER_THRESHOLDS
) -> pd.DataFrame:
    """What a method gains after the reader, threshold by threshold (Tables 1 and 5).

    Args:
        runs: By name. Those without the method are left out.
        method: A name or a method.
        thresholds: By default the paper's seven.

    Returns:
        By set and threshold, the columns of `Result.improvement`, in percent.
    """
    tables = {}
    for name, run in _having_or_refusal(runs, method).items():
        tables[name] = run.result(method).improvement(thresholds=thresholds)
    return pd.concat(tables, names=["set"])


def totals(
    runs: Runs,
    methods: Sequence[Named],
    intervals: bool = False,
    metrics: Metrics = None,
) -> pd.DataFrame:
    """Compare methods on each set, on the questions that all of them scored.

    Args:
        runs: By name.
        methods: Names or methods. A run leaves out those that it cannot serve.
        intervals: Whether to add 95% intervals, as in `Result.summary`.
        metrics: Keys of `METRICS`, or "all", in place of the usual columns.

    Returns:
        By set and method, the columns of `Result.summary` and the number of
        `questions`.
    """
    headed = _by_heading(methods)
    runs_of = _runs_of_each(runs, headed)
    tables = {}
    for name, run in runs.items():
        served = [headed[heading] for heading in headed if name in runs_of[heading]]
        if served:
            result = run.result(*served)
            summary = result.summary(intervals=intervals, metrics=metrics)
            tables[name] = summary.assign(questions=len(result.questions))
    return pd.concat(tables, names=["set"])


def differences(
    runs: Runs, method: Named, minus: Named = READER, metrics: Metrics = None
) -> pd.DataFrame:
    """One method's metrics less another's on each set, with paired 95% intervals.

    Args:
        runs: By name. Those that cannot serve both methods are left out.
        method: A name or a method.
        minus: The one to subtract.
        metrics: Keys of `METRICS`, or "all"; by default those of `Result.summary`.

    Returns:
        By set, the columns of `Result.difference`, and the number of `questions` that
        both methods scored.
    """
    tables = {}
    for name, run in _having_or_refusal(runs, method, minus).items():
        # A result knows an object, but not a text such as "retop,alpha=0.5".
        own = method if run.knows(method) else as_method(method)
        rival = minus if run.knows(minus) else as_method(minus)
        result = run.result(own, rival)
        table = result.difference(own, rival, metrics)
        tables[name] = table.assign(questions=len(result.questions))
    return pd.concat(tables, names=["set"]).droplevel("method")


def total_by_method(runs: Runs, methods: Sequence[Named]) -> pd.DataFrame:
    """Each method's total improvement, laid out as the paper's Table 2.

    Args:
        runs: By name.
        methods: Names or methods.

    Returns:
        A row a set and a column a method, in percentage points. Each total is on all
        the questions that its own method scored.
    """
    headed = _by_heading(methods)
    columns = {}
    for heading, serving in _runs_of_each(runs, headed).items():
        column = {}
        for name, run in serving.items():
            column[name] = run.result(headed[heading]).total()
        columns[heading] = column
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
        result = Result(run.scored_by(REToP()), run.candidates, pd.concat(attempts))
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
