"""Print the tables of docs/language-models.md from the record. No model runs."""

import numpy as np
import pandas as pd

import postabs
from postabs.evaluation.intervals import bootstrap
from postabs.evaluation.selective import Curve, Stage

SEQUENCE = "sequence probability"


def area(answers: pd.DataFrame) -> float:
    """The mean risk over all coverages."""
    stage = Stage(answers["confidence"].to_numpy(), answers["correct"].to_numpy())
    return Curve.of(stage).area()


def stages(run: postabs.Run) -> dict[str, pd.DataFrame]:
    """Each stage's answers, beginning with the likeliest single reply."""
    result = run.result(*run.methods, "retop,alpha=0")
    likeliest = postabs.best(run.candidates, np.exp(run.candidates["score"]))
    likeliest = likeliest.set_index("id").reindex(result.questions.index)
    blanks = {"confidence": 0.0, "correct": False, "work": 0.0}
    unmerged = likeliest[list(blanks)].fillna(blanks).astype({"correct": bool})
    answers = dict(result.answers)
    answers["auxiliary model alone"] = answers.pop("retop (new)")
    return {SEQUENCE: unmerged, **answers}


def other_readers(run: postabs.Run) -> dict[str, pd.DataFrame]:
    """The extractive study's readers on the same SQuAD questions."""
    result = postabs.load_runs()["SQuAD"].result("cascade")
    ids = run.questions["id"]
    return {
        "mini alone": result["reader"].loc[ids],
        "tinyroberta alone": result["cascade"].loc[ids],
    }


def against(
    retop: pd.DataFrame, other: pd.DataFrame, groups: pd.Series
) -> tuple[float, ...]:
    """How far REToP's area is below another's, in percent, with its interval."""

    def reduction(rows: np.ndarray) -> float:
        return 100 * (1 - area(retop.iloc[rows]) / area(other.iloc[rows]))

    return reduction(np.arange(len(groups))), *bootstrap(reduction, groups)


def main() -> None:
    """For each run: exact match, area, REToP's lead, and work in reader's passes."""
    for name, run in postabs.load_language_runs().items():
        answers = stages(run)
        if run.about.data.name == "SQuAD":
            answers |= other_readers(run)
        one_pass = answers["reader"]["work"].sum()
        print(f"\n{name}, {len(run.questions)} questions")
        for stage, table in answers.items():
            lead = against(answers["retop"], table, run.questions["group"])
            print(
                f"| {stage} | {100 * table['correct'].mean():.1f} | {area(table):.3f} "
                f"| {lead[0]:.0f} ({lead[1]:.0f} to {lead[2]:.0f}) "
                f"| {table['work'].sum() / one_pass:.2f} |"
            )


if __name__ == "__main__":
    main()
