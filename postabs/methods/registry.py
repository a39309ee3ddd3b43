"""Methods by name, as in `retop,alpha=0.5,model=DIR` or `my_module:MyMethod`."""

import ast
from collections.abc import Iterable
from typing import Any

from postabs.errors import InputError
from postabs.io.imports import imported
from postabs.methods.base import Method
from postabs.methods.naming import BUILT_IN, name_of, settings_of


def make_method(name: str, settings: dict[str, Any]) -> Method:
    """The method of this name, or of this `module:Class`, with these settings."""
    path = BUILT_IN.get(name, name)
    if ":" not in path:
        names = ", ".join(BUILT_IN)
        raise InputError(
            f"no method '{name}': choose from {names}, or give module:Class"
        )
    method_class = imported(path)
    if not isinstance(method_class, type) or not hasattr(method_class, "choose"):
        raise InputError(f"method '{name}': is not a class with `choose`")
    try:
        return method_class(**settings)
    except TypeError as error:
        raise InputError(
            f"method '{name}': wrong settings {settings} ({error})"
        ) from None


def _setting(key: str, text: str) -> Any:
    """A number, or another Python literal, or else the text as it is."""
    if key == "model":  # a folder may be called 7
        return text
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def as_method(method: Method | str) -> Method:
    """The method that a text such as `retop,alpha=0.5` describes; or a method as is."""
    if isinstance(method, type):
        raise InputError(f"a method is an object: write {method.__name__}()")
    if not isinstance(method, str):
        if not hasattr(method, "choose"):
            raise InputError(f"a method needs `choose`, and {method!r} has none")
        return method
    name, *pairs = [part.strip() for part in method.split(",")]
    settings = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise InputError(
                f"method '{name}': write settings as NAME=VALUE, not '{pair}'"
            )
        settings[key] = _setting(key, text)
    return make_method(name, settings)


def _label(method: Method, everyone: list[Method]) -> str:
    """Its name, and the settings in which it differs from others of that name."""
    name = name_of(method)
    namesakes = [other for other in everyone if name_of(other) == name]
    if any(type(other) is not type(method) for other in namesakes):
        raise InputError(f"two methods are called '{name}'; give one another `name`")
    parts = [name]
    for key, value in settings_of(method).items():
        others = [settings_of(other) for other in namesakes if other is not method]
        if any(settings.get(key) != value for settings in others):
            parts.append(f"{key}={value}")
    return ",".join(parts)


def by_label(methods: Iterable[Method | str] | str) -> dict[str, Method]:
    """Methods under labels that tell them apart."""
    if isinstance(methods, str):
        methods = [methods]
    made = [as_method(method) for method in methods]
    return {_label(method, made): method for method in made}
