"""Write `results.md` from the recorded study. The words are in `results.md.jinja`."""

from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

import postabs
from postabs import tables
from postabs.evaluation.metrics import readable
from postabs.evaluation.simulation import simulate

HERE = Path(__file__).parent
UNITS = {"questions": "id", "passages": "passage_id", "articles": "group"}


def markdown(table: pd.DataFrame, digits: int = 1) -> str:
    def cell(value: Any, column: Any) -> str:
        if pd.isna(value):
            return ""
        return (
            f"{value:.{3 if column == 'area' else digits}f}"
            if isinstance(value, float)
            else str(value)
        )

    flat = table.reset_index()
    lines = [list(map(str, flat)), ["---"] * flat.shape[1]]
    lines += [list(map(cell, row, flat)) for row in flat.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def beside_the_paper(runs: tables.Runs, method: str) -> pd.DataFrame:
    """Tables 1 and 5: a row for each set and source, with coverage / risk / reader risk in each cell."""
    sources = {
        "here": tables.by_threshold(runs, method),
        "paper": tables.published("thresholds").loc[method],
    }
    both = pd.concat(sources, names=["source"]).swaplevel(0, 1)
    shown = both["coverage"].map("{:.1f}".format) + both["risk"].map(" / {:.1f}".format)
    shown += both["reader risk at new coverage"].map(" / {:.1f}".format)
    return shown.unstack().reindex(list(runs), level="set")


def summaries(runs: tables.Runs, *methods: str) -> pd.DataFrame:
    """Of methods and sequences, on the questions that all of their stages scored."""
    stages = dict.fromkeys(
        stage for method in methods for stage in method.split("+") if stage != "reader"
    )
    results = {name: run.result(*stages) for name, run in runs.items()}
    parts = {
        name: r.summary(methods, intervals=True).assign(n=len(r.questions))
        for name, r in results.items()
    }
    return readable(pd.concat(parts, names=["set"])).drop(columns="F1")


def effort(run: postabs.Run) -> pd.DataFrame:
    by_options = {
        n: run.result(postabs.HumanIntervention(n)).human_effort() for n in range(2, 6)
    }
    risks = pd.DataFrame(
        {f"risk, {n} options": table["risk"] for n, table in by_options.items()}
    )
    return risks.assign(reviewed=by_options[2]["reviewed"])


def certification(
    result: postabs.Result, method: str, sizes: list[int], units: list[str]
) -> pd.DataFrame:
    questions = result.questions.reset_index()
    rows = {
        (method, labels, unit): simulate(
            result.stages(method), questions[UNITS[unit]], labels, trials=500
        )
        for labels in sizes
        for unit in units
    }
    return pd.DataFrame(rows).T.rename_axis(["system", "labels", "drawn as"])


def main() -> None:
    runs = postabs.load_runs()
    squad2 = runs.pop("SQuAD2")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE), keep_trailing_newline=True
    )
    environment.filters["md"] = markdown
    helpers = {
        work.__name__: work
        for work in (beside_the_paper, summaries, effort, certification, readable)
    }
    others = {name: run for name, run in runs.items() if name != "SQuAD"}
    page = environment.get_template("results.md.jinja").render(
        runs=runs,
        others=others,
        as_number=float,
        squad=runs["SQuAD"],
        squad2=squad2,
        tables=tables,
        postabs=postabs,
        pd=pd,
        **helpers,
    )
    (HERE / "results.md").write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
