"""Training REToP's auxiliary model on the reader's own right and wrong predictions."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from postabs.data.questions import checksum, require_labels
from postabs.data.text import answer_key
from postabs.errors import InputError
from postabs.io.storage import check_output_folder
from postabs.models.auxiliary import marked_windows
from postabs.models.checkpoints import Checkpoint
from postabs.models.reader import Reader
from postabs.models.training.trainer import Recipe, fine_tune
from postabs.models.windows import Windower

MARGIN = 16  # passage tokens on each side of a prediction


def annotate(questions: pd.DataFrame, candidates: pd.DataFrame) -> pd.DataFrame:
    """Label each prediction 1 if it matches a gold answer, and 0 if not."""
    gold = {
        (row.id, answer_key(text, row.normaliser))
        for row in questions.itertuples()
        for text in row.answers
    }
    return candidates.assign(
        label=[
            int(key in gold)
            for key in zip(candidates["id"], candidates["answer_key"], strict=True)
        ]
    )


def informative(triples: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Four of each question's ten: its best right prediction, its best wrong one, and two random others."""
    best = triples.drop_duplicates(["id", "label"])
    others = triples.drop(best.index)
    others = (
        others.iloc[np.random.default_rng(seed).permutation(len(others))]
        .groupby("id")
        .head(2)
    )
    return pd.concat([best, others]).sort_index()


def _triple_loss(output: Any, labels: torch.Tensor, **_: Any) -> torch.Tensor:
    first, last, right = labels.T
    rows = torch.arange(len(labels))
    logits = output.start_logits[rows, first] + output.end_logits[rows, last]
    return binary_cross_entropy_with_logits(logits.float(), right.float())


def train_retop(
    questions: pd.DataFrame,
    out: str | Path,
    reader: Reader | None = None,
    base: str | None = None,
    *,
    all_triples: bool = False,
    **settings: Any,
) -> pd.DataFrame:
    """Fine-tune `base` (by default the reader) and return the loss history. `settings` are `Recipe`'s.

    With `all_triples`, train on the whole top 10 as the paper does, which calls for a GPU.
    """
    require_labels(questions, "training")
    check_output_folder(Path(out), "retop")
    settings = {"batch_size": 32, "rank": 24} | settings
    recipe, reader = Recipe(**settings), reader or Reader()
    checkpoint = Checkpoint(base) if base else reader.encoder.checkpoint
    triples = annotate(questions, reader.read(questions, no_answer=False))
    if triples["label"].nunique() < 2:
        raise InputError(
            "the reader's predictions must include right and wrong ones to learn from"
        )
    triples = triples if all_triples else informative(triples, recipe.seed)

    marked = marked_windows(
        questions, triples, Windower(checkpoint.tokenizer()), MARGIN
    )
    examples = [
        (window, (first, last, label))
        for (window, first, last), label in zip(marked, triples["label"], strict=True)
    ]
    facts = {
        "reader": reader.name,
        "reader_revision": reader.revision,
        "margin": MARGIN,
        "all_triples": all_triples,
    }
    facts |= {
        "questions": len(questions),
        "data": checksum(questions),
        "right": int(triples["label"].sum()),
    }
    return fine_tune(
        checkpoint, examples, _triple_loss, recipe, Path(out), "retop", facts
    )
