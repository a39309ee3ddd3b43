"""Commands that score, evaluate and train."""

import json
import warnings
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import postabs
from postabs.cli import options as o
from postabs.data.errors import InputError
from postabs.data.storage import check_output_folder, writing_file


def run(
    out: o.OutFolder,
    questions: o.Questions = "sample",
    reader: o.ReaderName = "mini",
    method: o.Methods = None,
    limit: o.Limit = None,
    precision: o.Precision = "fp32",
    match: o.MatchRule = "exact",
    max_answer: o.MaxAnswer = 30,
    no_answer: o.NoAnswer = None,
    column: o.Columns = None,
    no_answer_text: o.NoAnswerText = None,
    normaliser: o.Normaliser = None,
    encoding: o.Encoding = "utf-8",
    seed: o.Seed = 0,
) -> None:
    """Compare methods on labelled questions, and write a report. The default is retop and reranker."""
    from postabs.data.questions import require_labels
    from postabs.methods.registry import by_label
    from postabs.models.processes import is_main_process
    from postabs.result import readable
    from postabs.runs import DEFAULT_METHODS
    from postabs.survey import not_in_passage

    check_output_folder(out, "run")
    table = o.load_questions(
        questions,
        column,
        limit=limit,
        seed=seed,
        no_answer_text=no_answer_text,
        normaliser=normaliser,
        encoding=encoding,
    )
    require_labels(table, "`run`")
    if absent := not_in_passage(table):
        warnings.warn(
            f"The gold answer is not in the passage for {len(absent)} questions (first: id '{absent[0]}'). "
            "Spreadsheets rewrite dates and numbers, so check that the labels are as they were typed.",
            stacklevel=1,
        )
    methods, rule = by_label(method or DEFAULT_METHODS).values(), o.match_rule(match)
    model = postabs.Reader(reader, precision=precision, max_answer=max_answer, no_answer=no_answer)
    with o.resumable(out) as cache:
        done = postabs.run(table, model, methods, match=rule, seed=seed, cache=cache)
        if not is_main_process():
            return
        from postabs import report

        result = done.result()
        summary = result.summary(intervals=True)
        files = {
            "report.html": report.report_html(done, result, summary),
            "summary.json": report.summary_json(result, summary),
        }
        done.save(out, files=files)
    for sentence in report.mismatches(done):
        warnings.warn(sentence, stacklevel=1)
    print(f"{done.title}: {len(table)} questions, read by {model.name}")
    labels = {name: f"{name} (with a person)" for name in result.human}
    print(readable(summary).rename(labels).to_string(index_names=False))
    print(f"Report: {out / 'report.html'}")


def read(
    questions: o.Questions,
    out: o.OutFile,
    reader: o.ReaderName = "mini",
    limit: o.Limit = None,
    precision: o.Precision = "fp32",
    max_answer: o.MaxAnswer = 30,
    no_answer: o.NoAnswer = None,
    column: o.Columns = None,
    no_answer_text: o.NoAnswerText = None,
    encoding: o.Encoding = "utf-8",
    seed: o.Seed = 0,
) -> None:
    """Write each question's ten best candidates. No labels are needed."""
    from postabs import runs
    from postabs.data.sheets import check_writable
    from postabs.models.processes import is_main_process

    check_writable(out)
    o.check_not_input(out, questions)
    table = o.load_questions(
        questions, column, limit=limit, seed=seed, no_answer_text=no_answer_text, encoding=encoding
    )
    model = postabs.Reader(reader, precision=precision, max_answer=max_answer, no_answer=no_answer)
    with o.resumable(out) as cache:
        candidates, _ = runs.read(table, model, cache)
        if is_main_process():
            postabs.write_table(candidates, out)
            print(f"{len(candidates)} candidates for {len(table)} questions: {out}")


def evaluate(
    questions: o.Questions,
    predictions: Annotated[
        Path, Argument(help="JSON from question id to answer; the empty text is 'no answer'.")
    ],
    null_scores: Annotated[Path | None, Option(help="JSON from question id to its no-answer score.")] = None,
    null_threshold: Annotated[
        float, Option(help="A higher null score turns a prediction into 'no answer'.")
    ] = 1.0,
    column: o.Columns = None,
    no_answer_text: o.NoAnswerText = None,
    encoding: o.Encoding = "utf-8",
) -> None:
    """Print SQuAD 2.0's official scores."""
    from postabs.data.outputs import load_by_id

    table = o.load_questions(
        questions, column, no_answer_text=no_answer_text, encoding=encoding, need_context=False
    )
    nulls = load_by_id(null_scores, int | float, encoding) if null_scores else None
    scores = postabs.squad_scores(table, load_by_id(predictions, str, encoding), nulls, null_threshold)
    print(json.dumps(scores, indent=2))


