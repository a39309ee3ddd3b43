"""A reader with an adapter that was trained on the user's labels."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import pandas as pd

from postabs.data.training_set import training_facts
from postabs.io.moved import find_model
from postabs.io.storage import MANIFEST, fingerprint
from postabs.models.reader import Reader
from postabs.models.reader_kinds import ADAPTED
from postabs.models.training.recipe import Recipe
from postabs.models.training.train_reader import reader_examples, span_loss
from postabs.models.training.trainer import Example, fine_tune

_MOST_EPOCHS = 3
_RATE_TIMES_WIDTH = 0.768  # 2e-3 for `mini`; a wider model needs smaller steps
# In billions of multiply-adds of reading. It takes about five minutes on two cores.
_WORK_ALLOWED = 6000


class AdaptedReader(Reader):
    """Its adapter belongs to a system, and is saved inside it.

    Args:
        folder: The adapter's.
        options: As for `Reader`.
    """

    def __init__(self, folder: Path, **options: Any) -> None:
        super().__init__(folder, **options)
        self.folder = folder
        base = self.encoder.checkpoint.manifest["base"]
        self.name = f"{base.partition('@')[0]} (adapted)"
        self._scratch: TemporaryDirectory | None = None

    @property
    def settings(self) -> dict[str, Any]:
        """As for `Reader`, but with no path, since the folder moves with its system."""
        return super().settings | {"name": ADAPTED}

    @classmethod
    def train(
        cls, base: Reader, questions: pd.DataFrame, seed: int, cache: Path | None
    ) -> Self:
        """Adapt a reader to labelled questions. It resumes through `cache`."""
        examples = _few_examples(questions, base, seed)
        work = base.encoder.work(window for window, _ in examples)
        epochs = float(np.clip(_WORK_ALLOWED / work, 1, _MOST_EPOCHS).round(1))
        recipe = Recipe(
            epochs,
            batch_size=8,
            learning_rate=_RATE_TIMES_WIDTH / base.encoder.model.config.hidden_size,
            rank=16,
            seed=seed,
            checkpoint_every=50,
        )
        checkpoint = base.encoder.checkpoint
        lacks_answers = any(len(answers) == 0 for answers in questions["answers"])
        facts = {
            **training_facts(questions),
            "no_answer": lacks_answers or checkpoint.knows_unanswerable,
        }

        scratch = TemporaryDirectory()
        name = fingerprint(facts, base.settings, base.revision, base.setup, seed)
        trained = Path(cache or scratch.name, name)
        if not (trained / MANIFEST).exists():
            fine_tune(checkpoint, examples, span_loss, recipe, trained, "reader", facts)
        # The cache may be deleted while the reader is still in use.
        folder = shutil.copytree(trained, Path(scratch.name, "reader"))
        reader = cls(folder, **_options(base))
        reader._scratch = scratch  # the folder lasts as long as the reader
        return reader

    def base(self) -> Reader:
        """The reader as it was before it was adapted."""
        manifest = self.encoder.checkpoint.manifest
        name = find_model(manifest["base"], self.folder, [manifest["base_revision"]])
        return Reader(name, **_options(self))


def _options(reader: Reader) -> dict[str, Any]:
    settings = reader.settings | {"device": reader.device}
    del settings["name"]
    return settings


def _few_examples(questions: pd.DataFrame, reader: Reader, seed: int) -> list[Example]:
    """Every window with an answer, and at most one other for each question."""
    with_answer = []
    without = []
    for window, place in reader_examples(questions, reader.encoder.windower):
        if place == (0, 0):
            without.append((window, place))
        else:
            with_answer.append((window, place))
    drawn = np.random.default_rng(seed).permutation(len(without))[: len(questions)]
    return with_answer + [without[number] for number in drawn]
