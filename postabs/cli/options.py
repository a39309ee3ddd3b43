"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from postabs.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Questions = Annotated[
    str, Argument(help="A file, or the name of a public set such as squad.")
]
OutFolder = Annotated[Path, Option(help="The folder to write.")]
OutFile = Annotated[Path, Option(help="The file to write.")]
ReaderName = Annotated[
    str, Option("--reader", help="mini, a Hub id (ID@REVISION pins it), or a folder.")
]
Methods = Annotated[
    list[str] | None,
    Option(
        "--method",
        help="retop, ensemble-mean, ensemble-max, hi, hi-retop, merge, calibrator, "
        "reranker, cascade or module:Class, with settings as in retop,alpha=0.5. "
        "May be repeated.",
    ),
]
Limit = Annotated[
    int | None, Option(help="Use a seeded random sample of this many questions.")
]
Seed = Annotated[int, Option(min=0, help="For sampling, splitting and training.")]
Precision = Annotated[str, Option(help="fp32 or bf16.")]
MaxAnswer = Annotated[int, Option(help="The longest answer, in tokens.")]
NoAnswer = Annotated[
    bool | None,
    Option(
        "--no-answer/--spans-only",
        help="Whether 'the passage has none' is an answer. By default, as needed.",
    ),
]
MatchRule = Annotated[
    str,
    Option(
        "--match",
        help="When an answer is right: exact, contains, f1:CUTOFF or module:function.",
    ),
]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        help="ROLE=NAME names the question, context, id, answers or group column. "
        "ROLE= ignores it.",
    ),
]
NoAnswerText = Annotated[
    str | None, Option(help="The answer that means 'the passage has none'.")
]
Normaliser = Annotated[
    str | None,
    Option(
        help="squad or strict. By default, squad for a published benchmark and "
        "strict for all else."
    ),
]
Encoding = Annotated[
    str, Option(help="Of the text files that are not UTF-8, such as cp1252 or utf-16.")
]
Level = Annotated[
    float, Option("--level", "--confidence", help="How sure the promise must be.")
]
Independent = Annotated[
    bool, Option("--independent", help="New questions are on these same documents.")
]


def column_names(pairs: list[str] | None) -> dict[str, str]:
    """Each ROLE=NAME of the command line, as a role and its column's name."""
    names = {}
    for pair in pairs or []:
        role, equals, name = pair.partition("=")
        if not equals:
            raise InputError(f"write a column as ROLE=NAME, not '{pair}'")
        names[role.strip()] = name
    return names


def load_questions(
    source: str, column: list[str] | None, **options: Any
) -> "pd.DataFrame":
    """`load`, with the columns as the command line names them."""
    from postabs.data.questions import load

    return load(source, columns=column_names(column), **options)


def match_rule(match: str) -> Any:
    """A rule's checked name, or the function that `module:function` names."""
    from postabs.evaluation.matching import check_match
    from postabs.methods.registry import imported

    is_function = ":" in match and not match.startswith("f1:")
    rule = imported(match) if is_function else match
    check_match(rule)
    return rule
