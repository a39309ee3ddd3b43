"""`load`: questions from a name, a file, a DataFrame or a `datasets.Dataset`."""

import itertools
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from postabs.data import named, nested
from postabs.data.benchmarks import is_benchmark
from postabs.data.groups import linked_groups
from postabs.data.records import COLUMNS, questions_table
from postabs.data.text import check_normaliser
from postabs.errors import InputError, argument
from postabs.io import files
from postabs.io.batches import Batch, batches_of, lists_of
from postabs.io.layout import (
    QUESTION_COLUMNS,
    Layout,
    file_rows,
    json_rows,
    source_name,
    source_rows,
)
from postabs.io.storage import fingerprint

STATUSES = ("answered", "no_answer", "abstained")
LOG = "postabs_log"  # the column in which questions carry their log
SAMPLE = Path(__file__).with_name("sample.json")
_NOT_NEEDED_TO_ANSWER = ("answers", "answer_start", "is_impossible", "group")


def load(
    source: Any = "sample",
    *,
    limit: int | None = None,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    no_answer_text: str | None = None,
    normaliser: str | None = None,
    encoding: str = "utf-8",
    keep_rows: bool = False,
    need_context: bool = True,
) -> pd.DataFrame:
    """Read questions into the `questions` table, whatever their source.

    Args:
        source: "sample", the name of a public set such as "squad", a file, a
            DataFrame, a list of dicts or one split of a `datasets.Dataset`.
        limit: Keep a random sample of this many questions.
        seed: Draws that sample.
        columns: By role, the name of a column that is not found by itself, such as
            `{"context": "review"}`. The empty name ignores a role.
        no_answer_text: The gold answer that means "the passage has none".
        normaliser: "squad" or "strict". By default a published benchmark gets the
            first, and all else the second.
        encoding: Of a text file that is not UTF-8, such as "cp1252".
        keep_rows: Keep every row and column, as for a sheet of answers. The rows of
            one question then share its id.
        need_context: False admits a table without passages, for a reader that needs
            none.

    Returns:
        One row for each time a question was asked, with the source's other columns
        after these:

        - `id`, `question` and `context` (the passage), as text. Several passages,
          from a list in the cell or from rows with one id, are joined by a line "¶¶¶";
        - `answers`: the gold texts, `[]` if unanswerable, None if unlabelled;
        - `answer_start`: the first one's offset in characters, or -1;
        - `passage_id`: a number that equal passages share;
        - `group`: a name shared by questions that may fail together;
        - `normaliser`: which differences between answers grading ignores.

    Raises:
        InputError: The source cannot be read, or could be read in two ways.

    Example:
        >>> load("squad", limit=100)
        >>> load("reviews.csv", columns={"context": "review"}, no_answer_text="NONE")
    """
    check_normaliser(normaliser)
    if hasattr(source, "to_pandas"):
        source = source.to_pandas()

    if _is_loaded(source) and _ids_hold(source, may_repeat=keep_rows):
        questions = source.reset_index(drop=True)
        questions["group"] = linked_groups(questions)
    elif isinstance(source, str) and source.lower() in named.NAMED:
        questions = _load_named(source.lower())
    else:
        if _is_loaded(source):  # tables that were loaded apart, and then joined
            own = {role: role for role in QUESTION_COLUMNS if role in COLUMNS}
            columns = own | dict(columns or {})
        required = ("question", "context") if need_context else ("question",)
        unused = _NOT_NEEDED_TO_ANSWER if keep_rows else ()
        layout = Layout(QUESTION_COLUMNS, required, columns, unused=unused)
        questions = _read(source, layout, encoding, no_answer_text, keep_rows)

    if normaliser:
        questions = questions.assign(normaliser=normaliser)
    return questions if limit is None else sample(questions, limit, seed)


def _is_loaded(source: Any) -> bool:
    """Whether the source is a table that `load` made."""
    if not isinstance(source, pd.DataFrame):
        return False
    return set(COLUMNS) <= set(source) and len(source) > 0


def _ids_hold(table: pd.DataFrame, may_repeat: bool) -> bool:
    """Whether each id still stands for one question, and each number one passage."""
    distinct = table
    if may_repeat:
        distinct = table.drop_duplicates(["id", "question", "context"])
    passages = table.drop_duplicates(["passage_id", "context"])
    return distinct["id"].is_unique and passages["passage_id"].is_unique


def _read(
    source: Any,
    layout: Layout,
    encoding: str,
    no_answer_text: str | None,
    keep_rows: bool,
) -> pd.DataFrame:
    """The table of a file, a DataFrame or a list of dicts."""
    if isinstance(source, str) and source == "sample":
        source = SAMPLE
    also_keep = _NOT_NEEDED_TO_ANSWER if keep_rows else ("is_impossible",)
    if isinstance(source, str | Path):
        path = Path(source)
        title = "built-in sample" if path == SAMPLE else path.name
        batches = _file_batches(path, layout, encoding, also_keep)
    elif isinstance(source, pd.DataFrame | list):
        title = "table"
        batches = layout.batches(source_rows(source, layout), also_keep)
    else:
        raise InputError(
            f"cannot load a {type(source).__name__}: give a name, a file, a DataFrame "
            "or one Dataset split"
        )

    questions = questions_table(
        batches, source_name(source), no_answer_text=no_answer_text, keep_rows=keep_rows
    )
    if is_benchmark(questions):
        questions["normaliser"] = "squad"
    questions.attrs["name"] = title
    if "answers" in layout.roles:
        questions.attrs["gold_column"] = str(layout.roles["answers"])
    return questions


