"""All that a system's thresholds depend on, fixed when they were certified."""

from dataclasses import asdict, dataclass
from typing import Any

from postabs.deploy.audit.baseline import Baseline
from postabs.deploy.planning.plan import Plan


@dataclass(frozen=True)
class Settings:
    """What a system is made of.

    Attributes:
        reader: The arguments that make the reader again.
        revision: The reader's commit on the Hub, or the checksum of its weights.
        methods: By stage, in order, the arguments that make its method again.
        maxprob: Whether the reader's own answer is the first stage.
    """

    reader: dict[str, Any]
    revision: str | None
    methods: dict[str, dict[str, Any]]
    maxprob: bool

    def differences(self, other: "Settings") -> list[str]:
        """The names of the attributes that differ. The order of the stages counts."""
        theirs = asdict(other)
        names = [name for name, own in asdict(self).items() if own != theirs[name]]
        if list(self.methods) != list(other.methods):
            names.append("methods")
        return names


@dataclass(frozen=True)
class Frozen:
    """A system's settings, and what `fit` settled from the labels.

    Attributes:
        settings: As they were when the thresholds were certified.
        no_answer: Whether "no answer" is among the reader's candidates.
        normaliser: The name of the rule by which two answers are the same.
        passages: Whether "all", "some" or "none" of the labels had a passage.
        abstain: The answers in a log that mean "I don't know".
        no_answer_text: The answer in a log that means "the passage has none".
        plan: Where each question stops. Without one, the stages share the threshold.
        baseline: What the labels were like. Format 1 did not record it.
    """

    settings: Settings
    no_answer: bool
    normaliser: str
    passages: str = "all"
    abstain: tuple[str, ...] = ()
    no_answer_text: str | None = None
    plan: Plan | None = None
    baseline: Baseline | None = None
