"""Methods by name, as in `retop,alpha=0.5,model=DIR` or `my_module:MyMethod`."""

import ast
import pkgutil
from collections import Counter
from collections.abc import Iterable
from typing import Any

from postabs.errors import InputError
from postabs.methods.base import Method

BUILT_IN = {
    "retop": "postabs.methods.retop:REToP",
    "ensemble-mean": "postabs.methods.ensemble:EnsembleMean",
    "ensemble-max": "postabs.methods.ensemble:EnsembleMax",
    "hi": "postabs.methods.human:HumanIntervention",
    "hi-retop": "postabs.methods.human:HumanOnREToP",
    "merge": "postabs.methods.merge:Merge",
    "calibrator": "postabs.methods.learned.calibrator:Calibrator",
    "reranker": "postabs.methods.learned.reranker:Reranker",
    "cascade": "postabs.methods.cascade:Cascade",
}


def imported(path: str) -> Any:
    """The object that `module:name` stands for."""
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import '{path}': {error}") from None


def _method_class(name: str) -> type[Method]:
    module, _, attribute = (path := BUILT_IN.get(name, name)).partition(":")
    if not attribute:
        raise InputError(
            f"no method '{name}': choose from {', '.join(BUILT_IN)}, or give module:Class"
        )
    found = imported(path)
    if not isinstance(found, type) or not hasattr(found, "choose"):
        raise InputError(f"method '{name}': is not a class with `choose`")
    if issubclass(found, Method):
        return found
    return type(
        attribute,
        (found, Method),
        {"__module__": module, "name": getattr(found, "name", attribute.lower())},
    )


def make_method(name: str, settings: dict[str, Any]) -> Method:
    method_class = _method_class(name)
    try:
        return method_class(**settings)
    except TypeError as error:
        raise InputError(
            f"method '{name}': wrong settings {settings} ({error})"
        ) from None


def _value(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def as_method(method: Method | str) -> Method:
    if not isinstance(method, str):
        return method
    name, *pairs = (part.strip() for part in method.split(","))
    if bad := [pair for pair in pairs if "=" not in pair]:
        raise InputError(
            f"method '{name}': write settings as NAME=VALUE, not '{bad[0]}'"
        )
    settings = dict(pair.split("=", 1) for pair in pairs)
    return make_method(
        name,
        {
            key: text if key == "model" else _value(text)
            for key, text in settings.items()
        },
    )


def import_name(method: Method) -> str:
    """The name under which `make_method` finds this method's class."""
    path = f"{type(method).__module__}:{type(method).__name__}"
    return method.name if BUILT_IN.get(method.name) == path else path


def by_label(methods: Iterable[Method | str]) -> dict[str, Method]:
    """Methods under their names. Two of one name are told apart by the settings in which they differ."""
    made = [as_method(method) for method in methods]
    names = Counter(method.name for method in made)
    labelled = {}
    for method in made:
        twins = (
            [other.settings for other in made if other.name == method.name]
            if names[method.name] > 1
            else []
        )
        differing = [
            f"{k}={v}"
            for k, v in method.settings.items()
            if any(twin.get(k) != v for twin in twins)
        ]
        labelled[",".join([method.name, *differing])] = method
    return labelled
