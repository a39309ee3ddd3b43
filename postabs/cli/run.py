"""`postabs run`: compare methods on labelled questions."""

import warnings

import postabs
from postabs.cli import options as o
from postabs.cli.writing import resumable
from postabs.io.storage import check_output_folder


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
    from postabs.deploy.survey import not_in_passage
    from postabs.evaluation.metrics import readable
    from postabs.experiment.runs import DEFAULT_METHODS
    from postabs.methods.registry import by_label
    from postabs.models.processes import is_main_process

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
    model = postabs.Reader(
        reader, precision=precision, max_answer=max_answer, no_answer=no_answer
    )
    with resumable(out) as cache:
        done = postabs.run(table, model, methods, match=rule, seed=seed, cache=cache)
        if not is_main_process():
            return
        from postabs.display import report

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
