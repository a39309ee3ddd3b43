"""`postabs train`: train or fit a model."""

from enum import StrEnum
from typing import Annotated, Any

from typer import Option

import postabs
from postabs.cli import options as o
from postabs.cli.writing import resumable
from postabs.errors import InputError
from postabs.io.storage import check_output_folder


class Trainable(StrEnum):
    reader = "reader"
    retop = "retop"
    reranker = "reranker"
    calibrator = "calibrator"


def train(
    what: Trainable,
    questions: o.Questions,
    out: o.OutFolder,
    reader: Annotated[
        str | None,
        Option(help="The reader to fit for (default mini), or to train further."),
    ] = None,
    base: Annotated[str | None, Option(help="The encoder to begin from.")] = None,
    epochs: float | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    rank: Annotated[
        int | None,
        Option(help="Of the LoRA adapter (48; for retop 24); 0 trains every weight."),
    ] = None,
    layers: Annotated[
        int | None, Option(help="Keep only this many of the base's layers.")
    ] = None,
    dropout: Annotated[
        bool | None,
        Option("--dropout", help="Turn it on, as is wise for several epochs."),
    ] = None,
    checkpoint_every: Annotated[
        int | None, Option(help="Steps between the states that a restart resumes from.")
    ] = None,
    all_triples: Annotated[
        bool, Option("--all-triples", help="Train REToP on the whole top ten.")
    ] = False,
    limit: o.Limit = None,
    precision: o.Precision = "fp32",
    match: o.MatchRule = "exact",
    max_answer: o.MaxAnswer = 30,
    column: o.Columns = None,
    no_answer_text: o.NoAnswerText = None,
    encoding: o.Encoding = "utf-8",
    seed: o.Seed = 0,
) -> None:
    """Train a reader or REToP's auxiliary model, or fit the reranker or the calibrator. Resumable."""
    from postabs.data.questions import require_labels
    from postabs.experiment import runs
    from postabs.methods.registry import make_method

    check_output_folder(out, what)
    table = o.load_questions(
        questions,
        column,
        limit=limit,
        seed=seed,
        no_answer_text=no_answer_text,
        encoding=encoding,
    )
    require_labels(table, "training")
    given = {
        "epochs": epochs,
        "batch_size": batch_size,
        "learning_rate": learning_rate,
        "rank": rank,
    }
    given |= {
        "layers": layers,
        "dropout": dropout,
        "checkpoint_every": checkpoint_every,
    }
    recipe = {name: value for name, value in given.items() if value is not None}
    if what == "reader":
        postabs.train_reader(table, out, base or reader, seed=seed, **recipe)
    else:
        model = postabs.Reader(
            reader or "mini", precision=precision, max_answer=max_answer
        )
        if what == "retop":
            postabs.train_retop(
                table, out, model, base, all_triples=all_triples, seed=seed, **recipe
            )
        elif recipe or base:
            raise InputError(
                f"the {what} is trees, so it takes no --{[*recipe, 'base'][0].replace('_', '-')}"
            )
        else:
            method: Any = make_method(what.value, {})
            rule = o.match_rule(match)
            with resumable(out) as cache:
                method.fit(table, runs.read(table, model, cache)[0], model, rule).save(
                    out
                )
    print(f"Saved the {what}: {out}")
