"""Two hints to Python and Arrow, which matter with a million rows."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa


@contextmanager
def loading_rows() -> Iterator[None]:
    """Pause the search for cycles. Rows form none, and it would visit each often."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def release_memory() -> None:
    """Return the memory of dropped text columns, which Arrow would keep to itself."""
    pa.default_memory_pool().release_unused()
