"""Finding a user's own code by its name."""

import pkgutil
from typing import Any

from postabs.errors import InputError


def imported(path: str) -> Any:
    """The object that `module:name` stands for."""
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        advice = ""
        if isinstance(error, ModuleNotFoundError):
            advice = "; it must be installed, or be a file in the working folder"
        raise InputError(f"cannot import '{path}': {error}{advice}") from None
