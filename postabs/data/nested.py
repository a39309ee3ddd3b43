"""The benchmarks' nested layouts, SQuAD and MRQA, flattened to one record a question."""

from collections.abc import Iterable, Iterator
from typing import Any

from postabs.errors import InputError
from postabs.io.layout import Record


def _get(item: Any, key: str, kind: type, where: str) -> Any:
    if not isinstance(item, dict) or key not in item:
        raise InputError(f"{where}: no '{key}'")
    if not isinstance(item[key], kind):
        raise InputError(
            f"{where}: '{key}' must be a {'list' if kind is list else 'text'}"
        )
    return item[key]


def passage_records(passage: Any, where: str, group: Any = None) -> Iterator[Record]:
    """The questions of one SQuAD paragraph or one MRQA line."""
    context = _get(passage, "context", str, where)
    for number, item in enumerate(_get(passage, "qas", list, where), 1):
        here = f"{where}, question {number}"
        question = _get(item, "question", str, here)
        yield {
            "where": here,
            "id": item.get("qid", item.get("id")),
            "question": question,
            "context": context,
            "answers": [] if item.get("is_impossible") is True else item.get("answers"),
            "answer_start": _detected_start(item.get("detected_answers")),
            "group": group,
        }


def _detected_start(detected: Any) -> int | None:
    """MRQA keeps offsets apart from its answers. An offset is only a hint, so a malformed one is none."""
    try:
        return detected[0]["char_spans"][0][0]
    except (TypeError, LookupError):
        return None


def squad_records(document: Any, name: str) -> Iterator[Record]:
    articles = _get(document, "data", list, name)
    for number, article in enumerate(articles, 1):
        where = f"{name}, article {number}"
        paragraphs = _get(article, "paragraphs", list, where)
        # A file that is one article from end to end says nothing about which passages belong together.
        group = (
            (article.get("title") or f"article {number}") if len(articles) > 1 else None
        )
        for index, paragraph in enumerate(paragraphs, 1):
            yield from passage_records(paragraph, f"{where}, paragraph {index}", group)


def mrqa_records(lines: Iterable[tuple[str, Any]]) -> Iterator[Record]:
    for where, line in lines:
        if not (isinstance(line, dict) and "header" in line):
            yield from passage_records(line, where)
