"""Fine-tuning a span model with transformers' Trainer: the part that the reader and REToP share."""

import math
import shutil
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext, redirect_stdout
from dataclasses import asdict, dataclass
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import pandas as pd
import torch
import transformers
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict
from peft.helpers import disable_input_dtype_casting
from safetensors.torch import save
from transformers.trainer_pt_utils import LengthGroupedSampler

from postabs.errors import InputError
from postabs.io.progress import is_watched, progress
from postabs.io.storage import fingerprint, partial_folder, writing_folder
from postabs.models.batches import model_inputs
from postabs.models.checkpoints import Checkpoint
from postabs.models.hardware import best_device, explaining_memory, has_fast_bf16
from postabs.models.windows import Window

Example = tuple[Window, tuple[int, ...]]
Loss = Callable[..., torch.Tensor]


@dataclass(frozen=True)
class Recipe:
    """How to train. A `rank` above 0 trains a LoRA adapter of that rank, and 0 trains every weight."""

    epochs: float = 1
    batch_size: int = 16
    learning_rate: float | None = None
    rank: int = 48
    layers: int | None = None
    dropout: bool = False  # it halves the speed on a CPU, and one pass does not overfit
    seed: int = 0
    checkpoint_every: int = 500

    def __post_init__(self) -> None:
        if (
            min(self.epochs, self.batch_size, self.rate, self.checkpoint_every) <= 0
            or self.rank < 0
        ):
            raise InputError(
                "epochs, batch size and learning rate must be above 0, and rank at least 0"
            )

    @property
    def rate(self) -> float:
        return (
            (1e-3 if self.rank else 5e-5)
            if self.learning_rate is None
            else self.learning_rate
        )


class _Bar(transformers.TrainerCallback):
    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar: Any = progress((), state.max_steps, "Training", "step")

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.update(state.global_step - self.bar.n)

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.close()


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
    linear = [
        name
        for name, layer in model.named_modules()
        if isinstance(layer, torch.nn.Linear)
    ]
    *encoder, head = linear
    config = LoraConfig(
        r=recipe.rank,
        lora_alpha=recipe.rank,
        target_modules=encoder,
        modules_to_save=[head],
    )
    # Frozen weights need no fp32 copy, and casting them at every step costs a third of the time.
    adapted = get_peft_model(model.to(torch.bfloat16) if bf16 else model, config)
    for weight in adapted.parameters():
        if weight.requires_grad:
            weight.data = weight.data.float()
    return adapted


def _in_training_order(
    examples: Sequence[Example], recipe: Recipe
) -> list[dict[str, Any]]:
    """Every epoch, shuffled into batches of similar length. Trainer's own shuffle changes on resuming."""
    lengths = [len(window.ids) for window, _ in examples]
    generator = torch.Generator().manual_seed(recipe.seed)
    sampler = LengthGroupedSampler(
        recipe.batch_size, lengths=lengths, generator=generator
    )
    order = chain.from_iterable(repeat(sampler))
    rows = [{"window": window, "labels": labels} for window, labels in examples]
    return [rows[i] for i in islice(order, math.ceil(recipe.epochs * len(rows)))]


def _last_checkpoint(folder: Path) -> str | None:
    """Trainer writes its state last, so a checkpoint that has one is whole."""
    states = folder.glob("checkpoint-*/trainer_state.json")
    whole = [
        state.parent
        for state in states
        if state.read_text(encoding="utf-8").rstrip().endswith("}")
    ]
    return (
        str(max(whole, key=lambda path: int(path.name.split("-")[1])))
        if whole
        else None
    )


def _save(model: Any, base: Checkpoint, recipe: Recipe, folder: Path) -> None:
    if recipe.rank:
        config = model.peft_config["default"]
        config.base_model_name_or_path = (
            None  # the manifest names the base, with its revision
        )
        config.save_pretrained(folder)
        weights = get_peft_model_state_dict(model, save_embedding_layers=False)
        halved = {
            name: weight.half().cpu().contiguous() for name, weight in weights.items()
        }
        (folder / "adapter_model.safetensors").write_bytes(save(halved))
    else:
        model.save_pretrained(folder)
        base.tokenizer().save_pretrained(folder)


def fine_tune(
    base: Checkpoint,
    examples: Sequence[Example],
    loss: Loss,
    recipe: Recipe,
    out: Path,
    kind: str,
    facts: dict[str, Any],
) -> pd.DataFrame:
    """Train, write the model to `out`, and return the loss history. The same call resumes if interrupted."""
    transformers.set_seed(recipe.seed)
    device = best_device()
    bf16 = has_fast_bf16(device)
    model = _trainable(base, recipe, bf16)
    pad_id = base.tokenizer().pad_token_id or 0
    manifest = (
        facts
        | asdict(recipe)
        | {"learning_rate": recipe.rate, "examples": len(examples)}
    )
    manifest |= {
        "base": base.pinned,
        "base_revision": base.revision,
        "trained_in": "bf16" if bf16 else "fp32",
    }
    checkpoints = partial_folder(out) / fingerprint(manifest)

    def collate(rows: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
        inputs = model_inputs([row["window"] for row in rows], pad_id, model.config)
        return inputs | {"labels": torch.tensor([row["labels"] for row in rows])}

    dataset = _in_training_order(examples, recipe)
    arguments = transformers.TrainingArguments(
        output_dir=checkpoints,
        num_train_epochs=1,
        per_device_train_batch_size=recipe.batch_size,
        learning_rate=recipe.rate,
        warmup_steps=0.05,
        train_sampling_strategy="sequential",
        bf16=bf16,
        fp16=device.type == "cuda" and not bf16,
        use_cpu=device.type == "cpu",
        seed=recipe.seed,
        logging_steps=max(min(len(dataset) // recipe.batch_size // 20, 50), 1),
        save_steps=recipe.checkpoint_every,
        save_total_limit=2,
        label_names=["labels"],
        remove_unused_columns=False,
        ddp_find_unused_parameters=False,
        report_to="none",
        disable_tqdm=True,
    )
    trainer = transformers.Trainer(
        model, arguments, collate, dataset, compute_loss_func=loss
    )
    if is_watched():  # a log file keeps Trainer's line for each loss instead
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.add_callback(_Bar)
    with (
        redirect_stdout(sys.stderr),
        explaining_memory(),
        disable_input_dtype_casting(model) if bf16 else nullcontext(),
    ):
        trainer.train(resume_from_checkpoint=_last_checkpoint(checkpoints))

    history = pd.DataFrame(
        [entry for entry in trainer.state.log_history if "loss" in entry],
        columns=["step", "loss"],
    )
    if trainer.is_world_process_zero():
        with writing_folder(out, kind, manifest) as folder:
            _save(model, base, recipe, folder)
            history.to_csv(folder / "history.csv", index=False)
        shutil.rmtree(checkpoints.parent)
    return history
