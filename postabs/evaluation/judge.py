"""A user's grading function, which may be slow or paid for, so is never asked twice."""

import inspect
from collections.abc import Callable, Sequence

from postabs.errors import InputError, argument

_EXTRAS = {"question": "question", "context": "context", "passage": "context"}


def _extra_arguments(function: Callable[..., object]) -> list[tuple[str | None, str]]:
    """What it takes after the answer and the golds: a keyword or None, and a column."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # some built-in functions have no signature
        return []
    by_place = ["question", "context"]
    extras: list[tuple[str | None, str]] = []
    for place, parameter in enumerate(parameters):
        name = parameter.name
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if place < 2 and name not in _EXTRAS:
            continue
        is_required = parameter.default is parameter.empty
        is_keyword = parameter.kind is parameter.KEYWORD_ONLY
        if place >= 2 and name in _EXTRAS:
            by_keyword = is_keyword or not is_required
            extras.append((name if by_keyword else None, _EXTRAS[name]))
        elif is_required and 2 <= place < 4 and not is_keyword:
            extras.append((None, by_place[place - 2]))
        elif is_required:
            raise InputError(
                f"{argument('match')}: a function takes (answer, golds), and then "
                f"perhaps question and passage, so '{name}' is out of place"
            )
    return extras


class Judge:
    """Remembers a function's verdicts, and gives it only the arguments that it takes.

    Args:
        function: Takes `(answer, golds)`, and perhaps `question` and `passage`.
    """

    def __init__(self, function: Callable[..., object]) -> None:
        self.__name__ = getattr(function, "__name__", type(function).__name__)
        self._function = function
        self._extras = _extra_arguments(function)
        self._verdicts: dict[tuple, bool] = {}

    def __call__(self, answer: str, golds: Sequence[str], **asked: str) -> bool:
        """Whether the answer is right. `asked` has the `question` and `context`."""
        by_place = [asked[column] for name, column in self._extras if not name]
        by_name = {name: asked[column] for name, column in self._extras if name}
        key = (answer, tuple(golds), *by_place, *by_name.values())
        if key not in self._verdicts:
            verdict = self._function(answer, golds, *by_place, **by_name)
            if isinstance(verdict, str):  # "no" would count as true
                raise InputError(
                    f"{self.__name__}: must return true or false, not {verdict[:40]!r}"
                )
            self._verdicts[key] = bool(verdict)
        return self._verdicts[key]