def compare(
    questions: o.Questions,
    outputs: Annotated[Path, Argument(help="Any system's table of id, answer and confidence.")],
    second: Annotated[
        list[Path] | None, Option(help="Such a table of second attempts. May be repeated.")
    ] = None,
    abstain: Annotated[
        list[str] | None, Option(help="An answer that means 'I don't know'. May be repeated.")
    ] = None,
    by: Annotated[str | None, Option(help="Break the results down by this column.")] = None,
    max_risk: Annotated[
        float | None, Option(help="Also certify the attempts, in order, at this risk.")
    ] = None,
    confidence: o.Confidence = 0.95,
    plot: Annotated[Path | None, Option(help="Draw the risk-coverage curves to this image file.")] = None,
    match: o.MatchRule = "exact",
    column: o.Columns = None,
    output_column: Annotated[
        list[str] | None, Option(help="ROLE=NAME names the outputs' id, answer or confidence.")
    ] = None,
    no_answer_text: o.NoAnswerText = None,
    encoding: o.Encoding = "utf-8",
) -> None:
    """Evaluate, plot and certify another system's saved answers. No model is loaded."""
    from postabs.result import readable

    table = o.load_questions(
        questions, column, no_answer_text=no_answer_text, encoding=encoding, need_context=False
    )
    seconds = {str(path): path for path in second or []}
    options: dict[str, Any] = {"columns": o.column_names(output_column), "encoding": encoding}
    result = postabs.evaluate_outputs(
        table, outputs, seconds, abstain=abstain or (), match=o.match_rule(match), **options
    )
    print(readable(result.by(by) if by else result.summary(intervals=True)).drop(columns="cost").to_string())
    if plot:
        _draw(result, plot)
    if max_risk is not None:
        print(result.certify(max_risk, confidence))


def _draw(result: Any, path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{path}: a plot is written as .png, .svg or .pdf")
    with writing_file(path) as scratch:
        result.plot().figure.savefig(scratch)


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
        str | None, Option(help="The reader to fit for (default mini), or to train further.")
    ] = None,
    base: Annotated[str | None, Option(help="The encoder to begin from.")] = None,
    epochs: float | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    rank: Annotated[
        int | None, Option(help="Of the LoRA adapter (48; for retop 24); 0 trains every weight.")
    ] = None,
    layers: Annotated[int | None, Option(help="Keep only this many of the base's layers.")] = None,
    dropout: Annotated[
        bool | None, Option("--dropout", help="Turn it on, as is wise for several epochs.")
    ] = None,
    checkpoint_every: Annotated[
        int | None, Option(help="Steps between the states that a restart resumes from.")
    ] = None,
    all_triples: Annotated[bool, Option("--all-triples", help="Train REToP on the whole top ten.")] = False,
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
    from postabs import runs
    from postabs.data.questions import require_labels
    from postabs.methods.registry import make_method

    check_output_folder(out, what)
    table = o.load_questions(
        questions, column, limit=limit, seed=seed, no_answer_text=no_answer_text, encoding=encoding
    )
    require_labels(table, "training")
    given = {"epochs": epochs, "batch_size": batch_size, "learning_rate": learning_rate, "rank": rank}
    given |= {"layers": layers, "dropout": dropout, "checkpoint_every": checkpoint_every}
    recipe = {name: value for name, value in given.items() if value is not None}
    if what == "reader":
        postabs.train_reader(table, out, base or reader, seed=seed, **recipe)
    else:
        model = postabs.Reader(reader or "mini", precision=precision, max_answer=max_answer)
        if what == "retop":
            postabs.train_retop(table, out, model, base, all_triples=all_triples, seed=seed, **recipe)
        elif recipe or base:
            raise InputError(
                f"the {what} is trees, so it takes no --{[*recipe, 'base'][0].replace('_', '-')}"
            )
        else:
            method: Any = make_method(what.value, {})
            rule = o.match_rule(match)
            with o.resumable(out) as cache:
                method.fit(table, runs.read(table, model, cache)[0], model, rule).save(out)
    print(f"Saved the {what}: {out}")


def study(
    out: o.OutFolder,
    whole: Annotated[
        bool, Option("--whole", help="Run the slow methods on whole sets, not on samples.")
    ] = False,
) -> None:
    """Record every method on every public set, without text. Resumable."""
    from postabs.study import record_study

    with o.resumable(out) as cache:
        record_study(out, cache, whole)
    print(f"Recorded: {out}")
