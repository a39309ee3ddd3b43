"""Sharing work among the processes that `accelerate launch` starts.

In a process that runs alone, nothing here loads torch.
"""

import os
from collections.abc import Callable, Sequence
from typing import Any

from postabs.io.progress import progress


def is_main_process() -> bool:
    """Whether this is the one process that writes the outputs."""
    return os.environ.get("RANK", "0") == "0"


def _launch_options() -> dict[str, Any]:
    import torch

    if not torch.accelerator.is_available():
        return {"cpu": True}
    processes_here = int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
    if processes_here > torch.accelerator.device_count():
        return {"backend": "gloo"}  # NCCL refuses two processes on one GPU
    return {}


def shared_map[Item, Done](
    work: Callable[[Item], Done], items: Sequence[Item], title: str
) -> list[Done]:
    """`work` on each item. Of n processes each does every nth, and all get the list."""
    if os.environ.get("WORLD_SIZE", "1") == "1":
        return [work(item) for item in progress(items, len(items), title, "chunk")]

    from accelerate import PartialState
    from accelerate.utils import gather_object

    state = PartialState(**_launch_options())
    own = range(state.process_index, len(items), state.num_processes)
    done_here = []
    for i in progress(own, len(own), title, "chunk"):
        done_here.append((i, work(items[i])))
    done = dict(gather_object(done_here))
    return [done[i] for i in range(len(items))]
