"""Which questions may fail together."""

import numpy as np
import pandas as pd


def _wording(passage: str) -> int:
    """A number shared by passages that differ only in white space and case."""
    return hash("".join(passage.casefold().split()))


def linked_groups(questions: pd.DataFrame) -> pd.Series:
    """The `group` column, with all groups that share a passage joined into one.

    A joined group takes the first of its names.
    """
    groups, names = pd.factorize(questions["group"], use_na_sentinel=False)
    if len(names) == 1:
        return questions["group"]

    _, first_rows, passages = np.unique(
        questions["passage_id"].to_numpy(), return_index=True, return_inverse=True
    )
    contexts = questions["context"].iloc[first_rows].tolist()
    asked = questions["question"].iloc[first_rows].tolist()
    wordings = [
        _wording(context if context.strip() else question)
        for context, question in zip(contexts, asked, strict=True)
    ]
    _, distinct = np.unique(wordings, return_inverse=True)  # [passages]
    passages = distinct[passages]  # [questions]

    one_group = np.zeros(len(wordings), int)  # [passages]: any one of its groups
    one_group[passages] = groups
    if (one_group[passages] == groups).all():
        return questions["group"]
    leaders = _first_of_component(groups, one_group[passages], len(names))
    return pd.Series(names[leaders[groups]], questions.index)


def _first_of_component(left: np.ndarray, right: np.ndarray, size: int) -> np.ndarray:
    """For each of `size` nodes, the lowest node that the edges connect it to."""
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    edges = coo_matrix((np.ones(len(left)), (left, right)), shape=(size, size))
    _, components = connected_components(edges, directed=False)  # [size]
    _, lowest = np.unique(components, return_index=True)  # [components]
    return lowest[components]
