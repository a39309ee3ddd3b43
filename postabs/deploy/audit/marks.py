"""Drawing the answers that a person is to check."""

import math

import numpy as np
import pandas as pd

from postabs.deploy.audit import digests
from postabs.deploy.review.checks import Mark
from postabs.errors import InputError, argument
from postabs.evaluation.certificate import Certificate
from postabs.io.storage import fingerprint


def check_share(share: float) -> None:
    if not 0 <= share <= 1:
        raise InputError(
            f"{argument('check')} must be a share from 0 to 1 (0.1 marks a tenth of "
            f"the answers), not {share:g}"
        )


def draw(
    rows: pd.DataFrame,
    decisions: pd.DataFrame,
    certificate: Certificate,
    share: float,
    seed: int,
) -> list[Mark | None]:
    """Each row's mark or None; or nothing at all, if the share is 0.

    Every answer has the same chance, whatever its confidence.
    """
    if not share:
        return []
    asked = digests.times_asked(rows)
    decided = decisions.set_index("id").loc[asked["id"]].set_axis(asked.index)
    keys = digests.keys(asked)
    groups = digests.documents(asked)
    answered = asked.index[decided["status"] != "abstained"]
    count = math.ceil(round(share * len(answered), 6))  # 0.07 * 100 is just over 7

    # The questions seed it too, or every batch would be checked at the same places.
    name = fingerprint(int(seed), keys.tolist())
    shuffled = np.random.default_rng(int(name, 16)).permutation(answered)
    system = digests.system_digest(certificate)
    marks = {}
    for number, row in enumerate(sorted(shuffled[:count]), 1):
        marks[row] = Mark(
            said=decided.at[row, "answer"],
            start=int(decided.at[row, "start"]),
            system=system,
            draw=name,
            number=number,
            count=count,
            key=keys[row],
            group=groups[row],
        )
    return [marks.get(row) for row in rows.index]
