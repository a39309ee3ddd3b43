"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from postabs.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from postabs.models.base_reader import BaseReader

Questions = Annotated[
    str, Argument(help="A file, or the name of a public set such as squad.")
]
OutFolder = Annotated[Path, Option(help="The folder to write.")]
OutFile = Annotated[Path, Option(help="The file to write.")]
ReaderName = Annotated[
    str,
    Option(
        "--reader",
        help="mini; a Hub id (ID@REVISION pins it) or a folder, extractive or "
        "generative; openai:MODEL; module:Class; or saved, if the questions are a log.",
    ),
]
Prompt = Annotated[
    str | None,
    Option(help="For a language model: a text with {question} and {context} in it."),
]
Abstain = Annotated[
    list[str] | None,
    Option(help="A saved answer that means 'I don't know'. May be repeated."),
]
Methods = Annotated[
    list[str] | None,
    Option(
        "--method",
        help="retop, ensemble-mean, ensemble-max, hi, hi-retop, merge, calibrator, "
        "reranker, fuse, cascade, vote, verdict or module:Class, with settings as in "
        "retop,alpha=0.5. May be repeated.",
    ),
]
Limit = Annotated[
    int | None, Option(help="Use a seeded random sample of this many questions.")
]
Seed = Annotated[int, Option(min=0, help="For sampling, splitting and training.")]
Precision = Annotated[
    str, Option(help="fp32, bf16, or int8, which is faster on any CPU.")
]
Windows = Annotated[
    str | None,
    Option(
        metavar="N|all",
        help="How many of a long passage's windows are read; by default the best 5.",
    ),
]
MaxAnswer = Annotated[
    int | None, Option(help="The longest answer, in tokens (30; for a server 64).")
]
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
        help="ROLE=NAME names the question, context, id, answers or group column, or "
        "a log's answer, confidence, logprob, model, correct or cost. "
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


def load_for(
    source: str,
    reader: str,
    methods: list[str] | None,
    column: list[str] | None,
    abstain: list[str] | None,
    **options: Any,
) -> "pd.DataFrame":
    """The questions as this reader and these methods take them, which may be a log."""
    from postabs.experiment import inputs
    from postabs.methods.registry import by_label

    stages = by_label(methods or ()).values()
    names = column_names(column)
    return inputs.load_for(
        source, reader, stages, columns=names, abstain=abstain or (), **options
    )


def make_reader(name: str, **options: Any) -> "BaseReader":
    """The reader of any kind. It is given only the options that the user changed."""
    from postabs.models.any_reader import as_reader

    if str(options.get("windows")).isdecimal():
        options["windows"] = int(options["windows"])
    defaults = {"precision": "fp32"}
    changed = {
        key: value for key, value in options.items() if value != defaults.get(key)
    }
    return as_reader(name, **changed)


def match_rule(match: str) -> Any:
    """A rule's checked name, or the function that `module:function` names."""
    from postabs.evaluation.matching import check_match
    from postabs.methods.registry import imported

    is_function = ":" in match and not match.startswith("f1:")
    rule = imported(match) if is_function else match
    check_match(rule)
    return rule
