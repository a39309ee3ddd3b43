"""Is an answer right? Exact match, F1, containment, or the user's own rule."""

from array import array
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from postabs.data.ids import positions
from postabs.data.passages import split_passages
from postabs.data.questions import is_judged, require_labels
from postabs.data.text import NORMALISERS, NOTHING_KEY, tokens
from postabs.errors import InputError, argument
from postabs.evaluation.judge import Judge
from postabs.io.batches import at_rows, each_of

Rule = Callable[[str, Sequence[str]], bool]  # (answer, gold answers) -> is it right?
Match = str | Callable[..., bool]
JUDGE = "judge"  # the rule of a log that has a `correct` column

_SPARE_WORDS = 2  # lets "Dr Martin Luther King" contain "King"
_STRICT = "case and sentence punctuation are ignored; signs and decimals count"
_NORMALISER_IN_WORDS = {
    "squad": "case, articles and all ASCII punctuation are ignored",
    "strict": _STRICT,
    "strict-1": _STRICT,
}


def token_f1(predicted: Sequence[str], gold: Sequence[str]) -> float:
    """The harmonic mean of precision and recall over words, from 0 to 1."""
    if not predicted or not gold or predicted == gold:
        return float(predicted == gold)
    if set(gold).isdisjoint(predicted):
        return 0.0
    shared = Counter(predicted) & Counter(gold)
    return 2 * shared.total() / (len(predicted) + len(gold))


def best_f1(answer: str, golds: Sequence[str]) -> float:
    """The F1 of a normalised answer against the nearest gold answer."""
    if answer in golds:
        return 1.0
    words = tokens(answer)
    return max(token_f1(words, tokens(gold)) for gold in golds)


def _exact(answer: str, golds: Sequence[str]) -> bool:
    return answer in golds


def _holds(outer: list[str], inner: list[str]) -> bool:
    return f" {' '.join(inner)} " in f" {' '.join(outer)} "


def _contains(answer: str, golds: Sequence[str]) -> bool:
    """Either holds the other as whole words, and their lengths are alike.

    Without the bounds, a whole passage or one stray word would be right.
    """
    words = tokens(answer)
    for gold in map(tokens, golds):
        shortest = len(gold) / 2
        longest = 2 * len(gold) + _SPARE_WORDS
        if not shortest <= len(words) <= longest:
            continue
        if _holds(words, gold) or _holds(gold, words):
            return True
    return False


def named_rule(match: str) -> Rule:
    """The rule called `exact`, `contains` or `f1:CUTOFF`, for normalised texts."""
    if match == "exact":
        return _exact
    if match == "contains":
        return _contains
    kind, _, number = match.partition(":")
    if kind == "f1" and number.replace(".", "", 1).isdecimal():
        cutoff = float(number)
        if 0 < cutoff <= 1:
            return lambda answer, golds: best_f1(answer, golds) >= cutoff
    raise InputError(
        f"{argument('match')} must be exact, contains or f1:CUTOFF (such as f1:0.8), "
        f"not '{match}'"
    )


def check_match(match: Match) -> None:
    """Refuse a misspelt rule before any slow work."""
    if callable(match):
        Judge(match)
    elif match != JUDGE:
        named_rule(match)


def rule_for(questions: pd.DataFrame, match: Match) -> Match:
    """The rule that grades these questions. A function is made to remember verdicts."""
    if is_judged(questions):
        if match not in ("exact", JUDGE):
            raise InputError(
                f"either the log's `correct` column or {argument('match')} "
                f"{rule_name(match)} could grade the answers; leave the rule out, or "
                f"give gold answers and {argument('columns')} correct="
            )
        return JUDGE
    if callable(match) and not isinstance(match, Judge):
        return Judge(match)
    return match


def rule_name(match: Match) -> str:
    """The rule as tables and certificates name it."""
    if isinstance(match, str):
        return match
    name = getattr(match, "__name__", type(match).__name__)
    return f"function {name}"


def describe_rule(questions: pd.DataFrame, match: Match = "exact") -> str:
    """The line in which a command says how it grades these questions."""
    if is_judged(questions):
        return "Grading rule: the judge's verdicts, in the log's `correct` column."
    if callable(match):
        return f"Grading rule: {rule_name(match)}, on the texts as written."
    normalisers = [
        f"the {name} normaliser ({_NORMALISER_IN_WORDS[name]})"
        for name in questions["normaliser"].unique()
    ]
    if match == "contains":
        match = "contains (from half as many words to twice as many plus two)"
    return f"Grading rule: {match}, with {' and '.join(normalisers)}."


