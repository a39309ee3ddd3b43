"""A log: the answers that any system gave, with their scores.

A table of questions carries its log in one column, so the log follows the questions
through every sample, split and stage, and no reader has to keep it.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from postabs.data import predictions, scores
from postabs.data.ids import is_among
from postabs.data.log_file import ANSWER_COLUMNS, ASKED_COLUMNS, LogFile, score_role
from postabs.data.questions import LOG, load, sample
from postabs.data.records import questions_table
from postabs.data.text import check_normaliser, normalise_strict
from postabs.errors import InputError, argument
from postabs.io.layout import Layout, source_name
from postabs.io.memory import release_memory

UNNAMED = ""  # the model of a log that has no `model` column
_CALL = ["id", "model"]  # the rows that share these are the candidates of one call
_ONLY_FOR_LABELS = ("answers", "is_impossible", "correct")


@dataclass(eq=False, repr=False)
class Log:
    """The checked rows of a log.

    Attributes:
        name: The file's, for messages.
        rows: `id`, `model`, `text`, `probability`, and whether the model `declined`.
            Where the log has them: the `cost` of the whole call, on each of its rows,
            and the judge's verdict in `correct`.
        abstain: The answers that were read as "I don't know".
        no_answer_text: The one that was read as "the passage has none".
    """

    name: str
    rows: pd.DataFrame
    abstain: tuple[str, ...] = ()
    no_answer_text: str | None = None

    def __repr__(self) -> str:
        return f"Log({self.name!r})"

    @cached_property
    def models(self) -> list[str]:
        """In order of first appearance."""
        return self.rows["model"].unique().tolist()

    @property
    def is_judged(self) -> bool:
        """Whether verdicts take the place of gold answers."""
        return "correct" in self.rows

    def of(self, model: str, ids: pd.Series) -> pd.DataFrame:
        """One model's rows for some questions."""
        own = self.rows[self.rows["model"] == model]
        return own[is_among(own["id"], ids)]

    def lacking(self, model: str, ids: pd.Series) -> pd.Series:
        """The ids for which a model has no row."""
        logged = self.rows["id"][self.rows["model"] == model]
        return ids[~is_among(ids, logged)]

    def filled(self, ids: pd.Series, models: Collection[str]) -> "Log":
        """The log in which these models decline each id that they have no row for."""
        blanks = {
            "text": "",
            "probability": 0.0,
            "declined": True,
            "cost": 0.0,
            "correct": False,
        }
        tables = [self.rows]
        for model in models:
            gaps = pd.DataFrame({"id": self.lacking(model, ids), "model": model})
            if len(gaps):
                tables.append(gaps.assign(**blanks)[self.rows.columns])
        return replace(self, rows=pd.concat(tables, ignore_index=True))


def log_of(questions: pd.DataFrame) -> Log:
    """The log that these questions came with."""
    logs = set(questions[LOG].tolist()) if LOG in questions else set()
    if len(logs) != 1 or not isinstance(next(iter(logs)), Log):
        raise InputError(
            "saved answers come from one log, and these questions do not; pass the "
            "log, or what load_log returns"
        )
    return logs.pop()


def _declined(cells: pd.DataFrame, score: str, abstain: Collection[str]) -> pd.Series:
    """Whether each row gives no answer at all, which is not the answer "none"."""
    is_empty = cells["answer"] == ""
    declined = is_empty & (cells["abstained"] | (cells[score] == ""))
    if abstain:
        refusals = set(map(normalise_strict, abstain))
        declined |= ~is_empty & cells["answer"].map(normalise_strict).isin(refusals)
    return declined


def _call_costs(rows: pd.DataFrame, cells: pd.DataFrame) -> pd.Series:
    """Each row's call's cost. Its rows either all repeat that, or each hold a part."""
    written = scores.read_costs(cells["cost"], cells["where"])
    by_call = written.groupby(rows.groupby(_CALL, sort=False).ngroup())
    highest = by_call.transform("max")
    unpriced = highest.isna() & ~rows["declined"]
    problem = f"the cost is blank; write 0, or pass {argument('columns')} cost="
    scores.refuse_first(unpriced, cells["cost"], cells["where"], problem)
    is_repeated = (written.isna() | (written == highest)).all()
    return highest.fillna(0) if is_repeated else by_call.transform("sum")


