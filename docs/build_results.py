"""Write `results.md` and `results/*.csv` from the recorded study.

The page's words are in `results.md.jinja`.
"""

from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

import postabs
from postabs import tables

HERE = Path(__file__).parent


def _cell(value: Any, column: Any, digits: int) -> str:
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return str(value)
    if column == "area":
        digits = 3
    return f"{value:.{digits}f}"


def markdown(table: pd.DataFrame, digits: int = 1) -> str:
    """A table and its row labels, in Markdown."""
    flat = table.reset_index()
    lines = [list(map(str, flat)), ["---"] * flat.shape[1]]
    for _, row in flat.astype(object).iterrows():
        lines.append([_cell(value, column, digits) for column, value in row.items()])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def with_the_paper(
    here: pd.DataFrame, paper: pd.DataFrame, runs: tables.Runs
) -> pd.DataFrame:
    """Two tables by set, with each set's row of ours above the paper's."""
    both = pd.concat({"here": here, "paper": paper}, names=["source"])
    return both.swaplevel().reindex(list(runs), level="set")


def by_threshold(runs: tables.Runs, method: str) -> pd.DataFrame:
    """Tables 1 and 5, with coverage / risk / the reader's risk in each cell."""

    def cells(table: pd.DataFrame) -> pd.DataFrame:
        numbers = table[["coverage", "risk", "reader risk at new coverage"]]
        return numbers.map("{:.1f}".format).agg(" / ".join, axis=1).unstack()

    here = cells(tables.by_threshold(runs, method))
    paper = cells(tables.published("thresholds").loc[method])
    return with_the_paper(here, paper, runs)


def human(runs: tables.Runs) -> pd.DataFrame:
    """Table 3."""
    here = tables.human(runs)["risk"].unstack()
    paper = tables.published("human").rename(columns=float)
    return with_the_paper(here, paper, runs)


def summaries(runs: tables.Runs, *methods: str) -> pd.DataFrame:
    """Methods and sequences, on the questions that all of their stages scored."""
    stages = dict.fromkeys("+".join(methods).split("+"))
    parts = {}
    for name, run in runs.items():
        result = run.result(*stages)
        summary = result.summary(["reader", *methods], intervals=True)
        parts[name] = summary.assign(questions=len(result.questions))
    return postabs.readable(pd.concat(parts, names=["set"]))


def whole_areas(runs: tables.Runs) -> pd.DataFrame:
    """Unrounded areas, by set and method, for the sets that are no samples."""
    areas = {}
    for name, run in runs.items():
        if not run.about.data.sample:
            areas[name] = run.result("retop", "fuse").summary()["aurc"]
    return pd.DataFrame(areas).T


def by_options(run: postabs.Run) -> pd.DataFrame:
    """What a person's choice buys, as they are offered more answers."""
    efforts = {}
    for options in range(2, 6):
        efforts[options] = run.result(postabs.HumanIntervention(options)).human_effort()
    return pd.concat(efforts, names=["options"]).round(1)


def further_tables(runs: tables.Runs, squad2: postabs.Run) -> dict[str, pd.DataFrame]:
    """What the page links to, by the name of its CSV file."""
    chain = runs["SQuAD"].result("reranker", "cascade")
    thresholds = [0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
    return {
        "methods": summaries(runs, "merge", "calibrator", "reranker", "retop", "fuse"),
        "ensembling": summaries(runs, "retop", "ensemble-mean", "ensemble-max"),
        "sequences": summaries(
            runs, "reranker", "cascade", "reranker+retop", "reranker+cascade"
        ),
        "cascade_by_stage": chain.by_stage("reranker+cascade", thresholds).round(1),
        "retop_by_alpha": tables.by_alpha(runs).round(1),
        "human_by_options": by_options(runs["SQuAD"]),
        "squad2_methods": summaries(
            {"SQuAD2": squad2}, "merge", "calibrator", "reranker"
        ),
    }


def main() -> None:
    runs = postabs.load_runs()
    squad2 = runs.pop("SQuAD2")
    further = further_tables(runs, squad2)
    (HERE / "results").mkdir(exist_ok=True)
    for name, table in further.items():
        table.to_csv(HERE / "results" / f"{name}.csv", lineterminator="\n")

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE),
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["md"] = markdown
    page = environment.get_template("results.md.jinja").render(
        runs=runs,
        squad=runs["SQuAD"],
        squad2=squad2,
        further=further,
        precise=whole_areas(runs),
        by_threshold=by_threshold,
        human=human,
        tables=tables,
        postabs=postabs,
    )
    (HERE / "results.md").write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