def normalised_golds(
    answers: Sequence[str], normalise: Callable[[str], str]
) -> list[str]:
    """The distinct gold answers. If there is none, the empty text is right."""
    golds = []
    for text in answers:
        gold = normalise(text)
        if gold and gold not in golds:
            golds.append(gold)
    return golds or [""]


def _question_rows(questions: pd.DataFrame, answers: pd.DataFrame) -> np.ndarray:
    """For each answer, the position of its question."""
    rows = positions(answers["id"], questions["id"])
    if (rows < 0).any():
        unknown = answers["id"].iloc[rows.argmin()]
        raise InputError(f"id '{unknown}' has an answer but is not among the questions")
    return rows


def _is_passage(text: str, context: str, normalise: Callable[[str], str]) -> bool:
    # The lengths come first, to spare long passages the normalising.
    return any(
        len(passage) <= 2 * len(text) and normalise(passage) == normalise(text)
        for passage in split_passages(context)
    )


def _is_found(answers: pd.DataFrame) -> np.ndarray:
    """For each row, whether it holds an answer at all, even the answer "none"."""
    if "answer_key" not in answers:
        return np.ones(len(answers), bool)
    return answers["answer_key"].ne(NOTHING_KEY).to_numpy()


def _as_judged(answers: pd.DataFrame) -> pd.DataFrame:
    """The answers with the verdicts that they came with. There is no gold for an F1."""
    verdicts = answers.get("correct", pd.Series(pd.NA, answers.index))
    verdicts = verdicts.astype("boolean").mask(~_is_found(answers), False)
    if verdicts.isna().any():
        row = answers[verdicts.isna()].iloc[0]
        raise InputError(
            f"the log has no verdict on an answer that a stage gives for id "
            f"'{row['id']}'; fill in `correct` for it, or grade by gold answers"
        )
    return answers.assign(correct=verdicts.astype(bool), f1=np.nan)


def grade(
    questions: pd.DataFrame, answers: pd.DataFrame, match: Match = "exact"
) -> pd.DataFrame:
    """Mark each candidate or attempt as right or wrong.

    Args:
        questions: Labelled questions, from `load`. Their `normaliser` column says
            which differences between two texts are ignored.
        answers: A table with `id` and `text`. The empty text is "no answer", which
            is right exactly when the question has no gold answer.
        match: "exact", "contains", "f1:CUTOFF", or a function `(answer, golds)` that
            returns whether the answer is right. It may also take `question` and
            `passage`. It gets the texts as they were written, once for each distinct
            answer, and is not asked about "no answer". A log's `correct` column takes
            the place of any rule.

    Returns:
        `answers` with two more columns: `correct` (true or false, under `match`) and
        `f1` (the word overlap with the nearest gold answer, from 0 to 1).

    Raises:
        InputError: A question is unlabelled, an id is unknown, or `match` is no rule.

    Example:
        >>> graded = grade(questions, reader.read(questions), "f1:0.8")
        >>> graded.query("rank == 1")["correct"].mean()
    """
    match = rule_for(questions, match)
    if match == JUDGE:
        return _as_judged(answers)
    require_labels(questions, "grading")
    rule = _exact if callable(match) else named_rule(match)
    rows = _question_rows(questions, answers)
    found = _is_found(answers)  # [answers]
    blank = pd.Series("", questions.index, object)
    columns = [
        questions["answers"],
        questions["normaliser"],
        questions.get("context", blank),
        questions.get("question", blank) if callable(match) else blank,
    ]
    about = [each_of(at_rows(column, rows)) for column in columns]

    correct = []
    f1 = array("d")  # far smaller than a list
    graded = zip(each_of(answers["text"]), found.tolist(), *about, strict=True)
    for text, is_found, written, normaliser, passage, question in graded:
        normalise = NORMALISERS[normaliser]
        golds = normalised_golds(written, normalise)
        answer = normalise(text)
        f1.append(best_f1(answer, golds))
        if callable(match) and is_found and text and len(written):
            correct.append(match(text, written, question=question, context=passage))
        elif match == "contains" and _is_passage(text, passage, normalise):
            # However short a passage is, repeating it does not pick the answer out.
            correct.append(_exact(answer, golds))
        else:
            correct.append(rule(answer, golds))

    return answers.assign(
        correct=np.array(correct, bool) & found, f1=np.array(f1, float) * found
    )


def pick_options(attempts: pd.DataFrame) -> pd.DataFrame:
    """A person who is offered several options takes a right one, if there is one."""
    if "option" not in attempts:
        return attempts
    attempts = attempts.reset_index(drop=True)
    offered = attempts[attempts["option"] > 0]
    offered = offered.sort_values(["correct", "option"], ascending=[False, True])
    passed_over = offered.index[offered.duplicated(["id", "method"])]
    return attempts.drop(passed_over).reset_index(drop=True)