def log_from(
    file: LogFile, layout: Layout, name: str, abstain: Collection[str] | str
) -> Log:
    """The log in a file's cells, checked a column at a time."""
    if isinstance(abstain, str):
        abstain = [abstain]
    cells = file.cells
    where = cells["where"]
    for role in ("id", "model"):
        if role in cells:
            is_empty = cells[role] == ""
            scores.refuse_first(is_empty, cells[role], where, f"the {role} is empty")

    score = score_role(cells, layout, name)
    declined = _declined(cells, score, abstain)
    read = scores.read_logprobs if score == "logprob" else scores.read_confidences
    probability = read(cells[score][~declined], where)
    rows = pd.DataFrame(
        {
            "id": cells["id"],
            "model": cells.get("model", UNNAMED),
            "text": cells["answer"],
            "probability": probability.reindex(cells.index, fill_value=0.0),
            "declined": declined,
        }
    )
    if "cost" in cells:
        rows["cost"] = _call_costs(rows, cells)
    if "correct" in cells:
        verdicts = scores.read_verdicts(cells["correct"], where)
        if verdicts.notna().any():  # a column that nobody has filled in is no judge
            rows["correct"] = verdicts.mask(declined, False)
    if file.is_sheet:  # it repeats a decision in each row that asked the question
        rows = rows.drop_duplicates()
    release_memory()
    return Log(name, rows, tuple(sorted(abstain)))


def with_no_answer(rows: pd.DataFrame, questions: pd.DataFrame) -> pd.DataFrame:
    """The rows, with no text where it is the questions' own word for "no answer"."""
    if "no_answer_text" not in questions.attrs:
        return rows
    ids = rows["id"].tolist()
    texts = predictions.with_no_answer(questions, ids, rows["text"].tolist())
    return rows.assign(text=texts)


def load_log(
    source: Any,
    *,
    limit: int | None = None,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    abstain: Collection[str] | str = (),
    no_answer_text: str | None = None,
    normaliser: str | None = None,
    encoding: str = "utf-8",
    labels: bool = True,
) -> pd.DataFrame:
    """Read a log of any system's answers, for the reader "saved".

    `run`, `System.fit` and `System.answer` call this themselves, so it is needed only
    for its options.

    Args:
        source: A file, a DataFrame or a list of dicts, with `id`, `answer`, and
            `confidence` or `logprob`. It may have `question`, `context`, `model`,
            `correct`, `cost`, `group` and gold `answers`. The rows of one id and model
            are its candidates.
        limit: Keep a random sample of this many questions.
        seed: Draws that sample.
        columns: By role, the name of a column that is not found by itself. The empty
            name ignores a role.
        abstain: Answers that mean "I don't know". So does a row with neither an answer
            nor a score.
        no_answer_text: The text that means "the passage has none", as an empty answer
            with a score does.
        normaliser: "squad" or "strict", which is the default.
        encoding: Of a text file that is not UTF-8.
        labels: False leaves the gold answers and verdicts unread.

    Returns:
        The table that `load` returns, with one row for each id. It carries the log, and
        so does any part of it.

    Raises:
        InputError: The log cannot be read, or could be read in two ways.

    Example:
        >>> questions = postabs.load_log("log.csv", abstain="I don't know")
        >>> postabs.run(questions, "saved").result().summary()
    """
    check_normaliser(normaliser)
    if hasattr(source, "to_pandas"):
        source = source.to_pandas()
    if isinstance(source, pd.DataFrame) and LOG in source:
        return load(source, limit=limit, seed=seed, normaliser=normaliser)
    chosen = dict(columns or {})
    if not labels:
        chosen |= dict.fromkeys(_ONLY_FOR_LABELS, "")

    name = source_name(source)
    layout = Layout(ANSWER_COLUMNS | ASKED_COLUMNS, ("id", "answer"), chosen)
    file = LogFile(source, layout, encoding)
    log = log_from(file, layout, name, abstain)
    roles = layout.roles
    if roles.get("answers") == roles["answer"]:
        raise InputError(
            f"{name}: the column '{roles['answer']}' cannot be both the gold answer "
            "and the model's"
        )
    batches = file.questions()
    del file  # so that its memory is free once they are read
    questions = questions_table(
        batches, name, no_answer_text=no_answer_text, from_log=True
    )
    rows = with_no_answer(log.rows, questions)
    questions[LOG] = replace(log, rows=rows, no_answer_text=no_answer_text)
    questions.attrs["name"] = Path(name).name
    if normaliser:
        questions["normaliser"] = normaliser
    return questions if limit is None else sample(questions, limit, seed)
