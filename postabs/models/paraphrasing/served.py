"""Rewriting questions with a model on a server, whose replies are cached anyway."""

import re
from collections.abc import Sequence

from postabs.models.any_reader import as_reader
from postabs.models.generative.language_model import LanguageModel
from postabs.models.generative.prompts import rephrase_prompt
from postabs.models.paraphrasing.cache import Rewrites

_LABEL = re.compile(r"^\W*(?:rephrased|question)[^:]{0,12}:\W*", re.IGNORECASE)


class ServedRewriter:
    """Rewrites by sampling, since servers have no beam search."""

    def __init__(self, name: str) -> None:
        model = as_reader(name)
        assert isinstance(model, LanguageModel)
        self.model = model

    def rewrite(self, questions: Sequence[str], n: int) -> dict[str, Rewrites]:
        """For each question, up to `n` unfiltered rewrites."""
        distinct = list(dict.fromkeys(questions))
        responses = self.model.draw([rephrase_prompt(text) for text in distinct], n)
        found = {}
        for question, response in zip(distinct, responses, strict=True):
            whole = [reply.text for reply in response.replies if reply.finished]
            texts = [_rewrite_in(text) for text in whole]
            found[question] = Rewrites(texts, response.work, response.cost)
        return found


def _rewrite_in(reply: str) -> str:
    """A reply's last line, less any label: a chat model may repeat the question."""
    last_line = reply.strip().rpartition("\n")[2]
    return _LABEL.sub("", last_line).strip('"“”* ')
