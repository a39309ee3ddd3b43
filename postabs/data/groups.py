"""Which questions may fail together."""

from array import array
from collections.abc import Sequence

import numpy as np
import pandas as pd

from postabs.data.ids import first_rows
from postabs.data.passages import split_passages
from postabs.io.batches import at_rows, each_of


def _wording(passage: str) -> int:
    """A number shared by passages that differ only in white space and case."""
    return hash("".join(passage.casefold().split()))


def wordings(context: str, question: str) -> list[int]:
    """A number for each passage; or for the question, if it has none."""
    if context:
        texts = [text for text in split_passages(context) if text.strip()]
        if texts:
            return list(map(_wording, texts))
    return [_wording(question)] if question.strip() else []


def linked_groups(
    questions: pd.DataFrame, also: Sequence[tuple[int, str]] = ()
) -> pd.Series:
    """The `group` column, with all groups that share a passage joined into one.

    A joined group takes the first of its names.

    Args:
        questions: The `questions` table.
        also: A row's number and a further group that it is in, for each of those.
    """
    groups, names = pd.factorize(questions["group"], use_na_sentinel=False)
    if len(names) == 1:
        return questions["group"]

    # A graph of the groups. Each is linked to the first to have had its passage.
    firsts = first_rows(questions["passage_id"].to_numpy())
    distinct = np.flatnonzero(firsts == np.arange(len(firsts)))
    owners, shared = _shared_wordings(at_rows(questions, distinct))
    holders = groups[distinct[owners]]  # [passages]
    left = [groups, holders]
    right = [groups[firsts], holders[first_rows(shared)]]
    size = len(names)
    if also:
        node_of = {name: node for node, name in enumerate(names)}
        left.append(groups[[row for row, _ in also]])
        right.append([node_of.setdefault(name, len(node_of)) for _, name in also])
        size = len(node_of)

    leaders = _first_of_component(np.concatenate(left), np.concatenate(right), size)
    return pd.Series(names[leaders[groups]], questions.index)


def _shared_wordings(contexts: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """For each passage: its context's position, and a number that its copies share."""
    counts = []
    found = array("q")  # far smaller than a list
    texts = each_of(contexts["context"])
    for own in map(wordings, texts, each_of(contexts["question"])):
        counts.append(len(own))
        found.extend(own)
    return np.repeat(np.arange(len(counts)), counts), np.array(found)


def _first_of_component(left: np.ndarray, right: np.ndarray, size: int) -> np.ndarray:
    """For each of `size` nodes, the lowest node that the edges connect it to."""
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    differ = left != right
    ends = (left[differ], right[differ])
    edges = coo_matrix((np.ones(differ.sum()), ends), shape=(size, size))
    _, components = connected_components(edges, directed=False)  # [size]
    return first_rows(components)
