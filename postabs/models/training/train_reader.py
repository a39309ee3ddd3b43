"""Training a reader to point at the gold answer's first and last token."""

import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch.nn.functional import cross_entropy

from postabs.data.questions import require_labels
from postabs.data.shipped import MINI_BASE, MINI_LAYERS
from postabs.data.training_set import training_facts
from postabs.errors import InputError
from postabs.io.storage import check_output_folder
from postabs.models.checkpoints import Checkpoint
from postabs.models.training.recipe import Recipe
from postabs.models.training.trainer import Example, fine_tune
from postabs.models.windows import Passage, Window, Windower


def train_reader(
    questions: pd.DataFrame, out: str | Path, base: str | None = None, **settings: Any
) -> pd.DataFrame:
    """Fine-tune an extractive reader, and save it where `Reader(out)` finds it.

    No offsets are needed: each answer is found in its passage, or its row is skipped
    with a warning. Questions with no answer teach the reader to say "no answer". If
    training is interrupted, the same call resumes it.

    Args:
        questions: Labelled questions, from `load`.
        out: The folder to write. It must be new, empty, or hold an earlier reader.
        base: The encoder to begin from: "mini", a Hub id or a folder. By default,
            the four layers of MiniLM that `mini` began from.
        **settings: Any of these:

            - `epochs` (1): passes over the examples; it may be a fraction.
            - `batch_size` (16): examples in a step, on each device.
            - `learning_rate`: 1e-3 for an adapter, and 5e-5 for every weight.
            - `rank` (48): the rank of the LoRA adapter, or 0 to train every weight.
            - `layers`: how many of the base's first layers to keep.
            - `dropout` (False): turn it on for several epochs.
            - `seed` (0): for the new weights and the order of the examples.
            - `checkpoint_every` (500): steps between the states to resume from.

    Returns:
        The history of training: `step`, and the mean `loss` since the row before,
        which is a cross-entropy in nats.

    Raises:
        InputError: If the questions have no labels, no answer is in its passage, the
            base is incomplete, or `out` holds something else.

    Example:
        >>> history = train_reader(load("labelled.csv"), "my-reader", base="mini")
        >>> reader = Reader("my-reader")
    """
    require_labels(questions, "training")
    check_output_folder(Path(out), "reader")
    recipe = Recipe(**settings)
    if base is None:
        base = MINI_BASE
        recipe = replace(recipe, layers=recipe.layers or MINI_LAYERS)
    checkpoint = Checkpoint(base)
    examples = reader_examples(questions, Windower(checkpoint.tokenizer()))
    facts = {
        **training_facts(questions),
        "no_answer": any(len(answers) == 0 for answers in questions["answers"]),
    }
    return fine_tune(
        checkpoint, examples, span_loss, recipe, Path(out), "reader", facts
    )


def reader_examples(questions: pd.DataFrame, windower: Windower) -> list[Example]:
    """What a reader is trained on: every window, with the place of its answer.

    Args:
        questions: Labelled questions, from `load`.
        windower: What cuts them into windows, such as `reader.encoder.windower`.

    Returns:
        A pair `(window, (first, last))` for each window. `window.ids` are its tokens,
        and `first` and `last` are the positions among them of the answer's first and
        last token. A window without the whole answer points at its [CLS].

    Raises:
        InputError: If no gold answer occurs in its passage.

    Example:
        >>> windower = Reader("mini").encoder.windower
        >>> window, (first, last) = reader_examples(load("sample"), windower)[0]
        >>> answer_tokens = window.ids[first : last + 1]
    """
    examples: list[Example] = []
    skipped = 0
    for row in questions.sort_values("passage_id", kind="stable").itertuples():
        passage = windower.passage(row.context)
        answer = answer_tokens(row, passage)
        if row.answers and answer[0] < 0:
            skipped += 1
            continue
        for window in windower.windows(row.question, passage):
            examples.append((window, place_in(window, *answer)))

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


def answer_tokens(question: Any, passage: Passage) -> tuple[int, int]:
    """The first and last token of a question's answer in its passage, or (-1, -1)."""
    span = locate(question.context, question.answers, question.answer_start)
    return passage.token_span(*span) if span else (-1, -1)


def place_in(window: Window, first: int, last: int) -> tuple[int, int]:
    """Where two of the passage's tokens are in a window; or else its "no answer"."""
    if window.first <= first and last < window.first + window.size:
        shift = window.offset - window.first  # from the passage to the window
        return first + shift, last + shift
    return window.null, window.null


def locate(context: str, answers: list[str], hint: int) -> tuple[int, int] | None:
    """A gold answer's start and end in its passage, or None if it is not there.

    `hint` is the labelled offset, which may be off, or -1. The occurrence nearest to
    it is taken, with the same case and as whole words if there is such a one.
    """
    for flags in (re.NOFLAG, re.IGNORECASE):
        for answer in answers:
            if hint >= 0 and context.startswith(answer, hint):
                return hint, hint + len(answer)
            anywhere = re.escape(answer)
            whole_words = rf"(?<!\w){anywhere}(?!\w)"
            for pattern in (whole_words, anywhere):
                spans = [found.span() for found in re.finditer(pattern, context, flags)]
                if spans:
                    return min(spans, key=lambda span: abs(span[0] - hint))
    return None


def span_loss(output: Any, labels: torch.Tensor, **_: Any) -> torch.Tensor:
    """The logits have the shape (batch, tokens), and the labels (batch, 2)."""
    start_loss = cross_entropy(output.start_logits, labels[:, 0])
    end_loss = cross_entropy(output.end_logits, labels[:, 1])
    return (start_loss + end_loss) / 2
