"""Training REToP's auxiliary model on the reader's own right and wrong predictions."""

from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from postabs.data.questions import require_labels
from postabs.data.text import answer_key
from postabs.data.training_set import training_facts
from postabs.errors import InputError, argument
from postabs.io.storage import check_output_folder
from postabs.models.auxiliary import ALL, ONCE, views
from postabs.models.checkpoints import Checkpoint
from postabs.models.chunks import in_chunks
from postabs.models.reader import Reader
from postabs.models.training.recipe import Recipe
from postabs.models.training.train_reader import answer_tokens, place_in, span_loss
from postabs.models.training.trainer import Example, fine_tune
from postabs.models.windows import Windower

MARGIN = 16  # passage tokens on each side of a prediction
_WIDEST_MARGIN = 128  # more would leave a long prediction no room
_TOP = 10
_NO_TRIPLE = (0, 0, -1)  # fills a window's labels up to the top ten
_DEFAULT_SETTINGS = {"batch_size": 32, "rank": 24}


def train_retop(
    questions: pd.DataFrame,
    out: str | Path,
    reader: Reader | None = None,
    base: str | None = None,
    *,
    context: int | str = MARGIN,
    all_triples: bool = False,
    **settings: Any,
) -> pd.DataFrame:
    """Train REToP's auxiliary model, and save it where `REToP(model=out)` finds it.

    The reader gives ten candidates for each question. Each (context, question,
    candidate) triple is labelled right if it matches a gold answer exactly, under the
    questions' normaliser, and the model learns to tell right from wrong. If training
    is interrupted, the same call resumes it.

    Args:
        questions: Labelled questions, from `load`.
        out: The folder to write. It must be new, empty, or hold an earlier such model.
        reader: The extractive reader whose candidates to judge. By default, `mini`.
        base: The encoder to begin from: a Hub id or a folder. By default, the reader.
        context: What the model reads. A number, up to 128: each candidate in brackets,
            with that many passage tokens on each side. "all": with all of the passage
            that a window holds, as in the paper. "once": the plain passage, so that
            one pass judges all ten; it then also learns to point at the gold answer.
        all_triples: Whether to train on all ten candidates, as the paper does, which
            calls for a GPU. By default it takes four: the best right one, the best
            wrong one, and two others at random.
        **settings: Those of `train_reader`: `epochs`, `batch_size` (here 32),
            `learning_rate`, `rank` (here 24), `layers`, `dropout`, `seed` and
            `checkpoint_every`.

    Returns:
        The history of training: `step`, and the mean `loss` since the row before,
        which is a cross-entropy in nats.

    Raises:
        InputError: If the questions have no labels, the candidates are all right or
            all wrong, the base is incomplete, or `out` holds something else.

    Example:
        >>> history = train_retop(load("labelled.csv"), "my-retop", Reader("mini"))
        >>> method = REToP(model="my-retop")
    """
    require_labels(questions, "training")
    check_output_folder(Path(out), "retop")
    is_number = isinstance(context, Integral) and 0 <= int(context) <= _WIDEST_MARGIN
    if not is_number and context not in (ALL, ONCE):
        raise InputError(
            f"{argument('context')} must be from 0 to {_WIDEST_MARGIN} tokens, {ALL} "
            f"or {ONCE}, not {context!r}"
        )
    all_triples = all_triples or context == ONCE
    settings = _DEFAULT_SETTINGS | settings
    recipe = Recipe(**settings)
    reader = reader or Reader()
    checkpoint = Checkpoint(base) if base else reader.encoder.checkpoint
    windower = Windower(checkpoint.tokenizer())

    # In chunks, which the launcher's processes share out.
    reading = partial(reader.read, no_answer=False)
    candidates, _ = in_chunks(reading, questions, None, None, "Reading")
    triples = annotate(questions, candidates)
    if triples["label"].nunique() < 2:
        raise InputError(
            "the reader's predictions must include right and wrong ones to learn from"
        )
    if not all_triples:
        triples = informative(triples, recipe.seed)

    examples = _examples(questions, triples, windower, context)
    facts = {
        "reader": reader.name,
        "reader_revision": reader.revision,
        "margin": context,
        "all_triples": all_triples,
        **training_facts(questions),
        "right": int(triples["label"].sum()),
    }
    loss = _window_loss if context == ONCE else _triple_loss
    return fine_tune(checkpoint, examples, loss, recipe, Path(out), "retop", facts)


def annotate(questions: pd.DataFrame, candidates: pd.DataFrame) -> pd.DataFrame:
    """`candidates` with a `label`: 1 where one matches a gold answer, and else 0."""
    gold = set()
    for row in questions.itertuples():
        for text in row.answers:
            gold.add((row.id, answer_key(text, row.normaliser)))
    predicted = zip(candidates["id"], candidates["answer_key"], strict=True)
    return candidates.assign(label=[int(pair in gold) for pair in predicted])


def informative(triples: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Of each question's triples: the best right, the best wrong, and two others."""
    best = triples.drop_duplicates(["id", "label"])
    others = triples.drop(best.index)
    shuffled = others.iloc[np.random.default_rng(seed).permutation(len(others))]
    two_others = shuffled.groupby("id").head(2)
    return pd.concat([best, two_others]).sort_index()


def _examples(
    questions: pd.DataFrame,
    triples: pd.DataFrame,
    windower: Windower,
    context: int | str,
) -> list[Example]:
    """Each input with its labels: (first token, last token, right) for each triple.

    A window that is read once has ten of those, after the gold answer's two tokens.
    """
    right = triples["label"].tolist()
    ids = triples["id"].tolist()
    question_of = {row.id: row for row in questions.itertuples()}
    examples: list[Example] = []
    for window, places in views(questions, triples, windower, context):
        labels: list[int] = []
        for row, first, last in places:
            labels += [first, last, right[row]]
        if context == ONCE:
            question = question_of[ids[places[0].row]]
            gold = answer_tokens(question, windower.passage(question.context))
            filling = _NO_TRIPLE * (_TOP - len(places))
            labels = [*place_in(window, *gold), *labels, *filling]
        examples.append((window, tuple(labels)))
    return examples


def _triple_loss(output: Any, labels: torch.Tensor, **_: Any) -> torch.Tensor:
    """The logits are (batch, tokens), and the labels (batch, 3 * triples)."""
    triples = labels.reshape(len(labels), -1, 3)
    first, last, right = triples.unbind(dim=2)  # each (batch, triples)
    logits = output.start_logits.gather(1, first) + output.end_logits.gather(1, last)
    is_real = right >= 0
    return binary_cross_entropy_with_logits(
        logits[is_real].float(), right[is_real].float()
    )


def _window_loss(output: Any, labels: torch.Tensor, **_: Any) -> torch.Tensor:
    """Pointing teaches the model to read, and the triples set its scale."""
    return span_loss(output, labels[:, :2]) + _triple_loss(output, labels[:, 2:])
