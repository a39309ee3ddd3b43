"""What a user is told about their labels: before any model runs, and once the reader has answered."""

from typing import Any

import pandas as pd

from postabs.data.text import NORMALISERS, NULL_KEY
from postabs.evaluation.matching import Match, grade, rule_name
from postabs.evaluation.threshold_tests import fewest_labels

_RULES = ("exact", "f1:0.8", "f1:0.5", "contains")
_NEAR_MISSES = 3


def not_in_passage(questions: pd.DataFrame) -> list[str]:
    """The ids of the answerable questions that no span can answer exactly."""
    absent = []
    for row in questions.itertuples():
        normalise = NORMALISERS[row.normaliser]
        found = (
            text in row.context or normalise(text) in normalise(row.context)
            for text in row.answers
        )
        if len(row.answers) and not any(found):
            absent.append(row.id)
    return absent


def describe_labels(
    questions: pd.DataFrame, reader: Any, max_risk: float, confidence: float
) -> str:
    answerable = [answers for answers in questions["answers"] if len(answers)]
    too_long = sum(
        hasattr(reader, "fits") and not any(map(reader.fits, answers))
        for answers in answerable
    )
    fewest, comfortable = fewest_labels(max_risk, confidence), round(60 / max_risk)
    enough = (
        "yes"
        if len(questions) >= comfortable
        else "few"
        if len(questions) >= fewest
        else "no"
    )
    facts = {
        "questions": len(questions),
        "groups": questions["group"].nunique(),
        "without an answer": len(questions) - len(answerable),
        "with conflicting labels (a span wins)": questions.attrs.get(
            "conflicting_labels", 0
        ),
        "gold answer not in the passage": len(not_in_passage(questions)),
        f"gold answer over the span limit ({getattr(reader, 'max_answer', 'no')} tokens)": too_long,
        "enough labels": f"{enough} ({fewest} if none is wrong; about {comfortable} leave room for errors)",
    }
    return "\n".join(
        ["Labels", *(f"  {name}: {value}" for name, value in facts.items())]
    )


def describe_matches(
    questions: pd.DataFrame, candidates: pd.DataFrame, match: Match
) -> str:
    """The accuracy of the reader's spans under each rule, and those that the chosen rule just rejects."""
    top = candidates[(candidates["rank"] == 1) & (candidates["answer_key"] != NULL_KEY)]
    rules = {rule_name(rule): rule for rule in (*_RULES, match)}
    graded = {name: grade(questions, top, rule) for name, rule in rules.items()}
    lines = [f"The reader's {len(top)} span answers are right"]
    for name, table in graded.items():
        lines.append(
            f"  {name}: {table['correct'].mean():.1%}"
            + (" (in use)" if name == rule_name(match) else "")
        )
    chosen, golds = graded[rule_name(match)], questions.set_index("id")["answers"]
    near = chosen[~chosen["correct"] & (chosen["f1"] > 0)].nlargest(
        _NEAR_MISSES, "probability"
    )
    lines += [
        f"  near miss: {row.text[:80]!r} for {golds[row.id][0][:80]!r}"
        for row in near.itertuples()
    ]
    return "\n".join(lines)
