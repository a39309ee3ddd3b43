"""What users are told of their labels, before any model runs and after the reader."""

import pandas as pd

from postabs.data.questions import is_judged
from postabs.data.text import NORMALISERS, NULL_KEY
from postabs.deploy.review import FROM_REVIEW
from postabs.evaluation.matching import Match, grade, rule_name
from postabs.evaluation.threshold_tests import fewest_labels
from postabs.models.base_reader import BaseReader

_RULES = ("exact", "f1:0.8", "f1:0.5", "contains")
_NEAR_MISSES = 3


def not_in_passage(questions: pd.DataFrame) -> list[str]:
    """The ids of the answerable questions that no span can answer exactly."""
    absent = []
    for row in questions.itertuples():
        if row.answers is None or not row.context:
            continue
        normalise = NORMALISERS[row.normaliser]
        found = (
            text in row.context or normalise(text) in normalise(row.context)
            for text in row.answers
        )
        if len(row.answers) and not any(found):
            absent.append(row.id)
    return absent


def _enough(sizes: pd.Series, max_risk: float, level: float, independent: bool) -> str:
    """Whether labels in groups of these sizes can be expected to prove the promise."""
    fewest = fewest_labels(max_risk, level)
    labels = sizes.sum()
    largest = 1 if independent else sizes.max()
    draws = labels if independent else len(sizes)
    comfortable = round((45 + 15 * largest) / max_risk)
    if draws < fewest:
        verdict = "no"
    elif labels < comfortable:
        verdict = "few"
    else:
        verdict = "yes"
    unit = "labels" if largest == 1 else "groups"
    return (
        f"{verdict} ({fewest} {unit} if none is wrong; "
        f"about {comfortable} labels leave room for errors)"
    )


def describe_labels(
    questions: pd.DataFrame,
    reader: BaseReader,
    max_risk: float,
    level: float,
    independent: bool,
) -> str:
    """Counts that show whether the labels suit the reader and the promise."""
    sizes = questions["group"].value_counts()
    facts: dict[str, object] = {
        "questions": len(questions),
        "groups": f"{len(sizes)} (the largest holds {sizes.max()})",
    }
    if not is_judged(questions):
        facts |= _gold_facts(questions, reader)
    facts["enough labels"] = _enough(sizes, max_risk, level, independent)
    lines = [f"  {name}: {value}" for name, value in facts.items()]
    return "\n".join(["Labels", *lines])


def describe_training(training: pd.DataFrame, reviews: pd.DataFrame | None) -> str:
    """How many labels train, and how many of those are reviews."""
    if reviews is None:
        return f"Training on {len(training)} labels."
    used = training[FROM_REVIEW].eq(True).sum()
    return (
        f"Training on {len(training) - used} labels and {used} of {len(reviews)} "
        "reviews. Any others share a passage with held-out labels, or judge the result."
    )


def _gold_facts(questions: pd.DataFrame, reader: BaseReader) -> dict[str, int]:
    answerable = [answers for answers in questions["answers"] if len(answers)]
    conflicts = questions.attrs.get("conflicting_labels", 0)
    facts = {
        "without an answer": len(questions) - len(answerable),
        "with conflicting labels (a span wins)": conflicts,
        "gold answer not in the passage": len(not_in_passage(questions)),
    }
    if hasattr(reader, "fits") and hasattr(reader, "max_answer"):
        limit = f"the span limit ({reader.max_answer} tokens)"
        facts[f"gold answer over {limit}"] = over_span_limit(questions, reader)
    return facts


def over_span_limit(questions: pd.DataFrame, reader: BaseReader) -> int:
    """How many questions have only gold answers that are too long for the reader."""
    if not hasattr(reader, "fits"):
        return 0
    answerable = [answers for answers in questions["answers"] if len(answers)]
    return sum(not any(map(reader.fits, golds)) for golds in answerable)


def _top_spans(candidates: pd.DataFrame) -> pd.DataFrame:
    is_span = candidates["answer_key"] != NULL_KEY
    return candidates[is_span & (candidates["rank"] == 1)]


def accuracy_by_rule(
    questions: pd.DataFrame, candidates: pd.DataFrame, match: Match
) -> dict[str, float]:
    """The share of the reader's spans that is right, by the usual rules and ours."""
    top = _top_spans(candidates)
    rules = {rule_name(rule): rule for rule in (*_RULES, match)}
    return {
        name: grade(questions, top, rule)["correct"].mean()
        for name, rule in rules.items()
    }


def describe_matches(
    questions: pd.DataFrame, candidates: pd.DataFrame, match: Match
) -> str:
    """The accuracy of the reader's spans under each rule, and some near misses."""
    top = _top_spans(candidates)
    if is_judged(questions):
        right = top["correct"].mean()
        return f"The judge calls {right:.1%} of the reader's {len(top)} answers right"
    lines = [f"The reader's {len(top)} span answers are right"]
    for name, accuracy in accuracy_by_rule(questions, candidates, match).items():
        mark = " (in use)" if name == rule_name(match) else ""
        lines.append(f"  {name}: {accuracy:.1%}{mark}")

    in_use = grade(questions, top, match)
    near_misses = in_use[~in_use["correct"] & (in_use["f1"] > 0)]
    golds = questions.set_index("id")["answers"]
    for row in near_misses.nlargest(_NEAR_MISSES, "probability").itertuples():
        lines.append(f"  near miss: {row.text[:80]!r} for {golds[row.id][0][:80]!r}")
    return "\n".join(lines)
