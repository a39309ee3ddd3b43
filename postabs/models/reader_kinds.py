"""Which class a reader's name stands for, and the options that the class takes."""

import inspect
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from postabs.data.shipped import model_folder
from postabs.errors import InputError, argument
from postabs.io.imports import imported
from postabs.io.storage import fingerprint

ADAPTED = "./reader"  # the name of a reader whose adapter is in its system's folder
_USERS_CLASS = re.compile(r"[\w.]+:[\w.]+")


def kind_of(name: str) -> type:
    """The class for `openai:MODEL`, `module:Class`, or a checkpoint, by its config."""
    if is_saved(name):
        return imported("postabs.models.saved:SavedReader")
    if is_server(name):
        return imported("postabs.models.generative.server:ServerReader")
    if is_users_class(name):
        kind = imported(name)
        if not isinstance(kind, type) or not hasattr(kind, "read"):
            raise InputError(f"reader '{name}': is not a class with `read`")
        return kind

    # Only a checkpoint needs torch, which is slow to import.
    from postabs.models.checkpoints import Checkpoint
    from postabs.models.generative.local import (
        GenerativeReader,
        config_of,
        is_generative,
    )
    from postabs.models.reader import Reader

    checkpoint = Checkpoint(name)
    trained_here = bool(checkpoint.manifest)  # an adapter has no config of its own
    if not trained_here and is_generative(config_of(checkpoint)):
        return GenerativeReader
    return Reader


def is_saved(name: str | Path) -> bool:
    """Whether the name is `saved` or `saved:MODEL`, which stand for a log."""
    return isinstance(name, str) and name.partition(":")[0] == "saved"


def is_server(name: str | Path) -> bool:
    """Whether the name is an `openai:MODEL`."""
    return isinstance(name, str) and name.startswith("openai:")


def is_users_class(name: str | Path) -> bool:
    """Whether the name is a `module:Class`, and no server, log or folder."""
    if not isinstance(name, str) or is_server(name) or is_saved(name):
        return False
    return bool(_USERS_CLASS.fullmatch(name)) and not model_folder(name)


def source_checksum(kind: type) -> str | None:
    """Of the module that defines a class, so that a system can tell it was edited."""
    try:
        return fingerprint(inspect.getsource(sys.modules[kind.__module__]))
    except (OSError, TypeError, KeyError):  # defined in a notebook, say
        return None


def options_of(kind: type) -> set[str]:
    """The names of the arguments that make a reader of this class."""
    return set(inspect.signature(kind).parameters)


def check_options(name: str, kind: type, options: Iterable[str]) -> None:
    """Refuse an option that would have no effect on this kind of reader."""
    parameters = inspect.signature(kind).parameters.values()
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return
    for option in options:
        if option not in options_of(kind):
            raise InputError(
                f"{name}: is read by {kind.__name__}, which takes no {argument(option)}"
            )
