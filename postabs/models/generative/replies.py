"""From a language model's replies to the `candidates` table."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from postabs.data.text import answer_key
from postabs.models.candidates import NO_OFFSET, as_candidates
from postabs.models.generative.prompts import NO_ANSWER
from postabs.models.quotes import find_quote

_LABEL = re.compile(r"(?:the answer is:?|answer:)\s+", re.IGNORECASE)
_WRAPPED = re.compile(r"\*\*([^*]+)\*\*\.?|[\"“]([^\"“”]+)[\"”]\.?")
_SAYS_NO_ANSWER = re.compile(
    rf"\W*(?:{NO_ANSWER}\b|no answer\W*$"
    r"|the (?:passage|text|context) does(?: not|n['’]t)\b)",
    re.IGNORECASE,
)
_DECLINES = re.compile(
    r"(?:(?:i['’]m )?sorry,? (?:but )?)?"
    r"i(?: do(?: not|n['’]t) (?:know|have)| can(?:not|['’]t)|(?: am|['’]m) not sure)\b",
    re.IGNORECASE,
)
_TINY = 1e-30  # stands in for 0 under a logarithm


@dataclass(frozen=True)
class Reply:
    """One thing that a model wrote.

    Attributes:
        text: As it was written.
        probability: From 0 to 1: of the whole reply, or its share of some samples.
        finished: False if a limit on tokens cut it short.
    """

    text: str
    probability: float
    finished: bool = True


@dataclass(frozen=True)
class Response:
    """A model's replies to one prompt. Equal answers' probabilities are added up.

    Attributes:
        replies: Each counted once: a reply that was sampled twice has its true
            probability on one of the two, or a share on each.
        work: What they cost together, in billions of multiply-adds.
        cost: What they cost together in a server's tokens, if it counts them.
    """

    replies: Sequence[Reply]
    work: float = 0.0
    cost: float | None = None


def read_reply(reply: Reply, no_answer: bool, context: str = "") -> str | None:
    """What a reply answers.

    Args:
        reply: The model's.
        no_answer: Whether "the passage has none" is a candidate.
        context: The passage. A quotation from it is an answer, whatever it says.

    Returns:
        The answer; the empty text for "no answer"; or None if the model declined, wrote
        nothing, or was cut short.
    """
    text = reply.text.strip()
    label = _LABEL.match(text)
    if label:
        text = text[label.end() :]
    wrapped = _WRAPPED.fullmatch(text)
    if wrapped:
        text = (wrapped[1] or wrapped[2]).strip()

    if not text or not reply.finished:
        return None
    if _SAYS_NO_ANSWER.match(text):
        return "" if no_answer else None
    if _DECLINES.match(text) and text not in context:
        return None
    return text


def yes_probability(response: Response) -> float:
    """The share of "yes" among the replies that start with yes or no; 0 if none do."""
    mass = {"yes": 0.0, "no": 0.0}
    for reply in response.replies:
        word = re.match(r"\W*(yes|no)\b", reply.text.lower())
        if word:
            mass[word[1]] += reply.probability
    return mass["yes"] / (sum(mass.values()) or 1)


def _answers(asked: pd.Series, response: Response, no_answer: bool) -> list[dict]:
    """One question's distinct answers, each in the wording of its likeliest reply."""
    by_key: dict[int, dict] = {}
    for reply in sorted(response.replies, key=lambda reply: -reply.probability):
        text = read_reply(reply, no_answer, asked["context"])
        if text is None:
            continue
        key = answer_key(text, asked["normaliser"])
        if key in by_key:
            total = by_key[key]["probability"] + reply.probability
            by_key[key]["probability"] = min(total, 1.0)
            continue
        quote = find_quote(
            text, asked["context"], asked["question"], asked["normaliser"]
        )
        by_key[key] = {
            "id": asked["id"],
            "text": quote[0] if quote else text,
            "start": quote.start() if quote else NO_OFFSET,
            "probability": reply.probability,
            "score": math.log(max(reply.probability, _TINY)),
            "work": response.work,
            "cost": response.cost,
        }
    return list(by_key.values())


def candidates_from(
    questions: pd.DataFrame,
    responses: Sequence[Response],
    no_answer: bool,
    source: str,
) -> pd.DataFrame:
    """The `candidates` table, from one response for each row of `questions`.

    Probabilities are never scaled to sum to 1: what is missing is the chance of every
    other reply. An answer that the passage holds takes its wording and its offsets.
    `score` is the log-probability of an answer's likeliest reply, before merging.
    """
    rows = []
    for (_, asked), response in zip(questions.iterrows(), responses, strict=True):
        rows += _answers(asked, response, no_answer)
    numbers = ["start", "probability", "score", "work", "cost"]
    answers = pd.DataFrame(rows, columns=["id", "text", *numbers])
    answers = answers.astype({"id": str, "text": str} | dict.fromkeys(numbers, float))
    if answers["cost"].isna().all():
        answers = answers.drop(columns="cost")
    table = as_candidates(answers.assign(no_answer=no_answer), questions, source)
    table.attrs["no_answer"] = no_answer  # known even if every question was declined
    return table
