"""Which questions may fail together."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from postabs.data.passages import split_passages


def _wording(passage: str) -> int:
    """A number shared by passages that differ only in white space and case."""
    return hash("".join(passage.casefold().split()))


def wordings(context: str, question: str) -> list[int]:
    """A number for each passage; or for the question, if it has none."""
    texts = [text for text in split_passages(context) if text.strip()]
    if not texts and question.strip():
        texts = [question]
    return list(map(_wording, texts))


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

    # A graph whose nodes are the groups, then the contexts, then what those share.
    _, first_rows, contexts = np.unique(
        questions["passage_id"].to_numpy(), return_index=True, return_inverse=True
    )
    texts = questions["context"].iloc[first_rows].tolist()
    asked = questions["question"].iloc[first_rows].tolist()
    left = groups.tolist()
    right = (len(names) + contexts).tolist()
    size = len(names) + len(texts)

    shared: dict[int | str, int] = {}  # the node of each wording and further group
    for node, own in enumerate(map(wordings, texts, asked), len(names)):
        for wording in own:
            left.append(node)
            right.append(shared.setdefault(wording, size + len(shared)))
    if also:
        node_of = {name: node for node, name in enumerate(names)}
        for row, name in also:
            left.append(groups[row])
            further = shared.setdefault(name, size + len(shared))
            right.append(node_of.get(name, further))

    leaders = _first_of_component(left, right, size + len(shared))
    return pd.Series(names[leaders[groups]], questions.index)


def _first_of_component(left: list[int], right: list[int], size: int) -> np.ndarray:
    """For each of `size` nodes, the lowest node that the edges connect it to."""
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    edges = coo_matrix((np.ones(len(left)), (left, right)), shape=(size, size))
    _, components = connected_components(edges, directed=False)  # [size]
    _, lowest = np.unique(components, return_index=True)  # [components]
    return lowest[components]
