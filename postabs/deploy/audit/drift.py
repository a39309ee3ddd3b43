"""With no labels: do new questions score clearly unlike those that were certified?"""

import warnings

import numpy as np
import pandas as pd

from postabs.deploy.audit.baseline import (
    UNKNOWN_LIKENESS,
    Baseline,
    effective_size,
    percentiles,
    top_confidence,
)
from postabs.deploy.audit.digests import times_asked
from postabs.errors import argument
from postabs.evaluation.certificate import Certificate

_CLEAR = 3.0  # standard errors
_WORTH_SAYING = 0.5  # standard deviations; a change of subject alone moves scores less
_PERCENTILE_SPREAD = 12**-0.5  # the standard deviation of a uniform number


def _labels_worth(certificate: Certificate) -> float:
    """Their effective size, for a system with no baseline."""
    if certificate.independent:
        return certificate.questions
    others = certificate.questions / certificate.groups - 1  # in a label's group
    return certificate.questions / (1 + UNKNOWN_LIKENESS * others)


def _told_apart(now: float, then: float) -> str:
    """With as many digits as that takes, since confidences crowd near 1."""
    digits = 3
    while f"{now:.{digits}g}" == f"{then:.{digits}g}" and digits < 12:
        digits += 1
    return f"{now:.{digits}g}, against {then:.{digits}g}"


def differences(
    asked: pd.DataFrame,
    confidence: np.ndarray,
    coverage: float,
    certificate: Certificate,
    baseline: Baseline | None,
) -> list[str]:
    """In words, each way in which a batch differs clearly from the labels.

    Args:
        asked: A row for each time that a question was asked.
        confidence: The reader's, for each.
        coverage: The share of them that was answered, from 0 to 1.
        certificate: The system's.
        baseline: Without one, only the coverage is compared.
    """
    likeness = baseline.likeness if baseline else UNKNOWN_LIKENESS
    labels = baseline.size if baseline else _labels_worth(certificate)
    # The standard error of a gap between the two, in standard deviations.
    error = np.sqrt(1 / labels + 1 / effective_size(asked, likeness))
    clear_gap = max(_CLEAR * error, _WORTH_SAYING)
    found = []

    expected = min(certificate.coverage / 100, 1)
    # On this scale a share's standard deviation is 1, even near 0 and 100%.
    now, then = 2 * np.arcsin(np.sqrt([coverage, expected]))
    if abs(now - then) > clear_gap:
        found.append(f"{coverage:.0%} were answered, against {expected:.0%}")

    if baseline:
        gap = percentiles(confidence, baseline.quantiles).mean() - 0.5
        if abs(gap) / _PERCENTILE_SPREAD > clear_gap:
            medians = _told_apart(np.median(confidence), np.median(baseline.quantiles))
            found.append(
                f"the reader is {'more' if gap > 0 else 'less'} sure (median "
                f"confidence {medians})"
            )
    return found


def warn_of_drift(
    rows: pd.DataFrame,
    candidates: pd.DataFrame,
    decisions: pd.DataFrame,
    certificate: Certificate,
    baseline: Baseline | None,
) -> None:
    """Warn the caller of `System.answer` of any clear difference."""
    asked = times_asked(rows)
    status = asked["id"].map(decisions.set_index("id")["status"])
    coverage = float((status != "abstained").mean())
    confidence = top_confidence(asked, candidates)
    found = differences(asked, confidence, coverage, certificate, baseline)
    if found:
        warnings.warn(
            f"These {len(asked)} questions are unlike the labels: "
            f"{', and '.join(found)}. The promise may not hold for them. To find out, "
            f"mark some answers with {argument('check')}, and audit them.",
            stacklevel=3,
        )
