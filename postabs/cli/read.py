"""`postabs read`: write a reader's candidates."""

import postabs
from postabs.cli import options as o
from postabs.cli.writing import check_not_input, resumable


def read(
    questions: o.Questions,
    out: o.OutFile,
    reader: o.ReaderName = "mini",
    prompt: o.Prompt = None,
    abstain: o.Abstain = None,
    limit: o.Limit = None,
    precision: o.Precision = "fp32",
    windows: o.Windows = None,
    max_answer: o.MaxAnswer = None,
    no_answer: o.NoAnswer = None,
    column: o.Columns = None,
    no_answer_text: o.NoAnswerText = None,
    encoding: o.Encoding = "utf-8",
    seed: o.Seed = 0,
) -> None:
    """Write each question's ten best candidates. No labels are needed."""
    from postabs.experiment import inputs, runs
    from postabs.io.sheets import check_writable
    from postabs.models.processes import is_main_process

    check_not_input(out, questions)
    check_writable(out)
    table = o.load_for(
        questions,
        reader,
        None,
        column,
        abstain,
        limit=limit,
        seed=seed,
        no_answer_text=no_answer_text,
        encoding=encoding,
    )
    model = o.make_reader(
        reader,
        precision=precision,
        windows=windows,
        max_answer=max_answer,
        no_answer=no_answer,
        prompt=prompt,
    )
    model = inputs.settled(model, table)
    inputs.check_stages(table, model, ())
    table, _ = runs.without_gaps(table, model)
    with resumable(out) as cache:
        candidates, _ = runs.read(table, model, cache)
        if is_main_process():
            postabs.write_table(candidates, out)
            print(f"{len(candidates)} candidates for {len(table)} questions: {out}")
