"""What a method is called, what it is set to, and what its evidence is stored as."""

import json
from typing import TYPE_CHECKING, Any

from postabs.io.storage import fingerprint

if TYPE_CHECKING:
    from postabs.methods.base import Method

# By path, so that naming a method imports none of the others.
BUILT_IN = {
    "retop": "postabs.methods.retop:REToP",
    "ensemble-mean": "postabs.methods.ensemble:EnsembleMean",
    "ensemble-max": "postabs.methods.ensemble:EnsembleMax",
    "hi": "postabs.methods.human:HumanIntervention",
    "hi-retop": "postabs.methods.human:HumanOnREToP",
    "merge": "postabs.methods.merge:Merge",
    "calibrator": "postabs.methods.learned.calibrator:Calibrator",
    "reranker": "postabs.methods.learned.reranker:Reranker",
    "fuse": "postabs.methods.learned.fuse:Fuse",
    "cascade": "postabs.methods.cascade:Cascade",
    "vote": "postabs.methods.self_check:Vote",
    "verdict": "postabs.methods.self_check:Verdict",
}
_NAME_OF_PATH = {path: name for name, path in BUILT_IN.items()}
CANDIDATES = "candidates"  # the evidence of a method that has no `score` of its own


def import_name(method: "Method") -> str:
    """What finds this method's class again: a built-in name, or `module:Class`."""
    path = f"{type(method).__module__}:{type(method).__name__}"
    return _NAME_OF_PATH.get(path, path)


def name_of(method: "Method") -> str:
    """A built-in's name; or else the method's `name`, or its class's in lower case."""
    if import_name(method) in BUILT_IN:
        return import_name(method)
    return getattr(method, "name", type(method).__name__.lower())


def needs_a_person(method: "Method") -> bool:
    """Whether it offers options in place of one answer."""
    return getattr(method, "needs_a_person", False)


def settings_of(method: "Method") -> dict[str, Any]:
    """The arguments that make this method again: its public attributes."""
    attributes = vars(method)
    return {key: attributes[key] for key in attributes if not key.startswith("_")}


def plain_settings(method: "Method") -> dict[str, Any]:
    """The settings as JSON holds them: a function or another object appears by name."""

    def by_name(value: Any) -> str:
        return getattr(value, "__name__", str(value))

    return json.loads(json.dumps(settings_of(method), default=by_name))


def evidence_name(method: "Method") -> str:
    """Methods that score alike have the same one, and so share their evidence."""
    score = getattr(method, "score", None)
    if score is None or score.__qualname__ == "Method.score":
        return CANDIDATES
    if (score.__module__ or "").startswith("postabs."):
        # Whatever inherits `REToP.score`, say, has the evidence "retop".
        family = score.__qualname__.removesuffix(".score").lower()
    else:
        family = name_of(method)

    cheap = getattr(method, "cheap", ())
    changed = {}
    for key, value in settings_of(method).items():
        default = getattr(type(method), key, None)
        if key not in cheap and value != default:
            changed[key] = value
    if not changed:
        return family
    return f"{family}-{fingerprint(changed)[:8]}"
