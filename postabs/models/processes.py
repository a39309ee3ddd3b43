"""Sharing work among the processes that `accelerate launch` starts.

In a process that runs alone, nothing here loads torch.
"""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

from postabs.io.progress import progress

Item = TypeVar("Item")
Done = TypeVar("Done")


def is_main_process() -> bool:
    """Whether this is the one process that writes the outputs."""
    return os.environ.get("RANK", "0") == "0"


def shared_map(
    work: Callable[[Item], Done], items: Sequence[Item], title: str
) -> list[Done]:
    """`work` on each item. Of n processes each does every nth, and all get the list."""
    if os.environ.get("WORLD_SIZE", "1") == "1":
        return [work(item) for item in progress(items, len(items), title, "chunk")]

    from accelerate import PartialState
    from accelerate.utils import gather_object

    from postabs.models.hardware import best_device

    state = PartialState(cpu=best_device().type == "cpu")
    own = range(state.process_index, len(items), state.num_processes)
    done_here = []
    for i in progress(own, len(own), title, "chunk"):
        done_here.append((i, work(items[i])))
    done = dict(gather_object(done_here))
    return [done[i] for i in range(len(items))]
