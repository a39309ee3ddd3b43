"""Sharing work among the processes that `accelerate launch` starts. Alone, nothing here loads torch."""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

from postabs.io.progress import progress

Item = TypeVar("Item")
Done = TypeVar("Done")


def is_main_process() -> bool:
    return os.environ.get("RANK", "0") == "0"


def shared_map(
    work: Callable[[Item], Done], items: Sequence[Item], title: str
) -> list[Done]:
    """Each process does every nth item, and all receive the whole list."""
    if os.environ.get("WORLD_SIZE", "1") == "1":
        return list(map(work, progress(items, len(items), title, "chunk")))
    from accelerate import PartialState
    from accelerate.utils import gather_object

    from postabs.models.hardware import best_device

    state = PartialState(cpu=best_device().type == "cpu")
    own = range(state.process_index, len(items), state.num_processes)
    done = dict(
        gather_object(
            [(i, work(items[i])) for i in progress(own, len(own), title, "chunk")]
        )
    )
    return [done[i] for i in range(len(items))]
