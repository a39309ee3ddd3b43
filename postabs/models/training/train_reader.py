"""Training a reader to point at the gold answer's first and last token."""

import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch.nn.functional import cross_entropy

from postabs.data.questions import checksum, require_labels
from postabs.data.shipped import MINI_BASE, MINI_LAYERS
from postabs.errors import InputError
from postabs.io.storage import check_output_folder
from postabs.models.checkpoints import Checkpoint
from postabs.models.training.trainer import Example, Recipe, fine_tune
from postabs.models.windows import Windower


def locate(context: str, answers: list[str], hint: int) -> tuple[int, int] | None:
    """A gold answer's place in its passage: the occurrence nearest the offset, which may be off or absent."""
    for flags in (re.NOFLAG, re.IGNORECASE):
        for answer in answers:
            if hint >= 0 and context.startswith(answer, hint):
                return hint, hint + len(answer)
            for pattern in (rf"(?<!\w){re.escape(answer)}(?!\w)", re.escape(answer)):
                if spans := [
                    match.span() for match in re.finditer(pattern, context, flags)
                ]:
                    return min(spans, key=lambda span: abs(span[0] - hint))
    return None


def reader_examples(questions: pd.DataFrame, windower: Windower) -> list[Example]:
    """Every window with its answer's positions. A window without the whole answer points at token 0."""
    examples: list[Example] = []
    skipped = 0
    for row in questions.sort_values("passage_id", kind="stable").itertuples():
        passage = windower.passage(row.context)
        span = locate(row.context, row.answers, row.answer_start)
        first, last = passage.token_span(*span) if span else (-1, -1)
        if row.answers and first < 0:
            skipped += 1
            continue
        for window in windower.windows(row.question, passage):
            inside = window.first <= first and last < window.first + window.size
            shift = window.offset - window.first
            examples.append(
                (window, (first + shift, last + shift) if inside else (0, 0))
            )
    if not examples:
        raise InputError(
            "no gold answer occurs in its passage, so there is nothing to train on"
        )
    if skipped:
        warnings.warn(
            f"Skipped {skipped} questions whose answer is not in their passage.",
            stacklevel=2,
        )
    return examples


def _span_loss(output: Any, labels: torch.Tensor, **_: Any) -> torch.Tensor:
    return (
        cross_entropy(output.start_logits, labels[:, 0])
        + cross_entropy(output.end_logits, labels[:, 1])
    ) / 2


def train_reader(
    questions: pd.DataFrame, out: str | Path, base: str | None = None, **settings: Any
) -> pd.DataFrame:
    """Fine-tune `base` (by default that of `mini`) and return the loss history. `settings` are `Recipe`'s."""
    require_labels(questions, "training")
    check_output_folder(Path(out), "reader")
    recipe = Recipe(**settings)
    if base is None:
        base, recipe = MINI_BASE, replace(recipe, layers=recipe.layers or MINI_LAYERS)
    checkpoint = Checkpoint(base)
    examples = reader_examples(questions, Windower(checkpoint.tokenizer()))
    facts = {
        "questions": len(questions),
        "data": checksum(questions),
        "no_answer": not all(map(len, questions.answers)),
    }
    return fine_tune(
        checkpoint, examples, _span_loss, recipe, Path(out), "reader", facts
    )
