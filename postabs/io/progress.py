"""Progress bars, on standard error."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def is_watched() -> bool:
    """Whether standard error is a terminal or a notebook."""
    return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")


def progress(
    items: Iterable[Any], total: int, description: str, unit: str = "question"
) -> Iterable[Any]:
    """A bar that shows only for slow work, and only if someone is watching."""
    return tqdm(
        items,
        description,
        total,
        leave=False,
        unit=unit,
        delay=1,
        disable=not is_watched(),
    )
