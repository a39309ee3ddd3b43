"""What the benchmarks share."""

import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

Rows = list[dict[str, Any]]


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The seconds that `work` takes, and what it returns."""
    started = time.perf_counter()
    outcome = work()
    return time.perf_counter() - started, outcome


def best_of(times: int, work: Callable[[], Any]) -> float:
    """The fewest seconds that `work` takes in several runs."""
    return min(timed(work)[0] for _ in range(times))


def python(*arguments: Any) -> str:
    """What a new Python process prints, given these arguments."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout
