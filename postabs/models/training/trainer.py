"""Fine-tuning a span model with transformers' Trainer, for the reader and for REToP."""

import math
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
import torch
import transformers
from peft.helpers import disable_input_dtype_casting
from transformers.trainer_pt_utils import LengthGroupedSampler

from postabs.io.partial import partial_folder, remove_partial
from postabs.io.progress import is_watched, progress
from postabs.io.storage import fingerprint, writing_folder
from postabs.models.adapters import save_adapter, with_new_adapter
from postabs.models.batches import model_inputs
from postabs.models.checkpoints import Checkpoint
from postabs.models.hardware import best_device, explaining_memory, has_fast_bf16
from postabs.models.training.recipe import Recipe
from postabs.models.windows import Window

Example = tuple[Window, tuple[int, ...]]  # an input, and the labels that `Loss` reads
Loss = Callable[..., torch.Tensor]


def fine_tune(
    base: Checkpoint,
    examples: Sequence[Example],
    loss: Loss,
    recipe: Recipe,
    out: Path,
    kind: str,
    facts: dict[str, Any],
) -> pd.DataFrame:
    """Train a model and write it to `out`. The same call resumes if interrupted.

    Args:
        base: The model to begin from.
        examples: What to learn from.
        loss: A function of the model's output and a batch's labels.
        recipe: How to train.
        out: The folder to write.
        kind: "reader" or "retop".
        facts: What the folder's manifest is to say about the data.

    Returns:
        The loss history, with the columns `step` and `loss`.
    """
    transformers.set_seed(recipe.seed)
    bf16 = has_fast_bf16(best_device())
    model = _trainable(base, recipe, bf16)
    pad_id = base.tokenizer().pad_token_id or 0
    manifest = {
        **facts,
        **asdict(recipe),
        "learning_rate": recipe.rate,
        "examples": len(examples),
        "base": base.pinned,
        "base_revision": base.revision,
        "base_setup": base.setup,
        "trained_in": "bf16" if bf16 else "fp32",
    }
    # Only a job with the very same manifest finds these again.
    checkpoints = partial_folder(out) / fingerprint(manifest)

    def collate(rows: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
        windows = [row["window"] for row in rows]
        batch = model_inputs(windows, pad_id, model.config)
        batch["labels"] = torch.tensor([row["labels"] for row in rows])
        return batch

    rows = _in_training_order(examples, recipe)
    arguments = _arguments(recipe, len(rows), bf16, checkpoints)
    trainer = transformers.Trainer(
        model, arguments, collate, rows, compute_loss_func=loss
    )
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.add_callback(_Bar if is_watched() else _Lines)
    with (
        redirect_stdout(sys.stderr),
        explaining_memory(),
        disable_input_dtype_casting(model, active=bf16),
    ):
        trainer.train(resume_from_checkpoint=_last_checkpoint(checkpoints))

    losses = [entry for entry in trainer.state.log_history if "loss" in entry]
    history = pd.DataFrame(losses, columns=["step", "loss"])
    if trainer.is_world_process_zero():
        with writing_folder(out, kind, manifest) as folder:
            _save(model, base, recipe, folder)
            history.to_csv(folder / "history.csv", index=False)
        remove_partial(checkpoints.parent)
    return history


def _trainable(base: Checkpoint, recipe: Recipe, bf16: bool) -> Any:
    model = base.span_model(layers=recipe.layers, new_head=True)
    if not recipe.dropout:
        for layer in model.modules():
            if isinstance(layer, torch.nn.Dropout):
                layer.p = 0.0
    if bf16 and best_device().type == "cpu":
        model.set_attn_implementation("eager")  # twice as fast as the fused kernel here
    if not recipe.rank:
        return model

    # Frozen weights need no fp32 copy, and casting them takes a third of a step.
    if bf16:
        model = model.to(torch.bfloat16)
    model = with_new_adapter(model, recipe.rank)
    for weight in model.parameters():
        if weight.requires_grad:
            weight.data = weight.data.float()
    return model


def _in_training_order(
    examples: Sequence[Example], recipe: Recipe
) -> list[dict[str, Any]]:
    """The examples of every epoch, shuffled into batches of similar length.

    Trainer could shuffle them, but its order changes when it resumes.
    """
    rows = [{"window": window, "labels": labels} for window, labels in examples]
    lengths = [len(window.ids) for window, _ in examples]
    generator = torch.Generator().manual_seed(recipe.seed)
    sampler = LengthGroupedSampler(
        recipe.batch_size, lengths=lengths, generator=generator
    )
    wanted = math.ceil(recipe.epochs * len(rows))
    order: list[int] = []
    while len(order) < wanted:
        order.extend(sampler)  # one more epoch, in a new order
    return [rows[i] for i in order[:wanted]]


class _OneGPUEach(transformers.TrainingArguments):
    """Several GPUs take the launcher: DataParallel fails on weights of mixed types."""

    @property
    def n_gpu(self) -> int:
        return min(super().n_gpu, 1)


def _arguments(recipe: Recipe, rows: int, bf16: bool, checkpoints: Path) -> Any:
    device = best_device()
    steps = rows // recipe.batch_size
    steps_between_logs = min(steps // 20, 50)
    return _OneGPUEach(
        output_dir=checkpoints,
        # The rows hold every epoch, in order.
        num_train_epochs=1,
        train_sampling_strategy="sequential",
        per_device_train_batch_size=recipe.batch_size,
        learning_rate=recipe.rate,
        warmup_steps=0.05,  # a share of the steps
        bf16=bf16,
        fp16=device.type == "cuda" and not bf16,
        use_cpu=device.type == "cpu",
        seed=recipe.seed,
        logging_steps=max(steps_between_logs, 1),
        save_steps=recipe.checkpoint_every,
        save_total_limit=2,
        label_names=["labels"],
        remove_unused_columns=False,
        average_tokens_across_devices=False,  # our losses are means already
        ddp_find_unused_parameters=False,
        report_to="none",
        disable_tqdm=True,
    )


def _last_checkpoint(folder: Path) -> str | None:
    """The latest whole checkpoint. Trainer writes its state last, so look for that."""
    whole = {}
    for state in folder.glob("checkpoint-*/trainer_state.json"):
        if state.read_text(encoding="utf-8").rstrip().endswith("}"):
            step = int(state.parent.name.removeprefix("checkpoint-"))
            whole[step] = str(state.parent)
    if not whole:
        return None
    return whole[max(whole)]


def _save(model: Any, base: Checkpoint, recipe: Recipe, folder: Path) -> None:
    if recipe.rank:
        save_adapter(model, folder)
    else:
        model.save_pretrained(folder)
        base.tokenizer().save_pretrained(folder)


class _Bar(transformers.TrainerCallback):
    """Shows Trainer's steps on our own progress bar."""

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar: Any = progress((), state.max_steps, "Training", "step")

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.update(state.global_step - self.bar.n)

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.close()


class _Lines(transformers.TrainerCallback):
    """Gives a log file a line for each loss, in place of a bar."""

    def on_log(self, args: Any, state: Any, control: Any, logs: Any, **_: Any) -> None:
        if "loss" in logs and state.is_world_process_zero:
            step = f"{state.global_step} of {state.max_steps}"
            print(f"Training: step {step}, loss {logs['loss']:.3f}")
