"""A run that is safe to share: the questions' ids, and otherwise only numbers."""

from dataclasses import replace

import pandas as pd

from postabs.experiment.about import About
from postabs.methods.naming import BUILT_IN

# No measure needs more than two decimals of these, and they pack better so.
_ROUGH = [
    "score",
    "start_logprob",
    "end_logprob",
    "null_score",
    "f1",
    "similarity",
    "work",
]


def tables_without_text(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """The tables with no text, and with row numbers for ids outside `questions`."""
    questions = tables["questions"]
    ids = pd.Index(questions["id"])
    keys = _numbered_keys(list(tables.values()))
    bare = {
        "questions": questions[["id", "passage_id", "answerable"]].assign(
            group=pd.factorize(questions["group"])[0]
        )
    }
    for name, table in tables.items():
        if name == "questions":
            continue
        numbers = _numbers(table.drop(columns="id"))
        numbers.insert(0, "id", ids.get_indexer(table["id"]))
        if name == "attempts":
            numbers.insert(1, "method", table["method"])
        if "answer_key" in table:
            found = table[["id", "answer_key"]].merge(keys, "left")
            numbers["answer_key"] = found["number"].to_numpy()
        bare[name] = numbers
    return bare


def about_without_text(about: About) -> About:
    """A user's method may hold anything in its attributes, so only numbers stay."""
    methods = {}
    for label, facts in about.methods.items():
        settings = facts.settings
        if facts.method not in BUILT_IN:
            settings = {
                name: value
                for name, value in settings.items()
                if isinstance(value, int | float)
            }
        methods[label] = replace(facts, settings=settings)
    return replace(about, methods=methods)


def _numbers(table: pd.DataFrame) -> pd.DataFrame:
    """Only the columns known to hold numbers, as any other might hold a passage."""
    numbers = table.infer_objects().select_dtypes(["number", "bool"]).copy()
    for column in numbers.select_dtypes(float):
        if column in _ROUGH:
            numbers[column] = numbers[column].round(2)
        numbers[column] = numbers[column].astype("float32")
    return numbers


def _numbered_keys(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """A key is a checksum of its answer, so it gives way to a count by question."""
    keyed = [table[["id", "answer_key"]] for table in tables if "answer_key" in table]
    keys = pd.concat(keyed).drop_duplicates()
    is_answer = keys["answer_key"] >= 0  # the others mean "no answer" and "nothing"
    counted = keys.groupby("id").cumcount()
    return keys.assign(number=counted.where(is_answer, keys["answer_key"]))
