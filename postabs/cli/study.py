"""`postabs study`: record the study."""

from typing import Annotated

from typer import Option

from postabs.cli import options as o
from postabs.cli.writing import resumable


def study(
    out: o.OutFolder,
    whole: Annotated[
        bool,
        Option("--whole", help="Run the slow methods on whole sets, not on samples."),
    ] = False,
) -> None:
    """Record every method on every public set, without text. Resumable."""
    from postabs.experiment.study import record_study

    with resumable(out) as cache:
        record_study(out, cache, whole)
    print(f"Recorded: {out}")
