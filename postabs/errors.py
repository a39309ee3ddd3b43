"""The two outcomes that are the user's to act on."""

import re

# Where a command's flag is not simply the argument's name.
_FLAGS = {"columns": "column", "output_columns": "output-column", "methods": "method"}
_ARGUMENT = re.compile(r"`([a-z_]+)=`")


def argument(name: str) -> str:
    """How a message names a Python argument, so that `with_flags` can find it."""
    return f"`{name}=`"


def with_flags(message: str) -> str:
    """A message for the command line: each `argument` in it becomes its flag."""

    def flag(found: re.Match[str]) -> str:
        name = _FLAGS.get(found[1], found[1])
        return "--" + name.replace("_", "-")

    return _ARGUMENT.sub(flag, message)


class InputError(ValueError):
    """Bad input. The message is one line that names the file, the row and the cause."""


class CannotCertify(Exception):
    """The labels do not prove the promise. The message says why, and what would help.

    Args:
        message: One line for the user.
        reachable_risk: A risk that these labels would certify, from 0 to 1, or None.
        labels_needed: About how many labels would certify the risk that was asked
            for, or None if more are unlikely to help.
        reach: For some higher risks, the coverage in percent that these labels would
            certify. It is exploratory.
    """

    def __init__(
        self,
        message: str,
        reachable_risk: float | None = None,
        labels_needed: int | None = None,
        reach: dict[float, float] | None = None,
    ) -> None:
        super().__init__(message)
        self.reachable_risk = reachable_risk
        self.labels_needed = labels_needed
        self.reach = reach or {}
