"""The benchmarks' nested layouts, SQuAD and MRQA, as one record a question."""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from typing import Any

from postabs.errors import InputError
from postabs.io.batches import Record
from postabs.io.layout import Rows

Chosen = Mapping[str, str]  # by role, the field that the user named; "" ignores it


def _get(item: Any, key: str, kind: type, where: str) -> Any:
    if not isinstance(item, dict) or key not in item:
        raise InputError(f"{where}: no '{key}'")
    if not isinstance(item[key], kind):
        expected = "list" if kind is list else "text"
        raise InputError(f"{where}: '{key}' must be a {expected}")
    return item[key]


def _detected_start(detected: Any) -> int | None:
    """MRQA keeps offsets apart from answers. A malformed one counts as none."""
    try:
        return detected[0]["char_spans"][0][0]
    except (TypeError, LookupError):
        return None


def _chosen_cells(fields: Mapping[str, Any], chosen: Chosen, where: str) -> dict:
    cells = {}
    for role, name in chosen.items():
        if name and name not in fields:
            raise InputError(f"{where}: no '{name}' to serve as the {role}")
        cells[role] = fields[name] if name else None
    return cells


def _passage_records(
    passage: Any, where: str, chosen: Chosen, article: dict, group: Any = None
) -> Iterator[Record]:
    """The questions of one SQuAD paragraph or one MRQA line."""
    context = _get(passage, "context", str, where)
    for number, item in enumerate(_get(passage, "qas", list, where), 1):
        here = f"{where}, question {number}"
        cells = {
            "question": _get(item, "question", str, here),
            "id": item.get("qid", item.get("id")),
            "context": context,
            "answers": item.get("answers"),
            "answer_start": _detected_start(item.get("detected_answers")),
            "is_impossible": item.get("is_impossible"),
            "group": group,
        }
        if chosen:
            cells |= _chosen_cells(ChainMap(item, passage, article), chosen, here)
        yield Record(here, cells)


def is_squad(document: Any) -> bool:
    """Whether a JSON document has SQuAD's layout: articles that hold paragraphs."""
    if not isinstance(document, dict) or not isinstance(document.get("data"), list):
        return False
    return any(
        isinstance(article, dict) and "paragraphs" in article
        for article in document["data"]
    )


def is_mrqa(line: Any) -> bool:
    """Whether a file that starts with this row has MRQA's layout."""
    if not isinstance(line, dict):
        return False
    return isinstance(line.get("header"), dict) or isinstance(line.get("qas"), list)


def squad_records(document: Any, name: str, chosen: Chosen) -> Iterator[Record]:
    """The questions of a document in SQuAD's layout. Each article is a group."""
    articles = document["data"]
    for number, article in enumerate(articles, 1):
        where = f"{name}, article {number}"
        paragraphs = _get(article, "paragraphs", list, where)
        group = article.get("title") or f"article {number}"
        if len(articles) == 1:  # a mere wrapper says nothing of what belongs together
            group = None
        for index, paragraph in enumerate(paragraphs, 1):
            here = f"{where}, paragraph {index}"
            yield from _passage_records(paragraph, here, chosen, article, group)


def mrqa_records(lines: Rows, chosen: Chosen) -> Iterator[Record]:
    """The questions of the lines of a file in MRQA's layout."""
    for where, line in lines:
        is_header = isinstance(line, dict) and "header" in line
        if not is_header:
            yield from _passage_records(line, where, chosen, article={})
