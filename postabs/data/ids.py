"""Looking ids up. pandas' `isin` and `get_indexer` take seconds on a million texts."""

import numpy as np
import pandas as pd

from postabs.io.batches import each_of

type Ids = pd.Series | pd.Index


def positions(ids: Ids, among: Ids) -> np.ndarray:
    """For each id, a position at which `among` has it, or -1."""
    wanted = pd.Series(ids.array, copy=False)
    known = pd.Series(among.array, copy=False)
    if wanted.empty or known.empty:
        return np.full(len(wanted), -1)
    if wanted.equals(known):  # as in most tables with a row for each question
        return np.arange(len(wanted))
    codes, distinct = pd.factorize(pd.concat([known, wanted]), use_na_sentinel=False)
    position_of = np.full(len(distinct), -1)
    position_of[codes[: len(known)]] = np.arange(len(known))
    return position_of[codes[len(known) :]]


def is_among(ids: Ids, among: Ids) -> np.ndarray:
    """For each id, whether `among` has it."""
    return positions(ids, among) >= 0


def text_codes(texts: pd.Series) -> np.ndarray:
    """A number that equal texts share, from 0 in order of first appearance."""
    # By their 64-bit hashes, as factorising the texts would copy them twice over.
    hashes = np.fromiter(map(hash, each_of(texts)), np.int64, len(texts))
    return pd.factorize(hashes)[0]


def are_distinct(ids: pd.Series) -> bool:
    """Whether no id comes twice."""
    return text_codes(ids).max(initial=-1) + 1 == len(ids)


def first_rows(codes: np.ndarray) -> np.ndarray:
    """For each row, the first that has the same code. Codes are small, from 0."""
    firsts = np.full(codes.max(initial=0) + 1, len(codes))
    np.minimum.at(firsts, codes, np.arange(len(codes)))
    return firsts[codes]
