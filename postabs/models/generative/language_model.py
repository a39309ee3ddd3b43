"""What every language model does as a reader, wherever it runs."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from postabs.models.base_reader import BaseReader
from postabs.models.generative.prompts import (
    Prompt,
    answer_prompt,
    check_template,
    verdict_prompt,
)
from postabs.models.generative.replies import (
    Response,
    candidates_from,
    yes_probability,
)


class LanguageModel(BaseReader):
    """A reader that writes its answers.

    A subclass says how its model is asked, in `_likeliest`, `_sampled` and
    `_first_words`. Each returns one response for each prompt, in their order.

    Args:
        prompt: Replaces the default prompt. It has `{question}`, and `{context}` where
            the passage goes.
        no_answer: Whether "the passage has none" is a candidate. By default it is,
            unless every label has an answer.
    """

    needs_passage = False

    def __init__(
        self, prompt: str | None = None, no_answer: bool | None = None
    ) -> None:
        check_template(prompt)
        self.prompt = prompt
        self.no_answer = no_answer

    @abstractmethod
    def _likeliest(self, prompts: Sequence[Prompt]) -> list[Response]:
        """The best distinct replies, with their probabilities."""

    @abstractmethod
    def _sampled(self, prompts: Sequence[Prompt], n: int) -> list[Response]:
        """`n` replies drawn at temperature 1, each with the probability `1 / n`."""

    @abstractmethod
    def _first_words(self, prompts: Sequence[Prompt]) -> list[Response]:
        """How a reply may start, for a verdict: "yes", "no", and their chances."""

    @property
    def settings(self) -> dict[str, Any]:
        """All that the scores depend on. A subclass adds its own."""
        return {"name": self.name, "prompt": self.prompt, "no_answer": self.no_answer}

    def uses_no_answer(self, questions: pd.DataFrame) -> bool:
        """Whether "the passage has none" will be a candidate.

        Args:
            questions: Those to be read. Their labels show whether it is needed.

        Returns:
            The `no_answer` setting if it was given, and otherwise its default.
        """
        if self.no_answer is not None:
            return self.no_answer
        labels = questions["answers"].dropna() if "answers" in questions else []
        return len(labels) == 0 or any(len(answers) == 0 for answers in labels)

    def read(
        self, questions: pd.DataFrame, *, no_answer: bool | None = None
    ) -> pd.DataFrame:
        """Find each question's likeliest answers.

        Args:
            questions: The table that `load` returns. A question with a blank passage
                is answered from memory.
            no_answer: Overrides the setting of that name.

        Returns:
            The `candidates` table, as from `Reader.read`. `probability` is summed over
            the replies that give an answer, and `score` is the log-probability of the
            likeliest of them. `start` and `end` are -1 for an answer that is not in the
            passage. A question that the model declined has no rows.
        """
        return self._candidates(questions, no_answer, self._likeliest)

    def vote(
        self, questions: pd.DataFrame, n: int, *, no_answer: bool | None = None
    ) -> pd.DataFrame:
        """Sample replies, and count those that agree.

        Args:
            questions: As in `read`.
            n: The samples for each question.
            no_answer: As in `read`.

        Returns:
            The `candidates` table, whose `probability` is a share of the samples.
        """
        return self._candidates(
            questions, no_answer, lambda prompts: self._sampled(prompts, n)
        )

    def draw(self, prompts: Sequence[str], n: int) -> list[Response]:
        """Sample replies to any prompts.

        Args:
            prompts: The messages, whole.
            n: The samples for each.

        Returns:
            For each prompt, its `replies`, each with a `text`; and their price.
        """
        numbered = [Prompt(str(i), text) for i, text in enumerate(prompts, 1)]
        return self._sampled(numbered, n)

    def verdicts(self, questions: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
        """Ask the model whether each answer is right.

        Args:
            questions: `id`, `question` and `context`, which may be blank.
            answers: `id` and `text`.

        Returns:
            With the index of `answers`: `verdict`, the probability of "yes" against
            "no"; `work`; and from a server, `cost`.
        """
        asked = questions.set_index("id").loc[answers["id"]]
        texts = map(
            verdict_prompt, asked["question"], asked["context"], answers["text"]
        )
        responses = self._first_words(list(map(Prompt, answers["id"], texts)))
        rows = [
            (yes_probability(response), response.work, response.cost)
            for response in responses
        ]
        table = pd.DataFrame(rows, answers.index, ["verdict", "work", "cost"], float)
        return table if table["cost"].notna().any() else table.drop(columns="cost")

    def _candidates(
        self,
        questions: pd.DataFrame,
        no_answer: bool | None,
        ask: Callable[[Sequence[Prompt]], list[Response]],
    ) -> pd.DataFrame:
        if no_answer is None:
            no_answer = self.uses_no_answer(questions)
        prompts = []
        for key, question, context in questions[["id", "question", "context"]].values:
            text = answer_prompt(question, context, no_answer, self.prompt)
            if text is not None:
                prompts.append(Prompt(key, text))
        asked = questions[questions["id"].isin([prompt.id for prompt in prompts])]
        return candidates_from(asked, ask(prompts), no_answer, self.name)
