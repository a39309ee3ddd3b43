"""`postabs fit`: certify a system."""

from pathlib import Path
from typing import Annotated

from typer import Option

import postabs
from postabs.cli import options as o
from postabs.cli.writing import resumable
from postabs.data.shipped import STRONG_READER
from postabs.io.storage import check_output_folder


def fit(
    labelled: o.Questions,
    max_risk: Annotated[
        float,
        Option(help="The largest share of answers that may be wrong, such as 0.1."),
    ],
    out: o.OutFolder,
    reader: o.ReaderName = STRONG_READER,
    method: o.Methods = None,
    prompt: o.Prompt = None,
    abstain: o.Abstain = None,
    level: o.Level = 0.95,
    match: o.MatchRule = "exact",
    budget: Annotated[
        float | None,
        Option(help="Cap the mean cost, where 1 is the dearest stage alone."),
    ] = None,
    adapt: Annotated[
        bool,
        Option(
            "--adapt",
            help="Train the reader on a part of the labels, and keep that if it helps.",
        ),
    ] = False,
    refit: Annotated[
        bool,
        Option(
            "--refit",
            help="Fit the methods on half of the groups; certify on the rest.",
        ),
    ] = False,
    reviews: Annotated[
        list[Path] | None,
        Option(help="A reviewed sheet to train on, never to certify. May be repeated."),
    ] = None,
    independent: o.Independent = False,
    maxprob: Annotated[
        bool, Option(help="Without it, the first method is the first stage.")
    ] = True,
    limit: o.Limit = None,
    precision: o.Precision = "fp32",
    windows: o.Windows = None,
    max_answer: o.MaxAnswer = None,
    no_answer: o.NoAnswer = None,
    column: o.Columns = None,
    no_answer_text: o.NoAnswerText = None,
    normaliser: o.Normaliser = None,
    encoding: o.Encoding = "utf-8",
    seed: o.Seed = 0,
) -> None:
    """Plan a system from the reader and the methods, and certify its risk.

    The default method is reranker; for a language model, retop; and for a log, none.
    """
    import pandas as pd

    from postabs.data.questions import require_labels
    from postabs.evaluation.threshold_tests import check_promise

    check_output_folder(out, "system")
    check_promise(max_risk, level)
    table = o.load_for(
        labelled,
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
    require_labels(table, "`fit`")
    rule = o.match_rule(match)
    sheets = [postabs.Review(sheet, encoding).labels() for sheet in reviews or []]
    reviewed = pd.concat(sheets, ignore_index=True) if sheets else None
    model = o.make_reader(
        reader,
        precision=precision,
        windows=windows,
        max_answer=max_answer,
        no_answer=no_answer,
        prompt=prompt,
    )
    system = postabs.System(model, method or None, maxprob)
    with resumable(out) as cache:
        system.fit(
            table,
            max_risk,
            level,
            match=rule,
            budget=budget,
            adapt=adapt,
            refit=refit,
            reviews=reviewed,
            independent=independent,
            seed=seed,
            cache=cache,
        )
        system.save(out)
    plots = " and ".join(sorted(path.name for path in out.glob("*.png")))
    print(f"Saved, with {plots}: {out}")
