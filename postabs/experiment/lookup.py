"""Finding, among several runs, the data set that an analysis asks for."""

from collections.abc import Mapping

from postabs.errors import InputError
from postabs.experiment.answers import Named
from postabs.experiment.record import Run


def find_set(
    runs: Mapping[str, Run],
    name: str | None = None,
    *methods: Named,
    unanswerable: bool = False,
) -> str:
    """Look a data set up, and check that its run holds what an analysis needs.

    Args:
        runs: By name, as `load_runs` returns them.
        name: The set's name, in any case; by default the first set that will do.
        methods: Names of methods that must have been run on it, or methods that it
            must serve.
        unanswerable: Whether some of its questions must have no answer.

    Returns:
        Its key in `runs`.

    Raises:
        InputError: If there is no such set, or it lacks something. The message names
            the valid choices.

    Example:
        >>> postabs.find_set(postabs.load_runs(), "squad", "retop")
        'SQuAD'
    """
    names = [method for method in methods if isinstance(method, str)]
    if len(set(names)) < len(names):
        raise InputError(f"name each method once, not {', '.join(names)}")
    lacks = {key: _lack(run, methods, unanswerable) for key, run in runs.items()}
    suitable = [key for key in runs if not lacks[key]]
    if name is None and suitable:
        return suitable[0]

    key = next(iter(runs)) if name is None else _key(runs, str(name))
    if not lacks[key]:
        return key
    if suitable:
        raise InputError(f"{key} {lacks[key]}; choose from {', '.join(suitable)}")
    raise InputError(f"{key} {lacks[key]}, and no other set here will do")


def _key(runs: Mapping[str, Run], name: str) -> str:
    if name in runs:
        return name
    alike = [key for key in runs if key.casefold() == name.casefold()]
    if len(alike) != 1:
        raise InputError(f"no data set '{name}': choose from {', '.join(runs)}")
    return alike[0]


def _lack(run: Run, methods: tuple[Named, ...], unanswerable: bool) -> str:
    """What keeps a run from the analysis, in words; empty if nothing does."""
    names = [method for method in methods if isinstance(method, str)]
    missing = [name for name in names if name not in run.methods]
    if missing:
        held = ", ".join(run.methods) or "no method"
        return f"was not run with {', '.join(missing)} (it has {held})"
    for method in methods:
        reason = run.lack(method)
        if reason:
            return f"cannot serve a method ({reason})"
    if unanswerable and run.questions["answerable"].all():
        return "has no unanswerable questions"
    return ""
