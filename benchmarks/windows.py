"""What reading only the best windows does to F1, and how many windows are read.

    python benchmarks/windows.py SET READER QUESTIONS [WINDOWS ...]

The set "articles" is training data made long: each held-out question of SQuAD train is
put to its whole article. The default was chosen there.
"""

import pandas as pd
import typer

import postabs


def whole_articles() -> pd.DataFrame:
    questions = postabs.load("squad-train-heldout")
    paragraphs = questions.drop_duplicates("context").groupby("group")["context"]
    articles = questions["group"].map(paragraphs.agg("\n".join))
    table = questions[["id", "question", "answers"]].assign(context=articles)
    return postabs.load(table, normaliser="squad")


def main(source: str, reader: str, limit: int, windows: list[str]) -> None:
    """Print a row for each number of windows, such as 4 or all."""
    whole = whole_articles() if source == "articles" else source
    questions = postabs.load(whole, limit=limit, seed=7)
    for count in windows:
        model = postabs.Reader(reader, windows=count if count == "all" else int(count))
        top = postabs.grade(questions, model.read(questions, top=1))
        exact = 100 * top["correct"].mean()
        f1 = 100 * top["f1"].mean()
        print(
            f"| {count} | {exact:.1f} | {f1:.1f} | {top['work'].mean():.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    typer.run(main)
