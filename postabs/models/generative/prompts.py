"""What a language model is asked: for an answer, a verdict on one, or a rewrite."""

import re
from typing import NamedTuple

from postabs.errors import InputError, argument
from postabs.models.candidates import is_blank

NO_ANSWER = "unanswerable"  # the reply that means "the passage has none"

# Without an example, a small chat model answers in whole sentences.
_EXAMPLE = (
    "Passage: The bridge, built by Ana Silva, opened in 1932.\n"
    "Question: Who built the bridge?\n"
    "Answer: Ana Silva\n\n"
)
_ASKED = "Passage: {context}\nQuestion: {question}\nAnswer:"
_TASK = "Answer with the shortest phrase from the passage."
_WITH_PASSAGE = f"{_TASK}\n\n{_EXAMPLE}{_ASKED}"
_OR_NO_ANSWER = (
    f'{_TASK} If the passage does not say, answer "{NO_ANSWER}".\n\n{_EXAMPLE}{_ASKED}'
)
_WITHOUT_PASSAGE = (
    "Answer with the shortest phrase, not a sentence.\n\n"
    "Question: Who wrote Hamlet?\nAnswer: William Shakespeare\n\n"
    "Question: {question}\nAnswer:"
)
_VERDICT = (
    "Question: {question}\n\n"
    "Proposed answer: {answer}\n\n"
    "Is the proposed answer correct? Reply yes or no."
)
_REPHRASE = (
    "Rephrase the question in other words, with the same meaning.\n\n"
    "Question: Who designed the bridge in 1932?\n"
    "Rephrased: Who was the designer of the bridge in 1932?\n\n"
    "Question: What is the largest lake in Peru called?\n"
    "Rephrased: What is the name of the biggest lake in Peru?\n\n"
    "Question: The club signed how many players?\n"
    "Rephrased: How many players were signed by the club?\n\n"
    "Question: Which disease did Ana Silva die of?\n"
    "Rephrased: Which illness killed Ana Silva?\n\n"
    "Question: When did the war end?\n"
    "Rephrased: When did the war come to an end?\n\n"
    "Question: {question}\n"
    "Rephrased:"
)
_FIELD = re.compile(r"\{(context|question|answer)\}")


class Prompt(NamedTuple):
    """One message to a model, and the id of its question, for errors."""

    id: str
    text: str


def _fill(template: str, **fields: str) -> str:
    """One pass, so that braces in a user's text, or in JSON, stay as they are."""
    return _FIELD.sub(lambda found: fields.get(found[1], found[0]), template)


def check_template(template: str | None) -> None:
    """Refuse a user's prompt that would not put the question, or has a typing slip."""
    if template is None:
        return
    if not isinstance(template, str) or "{question}" not in template:
        raise InputError(
            f"{argument('prompt')} must be a text with {{question}} in it, and "
            "{context} where the passage goes"
        )
    for name in re.findall(r"\{(\w+)\}", template):
        if name not in ("question", "context"):
            raise InputError(
                f"{argument('prompt')} has {{{name}}}, but only {{question}} and "
                "{context} are filled in"
            )


def answer_prompt(
    question: str, context: str, no_answer: bool, template: str | None = None
) -> str | None:
    """The text that asks for an answer.

    Args:
        question: The question.
        context: Its passage. Without one, the model answers from memory.
        no_answer: Whether the default prompt offers "the passage has none".
        template: A user's prompt, with `{question}` and perhaps `{context}`.

    Returns:
        The text, or None if the user's prompt calls for a passage and there is none.
    """
    if template is not None:
        if "{context}" in template and is_blank(context):
            return None
    elif is_blank(context):
        template = _WITHOUT_PASSAGE
    elif no_answer:
        template = _OR_NO_ANSWER
    else:
        template = _WITH_PASSAGE
    return _fill(template, question=question.strip(), context=context.strip())


def verdict_prompt(question: str, context: str, answer: str) -> str:
    """The text that asks whether an answer is right. The passage may be blank."""
    template = _VERDICT
    if not is_blank(context):
        template = "Passage: {context}\n\n" + _VERDICT
    return _fill(
        template, question=question.strip(), context=context.strip(), answer=answer
    )


def rephrase_prompt(question: str) -> str:
    """The text that asks for a question in other words, after five examples."""
    return _fill(_REPHRASE, question=" ".join(question.split()))
