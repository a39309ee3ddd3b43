"""The sheet that people review: options for abstained questions, and their choices merged back by id."""

import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from postabs.data.questions import STATUSES, load
from postabs.data.records import COLUMNS
from postabs.data.sentences import sentence_around
from postabs.errors import InputError
from postabs.io.cells import answer_text, cell_text
from postabs.io.layout import Layout, plain_name, source_rows
from postabs.io.escapes import as_written
from postabs.io.sheets import write_table

DECISION = ["answer", "status", "stage", "confidence"]
HUMAN, NO_ANSWER, FROM_REVIEW = "human", "no answer", "from_review"
_NO_ANSWER_CHOICES = (NO_ANSWER, "none", "0")


def distinct_options(candidates: pd.DataFrame, n: int) -> dict[str, list[Any]]:
    """By id, the best `n` spans that neither overlap nor say the same."""
    offered: dict[str, list[Any]] = {}
    for span in candidates[candidates["answer_key"] >= 0].itertuples():
        kept = offered.setdefault(span.id, [])
        apart = (
            span.answer_key != o.answer_key
            and (span.end <= o.start or o.end <= span.start)
            for o in kept
        )
        if len(kept) < n and all(apart):
            kept.append(span)
    return offered


def answer_sheet(
    rows: pd.DataFrame, decided: Mapping[str, tuple], candidates: pd.DataFrame, n: int
) -> pd.DataFrame:
    """The decisions, the options, empty cells for a person, the user's own columns, and the passage."""
    if n < 0:
        raise InputError(f"the number of options cannot be {n}")
    abstained = [key for key, decision in decided.items() if decision[1] == "abstained"]
    offered, cells = (
        distinct_options(candidates[candidates["id"].isin(abstained)], n),
        [],
    )
    for key, question, context in zip(
        rows["id"], rows["question"], rows["context"], strict=True
    ):
        spans = offered.get(key, [])
        options = [
            text
            for s in spans
            for text in (s.text, sentence_around(context, s.start, s.end))
        ]
        cells.append(
            [key, question, *decided[key], *options, *[""] * (2 * (n - len(spans)) + 2)]
        )
    offers = [
        f"{name}_{number}"
        for number in range(1, n + 1)
        for name in ("option", "sentence")
    ]
    sheet = pd.DataFrame(
        cells, columns=["id", "question", *DECISION, *offers, "choice", "typed_answer"]
    )
    for column in rows.columns.drop(COLUMNS):
        name = (
            column.removesuffix("_input")
            if str(column).removesuffix("_input") in COLUMNS
            else column
        )
        while plain_name(name) in [*map(plain_name, sheet), "context"]:
            name = f"{name}_input"
        sheet[name] = rows[column].array
    return sheet.assign(context=rows["context"].array)


def _read_sheet(source: Any, encoding: str) -> pd.DataFrame:
    """The sheet under our own column names, indexed by each row's place."""
    own = ["id", "question", *DECISION, "choice", "typed_answer", "context"]
    layout = Layout(
        {name: (plain_name(name),) for name in own},
        ("id", "answer", "status"),
        option=None,
    )
    path = Path(source) if isinstance(source, str | Path) else Path()
    rows = {}
    for where, row, roles in layout.matched(source_rows(source, layout, encoding)):
        ours = {column: role for role, column in roles.items()}
        ours |= {
            c: plain_name(c).replace(" ", "_")
            for c in row
            if re.fullmatch(r"(option|sentence) \d+", plain_name(c))
        }
        cells = {
            ours.get(c, as_written(c, path)): as_written(cell, path)
            for c, cell in row.items()
        }
        status = plain_name(cell_text(cells["status"], where)).replace(" ", "_")
        if status not in STATUSES:
            raise InputError(
                f"{where}: the status '{status}' is none of {', '.join(STATUSES)}"
            )
        typed = (
            ["typed_answer", "answer"] if status == "abstained" else ["typed_answer"]
        )
        cells |= {
            name: answer_text(cells[name], where) for name in typed if name in cells
        }
        cells |= {
            name: cell_text(cells[name], where)
            for name in ours.values()
            if name != "confidence"
        }
        rows[where] = cells | {"id": cells["id"].strip(), "status": status}
    if not rows:
        raise InputError(f"{path}: holds no answers")
    sheet = pd.DataFrame(rows.values(), list(rows), dtype=object)
    return sheet.assign(**{name: "" for name in own[:-1] if name not in sheet})


def _option(row: Mapping[str, Any], number: str, where: str) -> str:
    """Spreadsheets turn 0042 into 42 and 3-4 into a date, but they leave the option's sentence alone."""
    shown, marked = (
        row[f"option_{number}"],
        re.search("⟦(.*)⟧", row.get(f"sentence_{number}", ""), re.DOTALL),
    )
    if not marked or f"⟦{shown}⟧" in marked[0]:
        return shown
    warnings.warn(
        f"{where}: option {number} now reads '{shown}'; the passage's '{marked[1]}' is used.",
        stacklevel=2,
    )
    return marked[1]


