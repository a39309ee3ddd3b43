"""What a stage costs, in `work` (a local model's), in `cost` (a server's), or both.

A log's amounts are in both. Stages are compared only if they pay in the same way.
"""

import pandas as pd

from postabs.methods.runner import PRICES


def paid_in(answers: pd.DataFrame) -> list[str]:
    """The columns in which a stage's answers cost anything. `cost` is the last."""
    return [name for name in PRICES if name in answers and answers[name].sum() > 0]
