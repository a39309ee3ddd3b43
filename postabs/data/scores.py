"""The numbers and verdicts in a log, read a column at a time.

Each function takes a column of texts and, for its messages, each row's place.
"""

import numpy as np
import pandas as pd

from postabs.errors import InputError

_ROUNDING = 1e-6  # by which a server's log-probability may pass 0
_NUMBER = r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)"
_VERDICTS = {
    **dict.fromkeys(("true", "yes", "1", "1.0"), True),
    **dict.fromkeys(("false", "no", "0", "0.0"), False),
}


def refuse_first(
    bad: pd.Series, texts: pd.Series, where: pd.Series, problem: str
) -> None:
    """Name the first bad row, if there is one. `problem` has `{}` for its text."""
    if bad.any():
        row = bad.idxmax()
        raise InputError(f"{where[row]}: {problem.format(texts[row])}")


def _numbers(texts: pd.Series) -> pd.Series:
    """NaN where a text is no number. A comma can only be a decimal comma here."""
    plain = texts.str.lower().str.replace(",", ".")
    return plain.where(plain.str.fullmatch(_NUMBER), "nan").astype(float)


def read_confidences(texts: pd.Series, where: pd.Series) -> pd.Series:
    """Probabilities, written from 0 to 1 or with a percent sign."""
    values = _numbers(texts.str.removesuffix("%").str.strip())
    refuse_first(values.isna(), texts, where, "the confidence '{}' is not a number")
    values = values.mask(texts.str.endswith("%"), values / 100)
    problem = (
        "the confidence {} is not from 0 to 1; divide percentages by 100, and "
        "exponentiate log-probabilities"
    )
    refuse_first(~values.between(0, 1), texts, where, problem)
    return values


def read_logprobs(texts: pd.Series, where: pd.Series) -> pd.Series:
    """Probabilities, from their natural logarithms: 0 gives 1, and -inf gives 0."""
    values = _numbers(texts)
    refuse_first(values.isna(), texts, where, "the logprob '{}' is not a number")
    problem = (
        "the logprob {} is above 0; change the sign of a loss, or call a probability "
        "'confidence'"
    )
    refuse_first(values > _ROUNDING, texts, where, problem)
    return pd.Series(np.exp(values.clip(upper=0)), texts.index)


def read_costs(texts: pd.Series, where: pd.Series) -> pd.Series:
    """Amounts in any one unit. A blank is NaN."""
    could_be_thousands = texts.str.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}")
    problem = "the comma in the cost {} may mark thousands or decimals; use a point"
    refuse_first(could_be_thousands, texts, where, problem)
    values = _numbers(texts.str.strip("$£€¥ "))
    is_amount = np.isfinite(values) & (values >= 0)
    problem = "the cost '{}' is not a number of 0 or more"
    refuse_first(~is_amount & (texts != ""), texts, where, problem)
    return values


def read_verdicts(texts: pd.Series, where: pd.Series) -> pd.Series:
    """True, false, or missing where the judge was not asked."""
    values = texts.str.lower().map(_VERDICTS).astype("boolean")
    problem = "correct is '{}', which is neither true nor false"
    refuse_first(values.isna() & (texts != ""), texts, where, problem)
    return values
