"""What the rewriters that run on this machine share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch

from postabs.models.checkpoints import Checkpoint
from postabs.models.generative.local import writing_model


@dataclass
class LocalRewriter:
    """A checkpoint that writes text. Its weights load on first use."""

    checkpoint: Checkpoint
    precision: str
    device: torch.device

    @cached_property
    def _model(self) -> Any:
        return writing_model(self.checkpoint, self.precision, self.device)
