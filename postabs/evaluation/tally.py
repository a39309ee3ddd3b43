"""What the labels say about the risk of each of some systems, with groups allowed for.

Independent answers get the exact binomial test. Groups get Gaffke's test for a bounded
mean, which asks three things. Imagine one more group, as large as the largest and
wholly wrong, since the labels may have missed such groups. Give every group a random
exponential weight. How likely is the weighted risk to reach the target? For groups of
one answer, or equal groups that fail whole, that is the binomial test again.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr, ndtr

_HALVINGS = 30  # each search between 0 and 1 ends within 1e-9


@dataclass(frozen=True)
class Tally:
    """How many groups gave each system so many answers, with so many of them wrong.

    The four arrays are the columns of one table. Groups with equal counts share a
    row, which keeps the table short however many labels there are.

    Attributes:
        system: The system's number, from 0.
        size: The answers that it gave in such a group.
        errors: How many of those are wrong.
        groups: How many such groups there are.
        largest: The most questions that a group may hold.
    """

    system: np.ndarray
    size: np.ndarray
    errors: np.ndarray
    groups: np.ndarray
    largest: int

    @classmethod
    def of(
        cls, answered: np.ndarray, wrong: np.ndarray, groups: np.ndarray, largest: int
    ) -> "Tally":
        """Count the outcomes of any list of systems on the same labelled questions.

        Args:
            answered: (systems, questions), true where the system answers.
            wrong: (systems, questions), true where it answers and is wrong.
            groups: (questions,), each question's group as a number.
            largest: The most questions that a group may hold; 1 for independent ones.
        """
        systems = len(answered)
        if largest == 1:
            mistakes = np.count_nonzero(wrong, axis=1)
            successes = np.count_nonzero(answered, axis=1) - mistakes
            return cls(
                system=np.tile(np.arange(systems), 2),
                size=np.ones(2 * systems, int),
                errors=np.repeat([0, 1], systems),
                groups=np.concatenate([successes, mistakes]),
                largest=1,
            )
        order = np.argsort(groups)
        _, firsts = np.unique(groups[order], return_index=True)
        # Both are (systems, groups).
        sizes = np.add.reduceat(answered[:, order], firsts, axis=1, dtype=int)
        errors = np.add.reduceat(wrong[:, order], firsts, axis=1, dtype=int)

        shape = (systems, largest + 1, largest + 1)
        numbers = np.arange(systems)[:, None]
        codes = np.ravel_multi_index((numbers, sizes, errors), shape)
        distinct, counts = np.unique(codes, return_counts=True)
        system, size, errors = np.unravel_index(distinct, shape)
        return cls(system, size, errors, counts, largest)

    def total(self, values: np.ndarray) -> np.ndarray:
        """For each system, the sum over its groups of a value given for each row."""
        return np.bincount(self.system, self.groups * values)

    @property
    def answered(self) -> np.ndarray:
        return self.total(self.size)

    @property
    def wrong(self) -> np.ndarray:
        return self.total(self.errors)

    @property
    def answering_groups(self) -> np.ndarray:
        return self.total(self.size > 0)

    def repeated(self, times: float) -> "Tally":
        """The tally of so many times as many groups, with the same outcomes."""
        return replace(self, groups=self.groups * times)

    def p_values(self, risk: ArrayLike) -> np.ndarray:
        """For each system, the chance of labels this good if its true risk is `risk`.

        `risk` lies between 0 and 1, and is one number or one for each system.
        """
        answered = self.answered
        risks = np.broadcast_to(risk, answered.shape)
        if self.largest == 1:
            return bdtr(self.wrong, answered.round().astype(int), risks)
        # Each group's errors beyond what the risk allows; the imagined group's are 1.
        allowed = risks[self.system] * self.size
        imagined = (1 - risks[self.system]) * self.largest
        chances = self._chance_of_excess((self.errors - allowed) / imagined)
        # No labels are better than flawless ones, whatever the approximation says.
        return np.maximum(chances, (1 - risks) ** self.answering_groups)

    def _chance_of_excess(self, excess: np.ndarray) -> np.ndarray:
        """The chance that the randomly weighted excesses add up to more than 0.

        This is the saddlepoint approximation, in Barndorff-Nielsen's form. The sum's
        cumulant function is K(s) = -sum(log(1 - s * excess)), and the saddle is the s
        at which K is least. Each lone term below is the imagined group's.
        """
        saddle = np.full(self.system.max() + 1, 0.5)  # (systems,)
        for halving in range(2, _HALVINGS):
            tilted = excess / (1 - saddle[self.system] * excess)
            slope = self.total(tilted) + 1 / (1 - saddle)
            saddle -= np.sign(slope) * 0.5**halving

        kept = 1 - saddle[self.system] * excess
        depth = self.total(np.log(kept)) + np.log(1 - saddle)
        curvature = self.total((excess / kept) ** 2) + 1 / (1 - saddle) ** 2
        # A shallow saddle means a chance of about a half or more: no evidence.
        evident = depth > 0.01
        root = np.sqrt(2 * np.where(evident, depth, 1))
        z_score = root + np.log(saddle * np.sqrt(curvature) / root) / root
        return np.where(evident, ndtr(-z_score), 1.0)

    def bounds(self, level: float) -> np.ndarray:
        """For each system, the lowest risk that its labels prove at this level."""
        bound = np.ones(self.system.max() + 1)
        for halving in range(1, _HALVINGS):
            lower = bound - 0.5**halving
            bound = np.where(self.p_values(lower) <= 1 - level, lower, bound)
        return bound
