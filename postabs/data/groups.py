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
    firsts = first_rows(pd.factorize(questions["passage_id"])[0])
    links = [_links(groups, firsts), _wording_links(questions, groups, firsts)]
    size = len(names)
    if also:
        node_of = {name: node for node, name in enumerate(names)}
        further = [node_of.setdefault(name, len(node_of)) for _, name in also]
        links.append(np.array([groups[[row for row, _ in also]], further]))
        size = len(node_of)

    leaders = _first_of_component(np.hstack(links), size)
    return pd.Series(names[leaders[groups]], questions.index)


def _links(groups: np.ndarray, partners: np.ndarray) -> np.ndarray:
    """The group of each entry and that of its partner, where they differ: 2 x links."""
    differ = groups != groups[partners]
    return np.array([groups[differ], groups[partners[differ]]])


def _wording_links(
    questions: pd.DataFrame, groups: np.ndarray, firsts: np.ndarray
) -> np.ndarray:
    """The links between contexts that share a passage, from the first row of each."""
    distinct = np.flatnonzero(firsts == np.arange(len(firsts)))
    owners, shared = _shared_wordings(at_rows(questions, distinct))
    return _links(groups[distinct[owners]], first_rows(shared))


def _shared_wordings(contexts: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """For each passage: its context's position, and a number that its copies share."""
    counts = []
    found = array("q")  # far smaller than a list
    texts = each_of(contexts["context"])
    for own in map(wordings, texts, each_of(contexts["question"])):
        counts.append(len(own))
        found.extend(own)
    return np.repeat(np.arange(len(counts)), counts), pd.factorize(np.asarray(found))[0]


def _first_of_component(links: np.ndarray, size: int) -> np.ndarray:
    """For each of `size` nodes, the lowest node that the links connect it to."""
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    edges = coo_matrix((np.ones(links.shape[1]), tuple(links)), shape=(size, size))
    _, components = connected_components(edges, directed=False)  # [size]
    return first_rows(components)
