"""`postabs study`: record the study."""

from typing import Annotated

from typer import Option

from postabs.cli import options as o
from postabs.cli.writing import resumable


def study(
    out: o.OutFolder,
    reader: Annotated[
        str,
        Option(
            help="mini; a Hub id or a folder, extractive or generative; openai:MODEL; "
            "or module:Class."
        ),
    ] = "mini",
    method: o.Methods = None,
    data_set: Annotated[
        list[str] | None,
        Option("--set", help="Record only this set, such as squad. May be repeated."),
    ] = None,
    limit: Annotated[
        int | None,
        Option(min=1, help="Use a seeded random sample of this many questions a set."),
    ] = None,
    whole: Annotated[
        bool,
        Option("--whole", help="Run the slow methods on whole sets, not on samples."),
    ] = False,
) -> None:
    """Record every method on every public set, without text. Resumable.

    Each --method is run beside the study's own. With the shipped reader, only those
    are scored, and the rest comes from the recorded study.
    """
    from postabs.experiment.study import Study, record_study

    wanted = Study(reader, method or (), data_set or (), limit, whole)
    with resumable(out) as cache:
        titles = record_study(out, cache, wanted)
    print(f"Sets: {', '.join(titles)}")
    print(f"Recorded: {out}")