def _file_batches(
    path: Path, layout: Layout, encoding: str, also_keep: tuple[str, ...]
) -> Iterable[Batch]:
    """A file's rows, from a flat table or one of the benchmarks' layouts."""
    if not path.exists():
        names = ", ".join(["sample", *named.NAMED])
        raise InputError(f"{path}: no such file, and not a named set ({names})")
    if files.suffix(path) == ".json":
        document = files.read_json(path, encoding)
        if nested.is_squad(document):
            return batches_of(nested.squad_records(document, str(path), layout.chosen))
        rows = iter(json_rows(document, layout, str(path)))
    else:
        rows = iter(file_rows(path, layout, encoding))

    first = next(rows, None)
    if first is None:
        return []
    rows = itertools.chain([first], rows)
    if nested.is_mrqa(first[1]):
        return batches_of(nested.mrqa_records(rows, layout.chosen))
    return layout.batches(rows, also_keep)


def _load_named(name: str) -> pd.DataFrame:
    entry = named.NAMED[name]
    path = named.local_file(entry)
    questions = load(path or named.from_hub(entry), normaliser="squad")
    if name in ("squad-train-seen", "squad-train-heldout"):
        wanted = named.is_held_out(questions) == name.endswith("heldout")
        questions = questions[wanted].reset_index(drop=True)
    is_sample = path is not None and path.parent.name == "mrqa-samples"
    if is_sample:
        warnings.warn(
            f"POSTABS_DATA has only a sample of {entry.title}: {len(questions)} "
            "questions.",
            stacklevel=3,
        )
    questions.attrs |= {"name": entry.title, "sample": is_sample}
    return questions


def sample(questions: pd.DataFrame, size: int, seed: int = 0) -> pd.DataFrame:
    """A seeded random sample, in the original order. A larger one holds a smaller."""
    if size < 1:
        raise InputError(f"{argument('limit')} must be at least 1, not {size}")
    if size >= len(questions):
        return questions
    shuffled = np.random.default_rng(seed).permutation(len(questions))
    chosen = questions.iloc[np.sort(shuffled[:size])]
    chosen.attrs = questions.attrs | {"sample": True}
    return chosen.reset_index(drop=True)


def split_by_group(
    questions: pd.DataFrame, share: float, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Split questions at random into two parts that have no group in common.

    What is fitted on one part can then be tested fairly on the other.

    Args:
        questions: A table from `load`.
        share: The share of the groups that goes to the first part, from 0 to 1.
        seed: Draws the groups.

    Returns:
        The two parts, each with the columns and the order of `questions`.

    Example:
        >>> fitting, testing = split_by_group(load("sample"), 0.5)
    """
    names = sorted(set(questions["group"]))
    shuffled = np.random.default_rng(seed).permutation(names)
    in_first = questions["group"].isin(shuffled[: round(share * len(names))])
    return questions[in_first], questions[~in_first]


def without_labels(questions: pd.DataFrame) -> pd.DataFrame:
    """The questions as a reader or a method may see them."""
    labels = ["answers", "answer_start", "answerable", "is_impossible"]
    return questions.drop(columns=labels, errors="ignore")


def is_judged(questions: pd.DataFrame) -> bool:
    """Whether the questions carry a log whose verdicts stand in for gold answers."""
    if LOG not in questions or questions.empty:
        return False
    return getattr(questions[LOG].iloc[0], "is_judged", False)


def is_sheet(questions: pd.DataFrame) -> bool:
    """Whether the table came from a sheet that `answer` or `review` wrote."""
    has_decisions = {"status", "stage"} <= set(questions)
    return has_decisions and questions["status"].isin(STATUSES).all()


def require_labels(questions: pd.DataFrame, purpose: str) -> None:
    """Refuse questions that lack gold answers. `purpose` says what needs them."""
    name = questions.attrs.get("name", "questions")
    if is_sheet(questions):
        raise InputError(
            f"{name}: holds a system's own answers, which are not labels. Reviews in "
            "it cover only abstained questions, so they can train a system "
            f"({argument('reviews')}) but never certify one"
        )
    if is_judged(questions):
        return
    unlabelled = questions["id"]
    if "answers" in questions:
        unlabelled = unlabelled[questions["answers"].isna()]
    if unlabelled.empty:
        return
    if len(unlabelled) == len(questions):
        advice = f"name their column with {argument('columns')} answers=NAME"
        if LOG in questions:
            advice += " or that of a judge's verdicts with correct=NAME"
    else:
        advice = (
            "mark unanswerable ones with [] or with a text that "
            f"{argument('no_answer_text')} names"
        )
    raise InputError(
        f"{name}: {purpose} needs answers, but {len(unlabelled)} of {len(questions)} "
        f"questions have none (first: id '{unlabelled.iloc[0]}'); {advice}, or use "
        "`postabs read`"
    )


def checksum(questions: pd.DataFrame) -> str:
    """A fingerprint of all that scores on these questions depend on."""
    passages, distinct = pd.factorize(questions["context"])
    names = ["id", "question", "answers", "normaliser"]
    columns = [lists_of(questions[name]) for name in names if name in questions]
    return fingerprint(*columns, lists_of(pd.Series(passages)), *distinct)
