"""Training against the usual recipe: `Trainer` on every weight, with each window padded to 384."""

import sys
import tempfile
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import pandas as pd
import transformers
from timing import Rows, timed

import postabs
from postabs.data.shipped import MINI_BASE, MINI_LAYERS
from postabs.models.checkpoints import Checkpoint
from postabs.models.hardware import best_device, has_fast_bf16
from postabs.models.training.train_reader import reader_examples
from postabs.models.windows import Windower

ON_CPU = best_device().type == "cpu"


def usual(questions: pd.DataFrame, out: Path) -> None:
    base = Checkpoint(MINI_BASE)
    model, tokenizer = (
        base.span_model(layers=MINI_LAYERS, new_head=True),
        base.tokenizer(),
    )
    rows = []
    for window, (start, end) in reader_examples(questions, Windower(tokenizer)):
        size, padding = len(window.ids), [0] * (384 - len(window.ids))
        types = [0] * window.offset + [1] * (size - window.offset)
        row = {
            "input_ids": list(map(int, window.ids)),
            "attention_mask": [1] * size,
            "token_type_ids": types,
        }
        targets = {"start_positions": int(start), "end_positions": int(end)}
        rows.append({name: values + padding for name, values in row.items()} | targets)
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


def training() -> Rows:
    train = postabs.load("squad-train", limit=1500 if ON_CPU else 20_000, seed=7)
    test, rows = postabs.load("squad1", limit=1000 if ON_CPU else 5000, seed=7), []
    for name, recipe in (("postabs", postabs.train_reader), ("usual", usual)):
        with tempfile.TemporaryDirectory() as scratch:
            seconds, _ = timed(partial(recipe, train, out := Path(scratch, "model")))
            scores = (
                postabs.evaluate(test, postabs.Reader(out).read(test)).summary().iloc[0]
            )
        rows.append(
            {
                "recipe": name,
                "questions": len(train),
                "s": seconds,
                **scores[["exact", "f1"]],
            }
        )
    return rows
