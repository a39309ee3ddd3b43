"""The names in a sheet."""

import re
from collections.abc import Mapping
from typing import Any

from postabs.io.layout import Layout, plain_name

DECISION = ["answer", "status", "stage", "confidence"]
ENTRY = ["choice", "typed_answer"]  # the cells that a person fills in
CHECK = "postabs_check"
TO_CHECK = "to_check"  # shows people which of the system's answers were marked
ALWAYS = ["id", "question", *DECISION, *ENTRY]

HUMAN = "human"  # the stage of a person's answer
NO_ANSWER = "no answer"  # how a person says that the passage has none
CONFIRMED = "ok"  # the choice which says that a marked answer is right
FROM_REVIEW = "from_review"  # the column that marks labels which cannot certify

LAYOUT = Layout(
    {name: (plain_name(name),) for name in [*ALWAYS, "context", CHECK]},
    ("id", "answer", "status"),
    option=None,
)
_OFFER = re.compile(r"(option|sentence) \d+")


def offer_column(heading: Any) -> str | None:
    """Our name for a heading such as "Option 1". None for any other heading."""
    name = plain_name(heading)
    return name.replace(" ", "_") if _OFFER.fullmatch(name) else None


def options_in(cells: Mapping[str, Any]) -> dict[str, str]:
    """The text of each option that a row offers, by its number."""
    options = {}
    for name, text in cells.items():
        number = str(name).removeprefix("option_")
        if str(name).startswith("option_") and number.isdigit() and text:
            options[number] = text
    return options
