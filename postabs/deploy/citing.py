"""The columns that only some sheets have: a cost, and where each answer is from."""

import pandas as pd

from postabs.data.ids import is_among
from postabs.data.passages import has_several, source_at
from postabs.data.sentences import sentence_around
from postabs.deploy.review.offer import distinct_options
from postabs.io.layout import plain_name


def _sources(numbers: list[int]) -> pd.api.extensions.ExtensionArray:
    """Blank where no passage holds the answer."""
    return pd.array([number or None for number in numbers], "Int64")


def extra_columns(
    questions: pd.DataFrame,
    decisions: pd.DataFrame,
    candidates: pd.DataFrame,
    options: int,
) -> pd.DataFrame:
    """By id: any `cost`; and if there are several passages, each answer's source.

    Args:
        questions: With distinct ids.
        decisions: Theirs, in the same order.
        candidates: Those from which options are drawn.
        options: How many an abstained row offers.
    """
    extra = decisions.filter(["id", "cost"]).set_index("id")
    contexts = questions["context"].tolist()
    if not any(map(has_several, set(contexts))):
        return extra

    spans = list(zip(contexts, decisions["start"], decisions["end"], strict=True))
    sources = [source_at(*span) for span in spans]
    extra["source"] = _sources(sources)
    extra["sentence"] = [
        sentence_around(*span) if source else ""
        for span, source in zip(spans, sources, strict=True)
    ]

    abstained = decisions["id"][decisions["status"] == "abstained"]
    offered = distinct_options(
        candidates[is_among(candidates["id"], abstained)], options
    )
    for place in range(options):
        sources = [0] * len(extra)
        for row, key in enumerate(extra.index):
            for option in offered.get(key, [])[place : place + 1]:
                sources[row] = source_at(contexts[row], option.start, option.end)
        extra[f"source_{place + 1}"] = _sources(sources)
    return extra


def with_extra(rows: pd.DataFrame, extra: pd.DataFrame) -> pd.DataFrame:
    """The extra columns, and then the rows' own, of which none may pass for those."""
    ours = set(map(plain_name, extra))
    renamed = {name: f"{name}_input" for name in rows if plain_name(name) in ours}
    looked_up = extra.loc[rows["id"]].set_axis(rows.index)
    return pd.concat([looked_up, rows.rename(columns=renamed)], axis=1)
