"""What a model keeps of its training questions, so as to know them again."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from postabs.data.questions import checksum
from postabs.io.passages import passage_digests
from postabs.io.storage import fingerprint

# Of a larger set, the lowest digests are kept, which makes a random sample of it.
_MOST_ROWS = 4096
# Two files without ids may well have one question in the same row, but hardly three.
_NO_COINCIDENCE = 3


def training_facts(questions: pd.DataFrame) -> dict[str, Any]:
    """For a manifest: the questions' number, their checksum, and digests of rows."""
    lowest = sorted(_row_digests(questions))[:_MOST_ROWS]
    return {
        "questions": len(questions),
        "data": checksum(questions),
        "rows": " ".join(lowest),
    }


def overlaps(facts: Mapping[str, Any], questions: pd.DataFrame) -> bool:
    """Whether a model with these `training_facts` learned from these questions."""
    if "data" not in facts or questions["question"].eq("").all():
        return False  # without their text, two logs may look alike
    if facts["data"] == checksum(questions):
        return True
    if not facts.get("rows"):
        return False
    shared = _row_digests(questions).intersection(facts["rows"].split())
    return len(shared) >= _NO_COINCIDENCE


def _row_digests(questions: pd.DataFrame) -> set[str]:
    """Of id, question and passage. A frequent question proves nothing, so has none."""
    rows = pd.DataFrame(
        {
            "id": questions["id"].tolist(),
            "question": questions["question"].tolist(),
            "passage": passage_digests(questions["context"]),
        }
    )
    rare = rows.drop_duplicates(["question", "passage"], keep=False)
    return set(map(fingerprint, rare.to_numpy().tolist()))
