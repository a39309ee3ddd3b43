"""The settings of a training run."""

from dataclasses import dataclass

from postabs.errors import InputError, argument

_ABOVE_ZERO = ("epochs", "batch_size", "learning_rate", "layers", "checkpoint_every")


@dataclass(frozen=True)
class Recipe:
    """How to train. `train_reader` and `train_retop` take these as keywords.

    Attributes:
        epochs: Passes over the examples. It may be a fraction.
        batch_size: Examples in a step, on each device.
        learning_rate: The peak rate, reached after 5% of the steps and then lowered
            to 0. By default 1e-3 for an adapter, and 5e-5 for every weight.
        rank: The rank of the LoRA adapter to train, or 0 to train every weight.
        layers: How many of the base's first layers to keep. By default, all.
        dropout: Whether to use the base's dropout. It halves the speed on a CPU, and
            one epoch does not overfit without it.
        seed: For the new weights and the order of the examples.
        checkpoint_every: Steps between the states that a restart resumes from.
    """

    epochs: float = 1
    batch_size: int = 16
    learning_rate: float | None = None
    rank: int = 48
    layers: int | None = None
    dropout: bool = False
    seed: int = 0
    checkpoint_every: int = 500

    def __post_init__(self) -> None:
        for name in _ABOVE_ZERO:
            value = getattr(self, name)
            if value is not None and not 0 < value < float("inf"):
                raise InputError(f"{argument(name)} must be above 0, not {value}")
        if self.rank < 0:
            raise InputError(f"{argument('rank')} must be at least 0, not {self.rank}")

    @property
    def rate(self) -> float:
        """The learning rate, with its default filled in."""
        if self.learning_rate is not None:
            return self.learning_rate
        return 1e-3 if self.rank else 5e-5
