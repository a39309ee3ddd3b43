"""What a method is: `score` may run models, and `choose` is pandas alone."""

import pandas as pd

from postabs.methods import runner
from postabs.methods.needs import check_needs
from postabs.models.any_reader import AnyReader, as_reader
from postabs.models.base_reader import BaseReader


class Method:
    """A second attempt at abstained questions.

    A subclass writes `choose`, and also `score` if the top ten candidates are not
    evidence enough. Neither sees gold answers. Its name is that of its class in lower
    case, unless it has a `name`. Its settings are its public attributes; list those
    that only `choose` reads in a class attribute `cheap`, and changing them reuses the
    evidence.

    Example:
        >>> class Bold(postabs.Method):
        ...     def choose(self, evidence):
        ...         return postabs.best(evidence, evidence["probability"] ** 0.5)
    """

    def score(
        self, questions: pd.DataFrame, candidates: pd.DataFrame, reader: BaseReader
    ) -> pd.DataFrame:
        """Gather the evidence that `choose` needs. This is the step that may be slow.

        Args:
            questions: `id`, `question` and `context`.
            candidates: Their top ten, with the columns of `Reader.read`.
            reader: The reader that found them, should the method want to read again.

        Returns:
            Any table with an `id` column; by default the candidates. An optional `work`
            column holds what each row cost, in billions of multiply-adds.
        """
        return candidates

    def choose(self, evidence: pd.DataFrame) -> pd.DataFrame:
        """Pick each question's answer from the evidence, with no model.

        Args:
            evidence: What `score` returned.

        Returns:
            One row of it for each question, with a `confidence` from 0 to 1; `best`
            makes that. A question with no row stays abstained.
        """
        raise NotImplementedError(f"{type(self).__name__} must define choose")

    def attempt(
        self,
        questions: pd.DataFrame,
        candidates: pd.DataFrame,
        reader: AnyReader | None = None,
    ) -> pd.DataFrame:
        """Run `score` and then `choose`. There is no need to override this.

        Args:
            questions: The table that `load` returns.
            candidates: What the reader returned for them.
            reader: That reader. Methods that do not read again can do without it.

        Returns:
            The `attempts` table, one row a question: `id`, `method`, `text`, `start`,
            `end`, `answer_key`, `confidence` (0 to 1) and `work`. A method for a person
            has a row for each `option`.
        """
        check_needs(self, questions, None if reader is None else as_reader(reader))
        return runner.attempt(self, questions, candidates, reader)


def best(evidence: pd.DataFrame, confidence: pd.Series) -> pd.DataFrame:
    """Keep each question's most confident row, as `Method.choose` must.

    Args:
        evidence: A table with an `id` column.
        confidence: A number from 0 to 1 for each of its rows.

    Returns:
        One row for each id, with a `confidence` column. The earlier row wins a tie.
    """
    scored = evidence.assign(confidence=confidence)
    # A NaN goes first, so that it is reported and not passed over.
    ranked = scored.sort_values(
        "confidence", ascending=False, kind="stable", na_position="first"
    )
    return ranked.drop_duplicates("id")
