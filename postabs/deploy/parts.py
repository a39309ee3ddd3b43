"""Sharing out the labels. One that trains or chooses anything does not certify."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from postabs.data.groups import linked_groups, wordings
from postabs.data.ids import is_among
from postabs.data.questions import require_labels, split_by_group
from postabs.deploy.review import FROM_REVIEW
from postabs.errors import InputError

FEWEST_TO_PLAN = 400  # with fewer, a plan gains less than its labels would certify
_MOST_SET_ASIDE = 2000  # for either purpose


@dataclass(frozen=True)
class Parts:
    """The labels, in three parts that share no group.

    Attributes:
        training: They train an adapter or the reranker. Reviews are among them.
        choosing: They plan the system, and say whether the training helped.
        certifying: They prove the promise.
    """

    training: pd.DataFrame
    choosing: pd.DataFrame
    certifying: pd.DataFrame


def split(
    questions: pd.DataFrame, count: float, independent: bool, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """About `count` of the labels, in whole groups unless independent; and the rest."""
    if not count:
        return questions.iloc[:0], questions
    units = questions.assign(group=questions["id"]) if independent else questions
    groups = units["group"].nunique()
    share = count / len(questions)
    if groups > 1:  # so that neither part is empty
        share = np.clip(share, 1 / groups, 1 - 1 / groups)
    first, _ = split_by_group(units, share, seed)
    chosen = is_among(questions["id"], first["id"])
    return questions[chosen], questions[~chosen]


def share_out(
    questions: pd.DataFrame,
    training_share: float,
    must_choose: bool,
    independent: bool,
    seed: int,
) -> Parts:
    """Split the labels without looking at them.

    Args:
        questions: All the labels.
        training_share: How many of them train, from 0 to 1.
        must_choose: Whether any are needed for choosing. An eighth of them are, but at
            least 120, or a quarter if that is fewer.
        independent: Split the questions, and not whole groups.
        seed: For the draws.
    """
    to_train = min(training_share * len(questions), _MOST_SET_ASIDE)
    training, rest = split(questions, to_train, independent, seed)
    to_choose = np.clip(len(questions) / 8, 120, _MOST_SET_ASIDE)
    to_choose = min(to_choose, len(rest) / 4) if must_choose else 0
    return Parts(training, *split(rest, to_choose, independent, seed))


def with_reviews(
    parts: Parts, reviews: pd.DataFrame | None, independent: bool, seed: int
) -> Parts:
    """The parts, with any reviews added to those that train.

    If no labels choose, a quarter of the reviews do, so that reviews cost no label.
    """
    training = parts.training
    choosing = parts.choosing
    if reviews is not None:
        held_out = pd.concat([choosing, parts.certifying])
        usable = _usable_reviews(reviews, held_out, independent)
        if choosing.empty:
            choosing, usable = split(usable, len(usable) / 4, independent, seed)
        # Tables that were loaded apart number their passages apart.
        training = pd.concat([training, usable], ignore_index=True)
        training["passage_id"] = pd.factorize(training["context"])[0]
    if training.empty:
        raise InputError(
            "no labels are left to fit on: they must share no group with those that "
            "certify"
        )
    return Parts(training, choosing, parts.certifying)


def _usable_reviews(
    reviews: pd.DataFrame, held_out: pd.DataFrame, independent: bool
) -> pd.DataFrame:
    """The reviews that would not leak the labels that are held out from training."""
    require_labels(reviews, "fitting")
    # Sheets that were loaded apart number their groups apart.
    reviews = reviews.drop_duplicates(["question", "context"], keep="last")
    reviews = reviews.reset_index(drop=True)
    reviews["passage_id"] = pd.factorize(reviews["context"])[0]
    reviews["group"] = reviews["passage_id"].astype(str)
    reviews["group"] = linked_groups(reviews)
    seen = set()
    for context, question in held_out[["context", "question"]].to_numpy():
        seen.update(wordings(context, question))
    own = map(wordings, reviews["context"], reviews["question"])
    leaks = pd.Series([not seen.isdisjoint(each) for each in own], reviews.index, bool)
    if independent:
        leaks &= reviews["question"].isin(held_out["question"])
    usable = reviews[~leaks]
    normaliser = held_out["normaliser"].iloc[0]
    ids = [f"review {number}" for number in range(len(usable))]  # sheets share ids
    return usable.assign(id=ids, normaliser=normaliser, **{FROM_REVIEW: True})
