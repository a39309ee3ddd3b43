"""Several requests at a time.

Threads need no event loop, so they work under Jupyter's. These are daemons, since
Python would wait at exit for a `ThreadPoolExecutor` that waits for a server.
"""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from postabs.io.progress import progress

_GRACE = 10  # seconds that work under way has to finish, after a failure


def _next(queue: SimpleQueue) -> Any:
    """Wait in short spells, as Windows lets no Ctrl-C into a long one."""
    while True:
        with suppress(Empty):
            return queue.get(timeout=0.1)


def threaded_map[Item, Done](
    work: Callable[[Item], Done], items: Sequence[Item], at_once: int, title: str
) -> list[Done]:
    """`work` on each item, with a progress bar. A failure or Ctrl-C starts no more."""
    waiting: SimpleQueue[int] = SimpleQueue()
    for i in range(len(items)):
        waiting.put(i)
    done: dict[int, Done] = {}
    outcomes: SimpleQueue[Exception | None] = SimpleQueue()
    stop = threading.Event()

    def worker() -> None:
        while not stop.is_set():
            try:
                i = waiting.get_nowait()
            except Empty:
                return
            try:
                done[i] = work(items[i])
                outcomes.put(None)
            except Exception as error:
                stop.set()
                outcomes.put(error)

    count = min(at_once, len(items))
    threads = [threading.Thread(target=worker, daemon=True) for _ in range(count)]
    try:
        for thread in threads:
            thread.start()
        for _ in progress(items, len(items), title, "request"):
            failure = _next(outcomes)
            if failure:
                deadline = time.monotonic() + _GRACE
                for thread in threads:  # their replies are paid for
                    thread.join(max(deadline - time.monotonic(), 0))
                raise failure
    finally:
        stop.set()
    return [done[i] for i in range(len(items))]
