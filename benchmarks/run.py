"""Run the named benchmarks, or all but the long ones.

Let nothing else run on the machine meanwhile.
"""

import os
import platform
import sys

import features
import pandas as pd
import reading
import torch
import training
import users

from postabs.models.hardware import best_device

LONG = ("precision", "scale")
BENCHMARKS = {
    work.__name__: work
    for work in (
        reading.reading,
        reading.precision,
        reading.retop,
        training.training,
        features.analysis,
        features.loading,
        features.methods,
        features.commands,
        features.scale,
        users.deployment,
        users.reviewing,
    )
}

names = sys.argv[1:] or [name for name in BENCHMARKS if name not in LONG]
for name in names:
    if name not in BENCHMARKS:
        sys.exit(f"no benchmark '{name}': choose from {', '.join(BENCHMARKS)}")

processor = f"{platform.machine()} with {torch.backends.cpu.get_cpu_capability()}"
print(f"{processor}, {os.cpu_count()} cores, on {best_device()}")
for name in names:
    table = pd.DataFrame(BENCHMARKS[name]())
    print(f"\n{name}")
    print(table.round(2).to_string(index=False), flush=True)
