"""Telling which of a result's names a method object stands for."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from postabs.errors import InputError
from postabs.methods.base import Method
from postabs.methods.naming import import_name, name_of, plain_settings
from postabs.methods.registry import as_method


@dataclass(frozen=True)
class Recipe:
    """How some attempts were made. Equal methods have equal recipes.

    Attributes:
        kind: The method's built-in name, or `module:Class`.
        settings: Its arguments, as JSON holds them.
        method: The very object, if it is at hand.
    """

    kind: str
    settings: dict[str, Any]
    method: Method | None = field(default=None, compare=False)

    @classmethod
    def of(cls, method: Method) -> "Recipe":
        """The recipe of a method as it is set now."""
        return cls(import_name(method), plain_settings(method), method)


def label_among(
    method: Method, labels: Collection[str], recipes: Mapping[str, Recipe]
) -> str:
    """A method's label. Its name will do only where the recipe is unknown."""
    wanted = Recipe.of(as_method(method))
    alike = [label for label, recipe in recipes.items() if recipe == wanted]
    # Two functions may share a name, and so look alike as settings.
    same = [label for label in alike if recipes[label].method is method]
    if alike:
        return (same or alike)[0]
    name = name_of(method)
    if name in labels and name not in recipes:
        return name
    raise InputError(
        f"no method '{name}' with the settings {wanted.settings} here: there are "
        f"{', '.join(labels)}; give the method to `Run.result` first"
    )
