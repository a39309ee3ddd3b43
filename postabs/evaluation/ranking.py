"""How well a confidence ranks right answers above wrong ones, read off its curve.

Tied confidences make one point of a `Curve`, so no order among them is assumed.
"""

import numpy as np

from postabs.evaluation.selective import Curve


def auroc(curve: Curve) -> float:
    """The chance that a right answer is surer than a wrong one; a tie counts half.

    It is NaN if all answers are right or all are wrong, as there is then no such pair.
    """
    right = curve.answered - curve.wrong
    pairs = right[-1] * curve.wrong[-1]
    if pairs == 0:
        return np.nan
    return float(np.trapezoid(right, curve.wrong) / pairs)


def excess_area(curve: Curve) -> float:
    """E-AURC (Geifman, Uziel and El-Yaniv, 2019): the area beyond a perfect ranking's.

    A perfect ranking gives the same answers, with every right one before any wrong one.
    """
    questions = curve.answered[-1]
    right = questions - curve.wrong[-1]
    answered = np.arange(1, questions + 1)
    fewest_wrong = np.maximum(answered - right, 0)
    lowest_area = (fewest_wrong / answered).mean()
    return float(curve.area() - lowest_area)


def generalised_area(curve: Curve) -> float:
    """AUGRC (Traub et al., 2024): the area under errors per question, against coverage.

    Dividing by all questions, and not by those answered, keeps the few surest answers
    from outweighing the rest.
    """
    generalised_risk = curve.wrong / curve.answered[-1]
    return float(np.trapezoid(generalised_risk, curve.coverage))
