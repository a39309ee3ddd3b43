"""Progress bars: on a terminal's standard error, or under a notebook's cell."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def in_notebook() -> bool:
    """Whether this process is a Jupyter or Colab kernel."""
    return type(sys.stderr).__module__.startswith("ipykernel")


def is_watched() -> bool:
    """Whether standard error is a terminal or a notebook."""
    return sys.stderr.isatty() or in_notebook()


class _CellLine:
    """A file for tqdm: one line of a cell's output, which each write replaces.

    A notebook paints standard error red, and cannot erase a line of it once anything
    else has been printed.
    """

    encoding = "utf-8"

    def __init__(self) -> None:
        self.handle: Any = None

    def write(self, text: str) -> None:
        from IPython.display import display

        line = text.strip()
        if line and self.handle is None:
            self.handle = display({}, raw=True, display_id=True)
        if self.handle is not None:
            self.handle.update({"text/plain": line} if line else {}, raw=True)


def progress(
    items: Iterable[Any], total: int, description: str, unit: str = "question"
) -> Iterable[Any]:
    """A bar that shows only for slow work, and only if someone is watching."""
    return tqdm(
        items,
        description,
        total,
        leave=False,
        file=_CellLine() if in_notebook() else sys.stderr,
        unit=unit,
        position=0 if in_notebook() else None,  # there each bar has its own output
        delay=1,
        disable=not is_watched(),
    )
