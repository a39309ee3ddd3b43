"""Sheets to review, and the ways in which people and programs handle them."""

import pandas as pd

from postabs import load, write_table
from postabs.deploy.review import answer_sheet


def answers(count=4, machine=(), topic="race", passage=None, ids=None):
    """A sheet as `answer` makes it. Question n offers "Ann n" and "0042".

    The first rows are answered, with the texts in `machine`.
    """
    ids = ids or [str(n) for n in range(count)]
    records = []
    decided = {}
    candidates = []
    for n, key in enumerate(ids):
        context = passage or f"Ann {n} won the {topic}. Her number was 0042."
        question = f"Who won {topic} {n}?"
        records.append({"id": key, "question": question, "context": context})
        decided[key] = ("", "abstained", "", 0.25)
        if n < len(machine):
            decided[key] = (machine[n], "answered", "reader", 0.9)
        for answer_key, text in enumerate([f"Ann {n}", "0042"]):
            start = context.find(text)
            end = start + len(text) if start >= 0 else -1
            candidates.append([key, text, start, end, answer_key])
    columns = ["id", "text", "start", "end", "answer_key"]
    table = pd.DataFrame(candidates, columns=columns)
    return answer_sheet(load(records, keep_rows=True), decided, table, 2)


def written(path, *arguments, **options):
    write_table(answers(*arguments, **options), path)
    return path


def read_csv(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def edit(path, row, **cells):
    """Change a CSV file's cells, as a person would in a spreadsheet."""
    table = read_csv(path)
    for name, text in cells.items():
        table.loc[row, name] = text
    table.to_csv(path, index=False)


def parts(widget):
    found = [widget]
    for child in getattr(widget, "children", ()):
        found += parts(child)
    return found


def button(widget, label):
    labelled = (p for p in parts(widget) if getattr(p, "description", "") == label)
    return next(labelled)


def click(widget, label):
    button(widget, label).click()


def page_of(widget):
    return " ".join(getattr(part, "value", "") for part in parts(widget))
