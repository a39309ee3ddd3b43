"""People's verdicts, merged into the answers."""

import warnings

import pandas as pd

from postabs.deploy.review.checks import check_cells
from postabs.deploy.review.columns import CHECK, HUMAN
from postabs.deploy.review.identity import Question
from postabs.deploy.review.originals import check_machine_answer
from postabs.deploy.review.sheet import Sheet
from postabs.deploy.review.verdicts import entry_in, in_words
from postabs.errors import InputError


def _verdicts_of_both(part: Sheet, whole: Sheet) -> dict[Question, str]:
    """Under the whole sheet's questions."""
    verdicts = whole.verdicts()
    for question, verdict in part.verdicts().items():
        row = part.asked[question][0]
        found = whole.find(question)
        if found is None:
            raise InputError(
                f"{row.where}: id '{question.id}' was reviewed, but its question and "
                "passage are not among the answers to merge into; is it another batch?"
            )
        theirs = verdicts.setdefault(found, verdict)
        if theirs != verdict:
            raise InputError(
                f"{row.where}: id '{question.id}' is answered differently in the two "
                f"files, {in_words(verdict)} and {in_words(theirs)}; clear one"
            )
    return verdicts


def _warn_of_shared_ids(sheet: Sheet) -> None:
    first_asked: dict[str, Question] = {}
    for question in sheet.asked:
        if first_asked.setdefault(question.id, question) != question:
            warnings.warn(
                f"Different questions have the id '{question.id}', perhaps because a "
                "spreadsheet shortened their ids. Each decision went to its own row.",
                stacklevel=4,
            )
            return


def merge(part: Sheet, whole: Sheet) -> pd.DataFrame:
    """The whole sheet, with the verdicts of both as the stage `human`."""
    verdicts = _verdicts_of_both(part, whole)
    table = whole.table().reset_index(drop=True)
    records = table.to_dict("records")
    for row, record in zip(whole.rows, records, strict=True):
        verdict = verdicts.get(row.question)
        if verdict is None:
            if row.check is None and not row.is_for_review:
                check_machine_answer(row.cells, row.where)
            continue
        record["answer"] = verdict
        record["status"] = "answered" if verdict else "no_answer"
        record["stage"] = HUMAN
        record["confidence"] = None
        if entry_in(row.cells, row.where, row.mark) != verdict:  # since corrected
            record["choice"] = ""
            record["typed_answer"] = ""
    _warn_of_shared_ids(whole)

    merged = pd.DataFrame(records, dtype=object)
    passages = [row.question.passage for row in whole.rows]
    merged[CHECK] = check_cells(merged, passages, [row.mark for row in whole.rows])
    return merged
