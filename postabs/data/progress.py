"""Progress bars, on standard error."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(items: Iterable[Any], total: int, description: str, unit: str = "question") -> Iterable[Any]:
    """A bar that shows only for slow work, and only on a terminal or in a notebook."""
    watched = sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")
    return tqdm(items, description, total, leave=False, unit=unit, delay=1, disable=not watched)