def _verdict(row: Mapping[str, Any], where: str) -> str | None:
    """A person's answer in this row: text, "" for "no answer", or None if they gave none."""
    said, choice = [], row["choice"].strip()
    typed = [
        row["typed_answer"].strip(),
        row["answer"].strip() if row["status"] == "abstained" else "",
    ]
    said += ["" if plain_name(text) == NO_ANSWER else text for text in typed if text]
    options = {
        name.removeprefix("option_"): text
        for name, text in row.items()
        if re.fullmatch(r"option_\d+", str(name)) and text
    }
    if (
        number := plain_name(choice).removeprefix("option ").removesuffix(".0")
    ) in options:
        said.append(_option(row, number, where))
    elif choice in options.values():
        said.append(choice)
    elif number in _NO_ANSWER_CHOICES:
        said.append("")
    elif choice:
        allowed = ", ".join([*options, f"'{NO_ANSWER}'"])
        raise InputError(
            f"{where}: the choice '{choice}' is none of {allowed}; other text goes in typed_answer"
        )
    if len(set(said)) > 1:
        raise InputError(
            f"{where}: gives two answers, '{said[0]}' and '{said[-1]}'; clear one"
        )
    return said[0] if said else None


class Review:
    """A file (or DataFrame) that `answer` wrote, with whatever people have entered so far."""

    def __init__(self, source: Any, encoding: str = "utf-8") -> None:
        self.source, self.encoding = source, encoding
        self.sheet = _read_sheet(source, encoding)

    def verdicts(self) -> dict[str, str]:
        """People's answers by id. The empty text is "no answer"."""
        found: dict[str, str] = {}
        for where, row in zip(
            self.sheet.index, self.sheet.to_dict("records"), strict=True
        ):
            verdict = _verdict(row, where)
            if verdict is not None and found.setdefault(row["id"], verdict) != verdict:
                raise InputError(
                    f"{where}: id '{row['id']}' was answered differently in an earlier row"
                )
        return found

    @property
    def queue(self) -> pd.DataFrame:
        """The abstained questions, once each."""
        return self.sheet[self.sheet["status"] == "abstained"].drop_duplicates("id")

    def decide(self, question_id: str, choice: int | str = "", typed: str = "") -> None:
        """Enter an option's number, "no answer" or a typed answer, and save the file at once."""
        if not isinstance(self.source, str | Path):
            raise InputError(
                "choices are saved at once, so open the review from a file"
            )
        sheet = _read_sheet(
            self.source, self.encoding
        )  # keeps what others have entered meanwhile
        if not (rows := sheet["id"] == question_id).any():
            raise InputError(f"{self.source}: has no id '{question_id}'")
        sheet.loc[rows, ["choice", "typed_answer"]] = str(choice), typed
        sheet.loc[rows & (sheet["status"] == "abstained"), "answer"] = ""
        _verdict(sheet[rows].iloc[0].to_dict(), sheet.index[rows][0])
        Path(self.source).unlink()
        write_table(sheet, self.source)
        self.sheet, self.encoding = sheet, "utf-8"

    def merged(self, into: Any = None) -> pd.DataFrame:
        """The answers with people's as stage `human`. `into` is the whole sheet, if this is a part."""
        verdicts = self.verdicts()
        whole = self if into is None else Review(into, self.encoding)
        sheet = whole.sheet.reset_index(drop=True)
        if unknown := verdicts.keys() - set(sheet["id"]):
            raise InputError(
                f"id '{min(unknown)}' was reviewed, but is not among the answers to merge into"
            )
        for key, text in whole.verdicts().items():
            if verdicts.setdefault(key, text) != text:
                raise InputError(
                    f"id '{key}' is answered differently in the two files; clear one"
                )
        rows = sheet["id"].isin(verdicts)
        answers = sheet["id"][rows].map(verdicts)
        sheet.loc[rows, "answer"] = answers
        sheet.loc[rows, ["stage", "confidence"]] = HUMAN, None
        sheet.loc[rows, "status"] = answers.map(
            lambda text: "answered" if text else "no_answer"
        )
        return sheet

    def labels(self) -> pd.DataFrame:
        """The reviewed questions, labelled. They can fit a method, but never certify one."""
        done = self.merged().query("stage == @HUMAN").drop_duplicates("id")
        if done.empty or "context" not in done:
            raise InputError(
                "to serve as labels, the sheet needs reviewed rows and its context column"
            )
        table = done[["id", "question", "context"]].assign(
            answers=[[text] if text else [] for text in done["answer"]]
        )
        return load(table).assign(**{FROM_REVIEW: True})
