"""`postabs train`: train or fit a model."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import postabs
from postabs.cli import options as o
from postabs.cli.writing import resumable
from postabs.errors import InputError, argument
from postabs.io.storage import check_output_folder

if TYPE_CHECKING:
    import pandas as pd


class Trainable(StrEnum):
    reader = "reader"
    retop = "retop"
    reranker = "reranker"
    calibrator = "calibrator"
    fuse = "fuse"


ReaderName = Annotated[
    str | None,
    Option(help="The reader to fit for (default mini), or to train further."),
]
Base = Annotated[str | None, Option(help="The encoder to begin from.")]
Epochs = Annotated[float | None, Option(help="Passes over the examples (1).")]
BatchSize = Annotated[int | None, Option(help="Examples in a step (16; for retop 32).")]
LearningRate = Annotated[
    float | None, Option(help="1e-3 for an adapter, and 5e-5 for every weight.")
]
Rank = Annotated[
    int | None,
    Option(help="Of the LoRA adapter (48; for retop 24); 0 trains every weight."),
]
Layers = Annotated[int | None, Option(help="Keep only this many of the base's layers.")]
Dropout = Annotated[
    bool | None, Option("--dropout", help="Turn it on, as is wise for several epochs.")
]
CheckpointEvery = Annotated[
    int | None, Option(help="Steps between the states that a restart resumes from.")
]
Context = Annotated[
    str | None,
    Option(
        metavar="N|all|once",
        help="What REToP's model reads: N tokens around each candidate (16), the whole "
        "passage for each, or the passage once for all ten.",
    ),
]
AllTriples = Annotated[
    bool, Option("--all-triples", help="Train REToP on the whole top ten.")
]


def train(
    what: Trainable,
    questions: o.Questions,
    out: o.OutFolder,
    reader: ReaderName = None,
    base: Base = None,
    epochs: Epochs = None,
    batch_size: BatchSize = None,
    learning_rate: LearningRate = None,
    rank: Rank = None,
    layers: Layers = None,
    dropout: Dropout = None,
    checkpoint_every: CheckpointEvery = None,
    context: Context = None,
    all_triples: AllTriples = False,
    limit: o.Limit = None,
    precision: o.Precision = "fp32",
    match: o.MatchRule = "exact",
    normaliser: o.Normaliser = None,
    windows: o.Windows = None,
    max_answer: o.MaxAnswer = None,
    column: o.Columns = None,
    no_answer_text: o.NoAnswerText = None,
    encoding: o.Encoding = "utf-8",
    seed: o.Seed = 0,
) -> None:
    """Train a reader or REToP's model, or fit a learned method. Resumable."""
    from postabs.data.questions import is_sheet, require_labels
    from postabs.evaluation.matching import describe_rule

    recipe: dict[str, Any] = {
        "context": int(context) if context and context.isdecimal() else context,
        "epochs": epochs,
        "batch_size": batch_size,
        "learning_rate": learning_rate,
        "rank": rank,
        "layers": layers,
        "dropout": dropout,
        "checkpoint_every": checkpoint_every,
    }
    settings = {name: value for name, value in recipe.items() if value is not None}
    _refuse_unused(what, list(settings), base, match)
    check_output_folder(out, what)
    table = o.load_questions(
        questions,
        column,
        limit=limit,
        seed=seed,
        normaliser=normaliser,
        no_answer_text=no_answer_text,
        encoding=encoding,
    )
    if is_sheet(table):  # the system's own answers in it are no labels
        reviewed = postabs.Review(questions, encoding).labels()
        table = postabs.load(reviewed, limit=limit, seed=seed, normaliser=normaliser)
        print(f"Training on the {len(table)} answers that people gave.")
    require_labels(table, "training")

    if what == "reader":
        postabs.train_reader(table, out, base or reader, seed=seed, **settings)
    else:
        # These models learn which of a reader's answers are right, so they grade.
        rule = o.match_rule(match)
        print(describe_rule(table, rule))
        name = reader or "mini"
        model: Any = o.make_reader(
            name, precision=precision, windows=windows, max_answer=max_answer
        )
        if what == "retop":
            postabs.train_retop(
                table, out, model, base, all_triples=all_triples, seed=seed, **settings
            )
        else:
            _fit_method(what, table, model, rule, out)
    print(f"Saved the {what}: {out}")


def _refuse_unused(
    what: Trainable, settings: list[str], base: str | None, match: str
) -> None:
    if what == "retop" and match != "exact":
        raise InputError(
            f"REToP's model learns from exact matches, so {argument('match')} cannot "
            f"be {match}; the reranker and the calibrator take any rule"
        )
    if what not in ("reader", "retop") and (settings or base):
        unused = settings[0] if settings else "base"
        raise InputError(f"the {what} is no network, so it takes no {argument(unused)}")
    if what == "reader" and "context" in settings:
        raise InputError(f"{argument('context')} is for REToP's model, not a reader")


def _fit_method(
    what: Trainable, questions: "pd.DataFrame", reader: Any, rule: Any, out: Path
) -> None:
    from postabs.experiment import runs
    from postabs.methods.registry import make_method
    from postabs.models.processes import is_main_process

    method: Any = make_method(what.value, {})
    with resumable(out) as cache:
        candidates, _ = runs.read(questions, reader, cache)
        if is_main_process():
            method.fit(questions, candidates, reader, rule).save(out)
