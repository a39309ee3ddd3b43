"""Run the named benchmarks, or all but the long ones. Let nothing else run on the machine meanwhile."""

import os
import platform
import sys

import features
import pandas as pd
import reading
import torch
import training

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
    )
}

if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"no benchmark '{unknown.pop()}': choose from {', '.join(BENCHMARKS)}")
capability = torch.backends.cpu.get_cpu_capability()
print(
    f"{platform.machine()} with {capability}, {os.cpu_count()} cores, on {best_device()}"
)
for name in sys.argv[1:] or [name for name in BENCHMARKS if name not in LONG]:
    print(
        f"\n{name}\n{pd.DataFrame(BENCHMARKS[name]()).round(2).to_string(index=False)}",
        flush=True,
    )
