"""`postabs run`: compare methods on labelled questions."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import postabs
from postabs.cli import options as o
from postabs.cli.writing import resumable
from postabs.io.storage import check_output_folder

if TYPE_CHECKING:
    import pandas as pd

    from postabs.experiment.record import Run


def run(
    out: o.OutFolder,
    questions: o.Questions = "sample",
    reader: o.ReaderName = "mini",
    method: o.Methods = None,
    prompt: o.Prompt = None,
    abstain: o.Abstain = None,
    limit: o.Limit = None,
    precision: o.Precision = "fp32",
    match: o.MatchRule = "exact",
    windows: o.Windows = None,
    max_answer: o.MaxAnswer = None,
    no_answer: o.NoAnswer = None,
    column: o.Columns = None,
    no_answer_text: o.NoAnswerText = None,
    normaliser: o.Normaliser = None,
    encoding: o.Encoding = "utf-8",
    seed: o.Seed = 0,
) -> None:
    """Compare methods on labelled questions, and write a report.

    The default methods are retop and reranker; for a language model, retop; and for a
    log, none.
    """
    from postabs.data.questions import require_labels
    from postabs.evaluation.matching import describe_rule
    from postabs.models.processes import is_main_process

    check_output_folder(out, "run")
    table = o.load_for(
        questions,
        reader,
        method,
        column,
        abstain,
        limit=limit,
        seed=seed,
        no_answer_text=no_answer_text,
        normaliser=normaliser,
        encoding=encoding,
    )
    require_labels(table, "`run`")
    _warn_of_absent_answers(table)
    rule = o.match_rule(match)
    model = o.make_reader(
        reader,
        precision=precision,
        windows=windows,
        max_answer=max_answer,
        no_answer=no_answer,
        prompt=prompt,
    )
    methods = method or None
    with resumable(out) as cache:
        done = postabs.run(table, model, methods, match=rule, seed=seed, cache=cache)
        if is_main_process():
            _save_and_tell(done, describe_rule(table, rule), out)


def _warn_of_absent_answers(questions: "pd.DataFrame") -> None:
    from postabs.deploy.survey import not_in_passage

    absent = not_in_passage(questions)
    if absent:
        warnings.warn(
            f"The gold answer is not in the passage for {len(absent)} questions "
            f"(first: id '{absent[0]}'). Spreadsheets rewrite dates and numbers, so "
            "check that the labels are as they were typed.",
            stacklevel=1,
        )


def _save_and_tell(done: "Run", rule: str, out: Path) -> None:
    """Write the run with its report, and print what the report opens with."""
    from postabs.display import report
    from postabs.display.conclusion import conclude
    from postabs.display.findings import Findings

    findings = Findings.of(done.result())
    files = {
        "report.html": report.report_page(done, findings, rule),
        "summary.json": report.summary_json(done, findings),
    }
    done.save(out, files=files)

    for sentence in report.mismatches(done):
        warnings.warn(sentence, stacklevel=1)
    reader = done.about.reader.title
    print(f"{done.title}: {len(done.questions)} questions, read by {reader}")
    print(rule)
    labels = {name: f"{name} (with a person)" for name in findings.result.human}
    table = report.summary_text(findings).rename(labels)
    print(table.to_string(index_names=False), end="\n\n")
    conclusion = conclude(findings)
    print(conclusion.verdict)
    for reason in conclusion.reasons:
        print(f"- {reason}")
    print(f"Report: {out / 'report.html'}")
