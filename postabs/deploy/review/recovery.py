"""Finding the saved decisions that another program has since saved over."""

from dataclasses import dataclass, field

from postabs.deploy.review.identity import Question
from postabs.deploy.review.journal import Decision, Save
from postabs.deploy.review.rewrites import Change, change_between, shown
from postabs.deploy.review.sheet import Sheet
from postabs.deploy.review.verdicts import Verdict, in_words
from postabs.io.editing import Edits


@dataclass
class Recovery:
    """The cells to put back, and what to tell the user."""

    edits: Edits = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


def _histories(sheet: Sheet, saves: list[Save]) -> dict[Question, list[Decision]]:
    """Each question's decisions. The question decided last comes last."""
    histories: dict[Question, list[Decision]] = {}
    for save in saves:
        if save.decision is None:
            continue
        question = sheet.find(save.decision.question)
        if question is not None:
            histories[question] = [*histories.pop(question, []), save.decision]
    return histories


def _was_rewritten(sheet: Sheet, question: Question, saved: Verdict) -> bool:
    """Whether a spreadsheet turned the typed answer into a number or a date."""
    typed = shown(sheet.asked[question][0].cells["typed_answer"])
    return bool(saved) and change_between(saved or "", typed) is Change.SPREADSHEET


def recover(sheet: Sheet, saves: list[Save]) -> Recovery:
    """Compare a sheet with its journal.

    A decision is lost if its cells are blank, rewritten, or back at an older answer.
    Any other answer there is a person's later word, and it stands.
    """
    recovery = Recovery()
    lost = 0
    has_later_decision = False
    for question, history in reversed(_histories(sheet, saves).items()):
        saved = history[-1].after
        found = sheet.verdict(question)
        if found == saved:
            has_later_decision = True
            continue

        # A file that has a later decision is no old copy, so someone chose to go back.
        older = [decision.before for decision in history]
        is_old_copy = found in older and not has_later_decision
        is_blank = sheet.is_open(question)
        if _was_rewritten(sheet, question, saved):
            recovery.edits |= sheet.edits_for(question, saved, as_typed=True)
        elif sheet.problem(question):
            continue
        elif is_blank or is_old_copy:
            recovery.edits |= sheet.edits_for(question, saved)
            lost += 1
        elif saved is not None:
            recovery.notices.append(
                f"{sheet.asked[question][0].where}: {in_words(saved)} was saved for "
                f"this question, but the file's {in_words(found)} is used."
            )
    if lost:
        recovery.notices.append(
            f"Restored {lost} saved decision(s) that another program had saved over."
        )
    return recovery
