"""A run on disk: a Parquet file for each table, and a manifest."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from postabs.data.records import COLUMNS
from postabs.data.text import format_1_normaliser
from postabs.experiment.about import About
from postabs.experiment.without_text import about_without_text, tables_without_text
from postabs.io.files import reading
from postabs.io.storage import read_manifest, using_manifest, writing_folder

Tables = dict[str, pd.DataFrame]
EVIDENCE = "evidence-"  # begins the name of each table of evidence
_KEY = ["id", "rank"]  # of a candidate


def write_run(
    folder: Path, tables: Tables, about: About, text: bool, files: Mapping[str, str]
) -> None:
    """Write the tables and any other text `files`. Without `text`, only numbers."""
    tables = dict(tables)
    for name in tables:
        if name.startswith(EVIDENCE):
            tables[name] = _narrowed(tables[name], tables["candidates"])
    if text and "context" in tables["questions"]:
        tables |= _questions_and_passages(tables["questions"])
    else:
        tables = tables_without_text(tables)
        about = about_without_text(about)

    with writing_folder(folder, "run", about.to_json()) as scratch:
        for name, table in tables.items():
            table = table.copy(deep=False)
            table.attrs = {}
            table.to_parquet(
                scratch / f"{name}.parquet",
                index=False,
                compression="zstd",
                compression_level=3 if text else 19,
                use_dictionary=text,  # scores seldom repeat, so one only adds bulk
            )
        for name, content in files.items():
            (scratch / name).write_text(content, encoding="utf-8")


def read_run(folder: Path) -> tuple[Tables, About]:
    """The tables as they were before `write_run`, and what made them."""
    manifest = read_manifest(folder, "run")
    tables = {}
    for name in manifest["files"]:
        path = folder / Path(name).name
        if path.suffix == ".parquet":
            tables[path.stem] = _read_table(path)

    questions = tables.pop("questions")
    if "passages" in tables:
        questions = _with_passages(questions, tables.pop("passages"))
    if manifest["format"] == 1 and "normaliser" in questions:
        # Its grades and answer keys come from the rule that had this name then.
        questions["normaliser"] = questions["normaliser"].map(format_1_normaliser)
    for name in tables:
        if name.startswith(EVIDENCE):
            tables[name] = _widened(tables[name], tables["candidates"])
    if "context" not in questions:  # then the other tables hold row numbers for ids
        for table in tables.values():
            table["id"] = questions["id"].array.take(table["id"])
    tables["questions"] = questions
    with using_manifest(folder):
        return tables, About.from_json(manifest)


def _read_table(path: Path) -> pd.DataFrame:
    with reading(path):
        table = pd.read_parquet(path)
    return table.astype(dict.fromkeys(table.select_dtypes("float32"), float))


def _narrowed(evidence: pd.DataFrame, candidates: pd.DataFrame) -> pd.DataFrame:
    """Evidence that only adds columns to the candidates is stored as those columns."""
    shared = [name for name in candidates if name != "work"]
    if not set(shared) <= set(evidence):
        return evidence
    looked_up = evidence[_KEY].merge(candidates[shared], "left", _KEY)
    if not looked_up[shared].equals(evidence[shared]):
        return evidence
    return evidence.drop(columns=[name for name in shared if name not in _KEY])


def _widened(evidence: pd.DataFrame, candidates: pd.DataFrame) -> pd.DataFrame:
    """The reverse of `_narrowed`."""
    if "rank" not in evidence or "start" in evidence:
        return evidence
    own = evidence.drop(columns=_KEY)
    shared = candidates.drop(columns=["work", *own], errors="ignore")
    return evidence[_KEY].merge(shared, "left").join(own)


def _questions_and_passages(questions: pd.DataFrame) -> Tables:
    """Each passage is stored once, however many questions it has."""
    passages = questions[["passage_id", "context"]].drop_duplicates("passage_id")
    # A column of the user's may mix text and numbers, which Parquet cannot.
    own = questions.dtypes.drop(COLUMNS, errors="ignore")
    as_text = dict.fromkeys(own.index[own == "object"], "string")
    questions = questions.drop(columns="context").astype(as_text)
    return {"questions": questions, "passages": passages}


def _with_passages(questions: pd.DataFrame, passages: pd.DataFrame) -> pd.DataFrame:
    """The reverse of `_questions_and_passages`. Equal passages share one string."""
    text_of = dict(passages.itertuples(index=False))
    contexts = [text_of[key] for key in questions["passage_id"]]
    questions.insert(2, "context", pd.Series(contexts, dtype=object))
    questions["answers"] = questions["answers"].map(list, na_action="ignore")
    return questions
