"""Tables as a notebook shows them."""

import pandas as pd

from postabs.evaluation.formatting import as_text


def rounded(table: pd.DataFrame, digits: int = 1) -> pd.DataFrame:
    """A table to look at: few digits, and a dash where there is no number.

    Args:
        table: Any table. A risk has no number where nothing is answered, for example.
        digits: The decimals of each fraction. Whole numbers and text stay as they are.

    Returns:
        The same rows and columns, as text.

    Example:
        >>> postabs.rounded(result.improvement("retop", [0.5, 1]), digits=2)
    """
    return table.astype(object).map(as_text, digits=digits)
