"""Running a method: hiding the answers from it, and checking what it returns."""

from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import pandas as pd

from postabs.data.ids import is_among
from postabs.data.questions import without_labels
from postabs.data.text import NOTHING_KEY, answer_key
from postabs.errors import InputError
from postabs.methods.naming import name_of
from postabs.models.any_reader import AnyReader, as_reader
from postabs.models.base_reader import BaseReader
from postabs.models.candidates import NO_OFFSET, check_probabilities

if TYPE_CHECKING:
    from postabs.methods.base import Method

TOP = 10  # the candidates that a method sees
GRADES = ["correct", "f1"]
SPAN = ["id", "start", "end"]
PRICES = ["work", "cost"]  # in billions of multiply-adds, and in a server's tokens

# The attempt at a question that `choose` left out.
_NO_ATTEMPT = {
    "text": "",
    "start": NO_OFFSET,
    "end": NO_OFFSET,
    "answer_key": NOTHING_KEY,
    "confidence": 0.0,
    "option": 1,
}


@runtime_checkable
class Prunes(Protocol):
    """A method that has less to do once the threshold is known."""

    def score_above(
        self,
        threshold: float,
        questions: pd.DataFrame,
        candidates: pd.DataFrame,
        reader: BaseReader,
    ) -> pd.DataFrame:
        """`score`, less the work that cannot change a decision at this threshold."""
        ...


def blind(
    questions: pd.DataFrame, candidates: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The questions without gold answers, and their top ten without grades."""
    asked = is_among(candidates["id"], questions["id"])
    answered = candidates["answer_key"] != NOTHING_KEY  # a log keeps declined rows
    top = candidates[asked & answered & (candidates["rank"] <= TOP)]
    ungraded = top.drop(columns=[*GRADES, *PRICES], errors="ignore")
    return without_labels(questions), ungraded.reset_index(drop=True)


def no_answer_competed(candidates: pd.DataFrame) -> bool:
    """Whether "no answer" was a candidate, as it then is in any second reading."""
    if candidates.empty:
        return candidates.attrs.get("no_answer", False)
    return bool(candidates["no_answer"].any())


def distinct_answers(found: pd.DataFrame) -> pd.DataFrame:
    """A second reading's candidates as evidence: each answer and each price once."""
    prices = [name for name in PRICES if name in found]
    columns = ["id", "text", "start", "end", "answer_key", "probability"]
    if "correct" in found:  # a judge's verdicts, from a log
        columns.append("correct")
    paid = found[prices].where(found["rank"] == 1, 0, axis=0)
    return found[columns].join(paid).drop_duplicates(["id", "answer_key"])


def gather(
    method: "Method",
    questions: pd.DataFrame,
    candidates: pd.DataFrame,
    reader: AnyReader | None,
    threshold: float | None = None,
) -> pd.DataFrame:
    """A method's evidence. With a `threshold`, only decisions there need be right."""
    questions, candidates = blind(questions, candidates)
    check_probabilities(candidates, "probability", "reader")
    model: Any = None if reader is None else as_reader(reader)
    if threshold is not None and isinstance(method, Prunes):
        evidence = method.score_above(threshold, questions, candidates, model)
    elif hasattr(method, "score"):
        evidence = method.score(questions, candidates, model)
    else:  # a class that has only `choose`
        evidence = candidates
    _check_table(evidence, ["id"], f"{name_of(method)}: score")
    return evidence.reset_index(drop=True)


def conclude(
    method: "Method", questions: pd.DataFrame, evidence: pd.DataFrame
) -> pd.DataFrame:
    """A method's attempts from its evidence. A question that it left out abstains."""
    chosen = _checked_choice(method, questions, evidence)
    blanks = {name: blank for name, blank in _NO_ATTEMPT.items() if name in chosen}
    attempts = questions[["id"]].merge(chosen[["id", *blanks]], "left", "id")
    attempts = attempts.fillna(blanks)
    attempts.insert(1, "method", name_of(method))
    attempts["work"] = 0.0
    for price in PRICES:
        if price in evidence:
            paid = evidence.groupby("id")[price].sum()
            attempts[price] = attempts["id"].map(paid).astype(float).fillna(0)
    return attempts.astype({name: type(blank) for name, blank in blanks.items()})


def attempt(
    method: "Method",
    questions: pd.DataFrame,
    candidates: pd.DataFrame,
    reader: AnyReader | None,
    threshold: float | None = None,
) -> pd.DataFrame:
    """`gather`, and then `conclude`."""
    evidence = gather(method, questions, candidates, reader, threshold)
    return conclude(method, questions, evidence)


def _check_table(table: object, columns: list[str], step: str) -> None:
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"{step} must return a DataFrame, not {type(table).__name__}")
    for column in columns:
        if column not in table:
            raise InputError(f"{step} returned no '{column}' column")


def _checked_choice(
    method: "Method", questions: pd.DataFrame, evidence: pd.DataFrame
) -> pd.DataFrame:
    """What `choose` returns, with an answer key and offsets."""
    name = name_of(method)
    shown = evidence.drop(columns=GRADES, errors="ignore")
    try:
        chosen = method.choose(shown)
    except KeyError as error:
        no_text = "" if "text" in shown else "; a run saved without text has none"
        raise InputError(
            f"{name}: choose found no {error}. Its evidence has the columns "
            f"{', '.join(map(str, shown))}{no_text}"
        ) from error
    _check_table(chosen, ["id", "confidence"], f"{name}: choose")
    check_probabilities(chosen, "confidence", name)
    one_row_each = ["id", "option"] if "option" in chosen else ["id"]
    if chosen.duplicated(one_row_each).any():
        raise InputError(f"{name}: choose must return one row for each question")

    if "answer_key" not in chosen:
        _check_table(chosen, ["text"], f"{name}: choose")
        normalisers = chosen["id"].map(questions.set_index("id")["normaliser"])
        keys = list(map(answer_key, chosen["text"], normalisers))
        chosen = chosen.assign(answer_key=keys)
    if "start" not in chosen or "end" not in chosen:
        chosen = chosen.assign(start=NO_OFFSET, end=NO_OFFSET)
    return chosen
