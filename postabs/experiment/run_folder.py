"""A run's tables on disk."""

from pathlib import Path

import pandas as pd

from postabs.data.records import COLUMNS
from postabs.io.files import reading

Tables = dict[str, pd.DataFrame]
EVIDENCE = "evidence-"
_ROUGH = [
    "score",
    "start_logprob",
    "end_logprob",
    "null_score",
    "f1",
    "similarity",
    "work",
]


def _narrow(evidence: pd.DataFrame, candidates: pd.DataFrame) -> pd.DataFrame:
    """Evidence that only adds columns to candidates is stored as those columns, with `id` and `rank`."""
    shared = [name for name in candidates if name != "work"]
    if not set(shared) <= set(evidence):
        return evidence
    same = (
        evidence[["id", "rank"]]
        .merge(candidates[shared], "left", ["id", "rank"])[shared]
        .equals(evidence[shared])
    )
    return (
        evidence.drop(columns=[name for name in shared if name not in ("id", "rank")])
        if same
        else evidence
    )


def _compact(tables: Tables) -> Tables:
    """No text, and small numbers: row numbers for ids, answer keys counted by question, fewer digits."""
    questions = tables["questions"]
    rows = pd.Index(questions["id"])
    keys = pd.concat(
        [
            table[["id", "answer_key"]]
            for table in tables.values()
            if "answer_key" in table
        ]
    ).drop_duplicates()
    keys["small"] = (
        keys.groupby("id").cumcount().where(keys["answer_key"] >= 0, keys["answer_key"])
    )
    compact = {
        "questions": questions[["id", "passage_id", "answerable"]].assign(
            group=pd.factorize(questions["group"])[0]
        )
    }
    for name, table in tables.items():
        if name != "questions":
            table = table.drop(columns="text", errors="ignore")
            if "answer_key" in table:
                table["answer_key"] = (
                    table[["id", "answer_key"]].merge(keys, "left")["small"].to_numpy()
                )
            table["id"] = rows.get_indexer(table["id"])
            for column in table.select_dtypes(float):
                table[column] = (
                    table[column].round(2) if column in _ROUGH else table[column]
                ).astype("float32")
            compact[name] = table
    return compact


def write_tables(tables: Tables, folder: Path, text: bool) -> None:
    candidates, questions = tables["candidates"], tables["questions"]
    tables = {
        name: _narrow(table, candidates) if name.startswith(EVIDENCE) else table
        for name, table in tables.items()
    }
    if text and "context" in questions:
        tables["passages"] = questions[["passage_id", "context"]].drop_duplicates(
            "passage_id"
        )
        own = questions.dtypes.drop(COLUMNS, errors="ignore")  # the user's columns
        mixed = own.index[own == "object"]
        tables["questions"] = questions.drop(columns="context").astype(
            dict.fromkeys(mixed, "string")
        )
    else:
        tables = _compact(tables)
    for name, table in tables.items():
        table = table.copy(deep=False)
        table.attrs = {}
        table.to_parquet(
            folder / f"{name}.parquet",
            index=False,
            compression="zstd",
            compression_level=3 if text else 19,
        )


def read_tables(folder: Path, files: list[str]) -> Tables:
    tables = {}
    for path in (
        folder / Path(name).name for name in files if name.endswith(".parquet")
    ):
        with reading(path):
            table = pd.read_parquet(path)
        tables[path.stem] = table.astype(
            dict.fromkeys(table.select_dtypes("float32"), float)
        )
    questions = tables.pop("questions")
    if "passages" in tables:
        contexts = dict(tables.pop("passages").itertuples(index=False))
        questions.insert(
            2,
            "context",
            pd.Series([contexts[key] for key in questions["passage_id"]], dtype=object),
        )
        questions["answers"] = questions["answers"].map(list)
    candidates = tables["candidates"].drop(columns="work")
    for name, table in tables.items():
        if name.startswith(EVIDENCE) and "rank" in table and "start" not in table:
            tables[name] = (
                table[["id", "rank"]]
                .merge(candidates, "left")
                .join(table.drop(columns=["id", "rank"]))
            )
    if "context" not in questions:
        tables = {
            name: table.assign(id=questions["id"].array.take(table["id"]))
            for name, table in tables.items()
        }
    return tables | {"questions": questions}
