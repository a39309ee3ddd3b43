"""Training against the usual recipe: every weight, with each window padded to 384."""

import sys
import tempfile
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import transformers
from timing import Rows, timed

import postabs
from postabs.data.shipped import MINI_BASE, MINI_LAYERS
from postabs.evaluation.matching import grade
from postabs.models.checkpoints import Checkpoint
from postabs.models.hardware import best_device, has_fast_bf16
from postabs.models.training.train_reader import reader_examples
from postabs.models.windows import Window, Windower

ON_CPU = best_device().type == "cpu"
PADDED_LENGTH = 384


def training() -> Rows:
    """Each recipe's time on SQuAD train, and its reader's scores on SQuAD dev."""
    train = postabs.load("squad-train", limit=1500 if ON_CPU else 20_000, seed=7)
    test = postabs.load("squad1", limit=1000 if ON_CPU else 5000, seed=7)
    rows = []
    for name, recipe in (("postabs", postabs.train_reader), ("usual", usual)):
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch, "model")
            seconds, _ = timed(partial(recipe, train, out))
            graded = grade(test, postabs.Reader(out).read(test, top=1))
        rows.append(
            {
                "recipe": name,
                "questions": len(train),
                "s": seconds,
                "exact": 100 * graded["correct"].mean(),
                "f1": 100 * graded["f1"].mean(),
            }
        )
    return rows


def usual(questions: pd.DataFrame, out: Path) -> None:
    """Train as transformers' example does."""
    base = Checkpoint(MINI_BASE)
    model = base.span_model(layers=MINI_LAYERS, new_head=True)
    tokenizer = base.tokenizer()
    examples = reader_examples(questions, Windower(tokenizer))
    rows = [padded_row(window, *answer) for window, answer in examples]
    arguments = transformers.TrainingArguments(
        out,
        per_device_train_batch_size=16,
        learning_rate=2e-4,
        num_train_epochs=1,
        bf16=has_fast_bf16(best_device()),
        use_cpu=ON_CPU,
        save_strategy="no",
    )
    with redirect_stdout(sys.stderr):
        transformers.Trainer(model.train(), arguments, train_dataset=rows).train()
    model.save_pretrained(out)
    tokenizer.save_pretrained(out)


def padded_row(window: Window, first: int, last: int) -> dict[str, Any]:
    length = len(window.ids)
    padding = [0] * (PADDED_LENGTH - length)
    types = [0] * window.offset + [1] * (length - window.offset)
    return {
        "input_ids": window.ids.tolist() + padding,
        "attention_mask": [1] * length + padding,
        "token_type_ids": types + padding,
        "start_positions": int(first),
        "end_positions": int(last),
    }
