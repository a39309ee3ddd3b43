"""What made a run: its data, its reader and its methods."""

from dataclasses import asdict, dataclass, field
from typing import Any

from postabs.methods.provenance import Provenance


@dataclass(frozen=True)
class DataFacts:
    """The questions of a run.

    Attributes:
        name: The set's or the file's.
        sample: Whether they are only a part of it.
        checksum: Of their ids, text and labels.
        normaliser: The one that graded them.
    """

    name: str
    sample: bool
    checksum: str
    normaliser: str


@dataclass(frozen=True)
class ReaderFacts:
    """The reader of a run.

    Attributes:
        settings: All that its scores depend on, with its `name`.
        revision: The model's version; None for a user's own reader.
        seconds: The time that reading took.
    """

    settings: dict[str, Any]
    revision: str | None
    seconds: float

    @property
    def title(self) -> str:
        """What a report calls it: its name, or that of a log's first model."""
        first_model = next(iter(self.settings.get("models", ())), "")
        return first_model if first_model and self.name == "saved" else self.name

    @property
    def name(self) -> str:
        """The reader's name, without a revision."""
        return self.settings["name"].partition("@")[0]

    def to_json(self) -> dict[str, Any]:
        """As the manifest holds it."""
        return self.settings | {"revision": self.revision, "seconds": self.seconds}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "ReaderFacts":
        """The reverse of `to_json`."""
        settings = dict(stored)
        revision = settings.pop("revision")
        seconds = settings.pop("seconds")
        return cls(settings, revision, seconds)


@dataclass(frozen=True)
class MethodFacts:
    """One method of a run.

    Attributes:
        method: Its built-in name, or `module:Class`.
        settings: Its arguments.
        evidence: The name of its table in `Run.evidence`.
        questions: How many it scored. A slow method may have had only a sample.
        seconds: The time that scoring took.
        provenance: The model that it scored with.
    """

    method: str
    settings: dict[str, Any]
    evidence: str
    questions: int
    seconds: float
    provenance: Provenance

    def to_json(self) -> dict[str, Any]:
        """As the manifest holds it: flat, and without what is unknown."""
        stored = asdict(self)
        for name, value in stored.pop("provenance").items():
            if value is not None:
                stored[name] = value
        if "pinned" in stored:
            stored["pinned"] = {"model": stored["pinned"]}
        return stored

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "MethodFacts":
        """The reverse of `to_json`."""
        provenance = Provenance(
            revision=stored.get("revision"),
            pinned=stored.get("pinned", {}).get("model"),
            reader=stored.get("reader"),
            reader_revision=stored.get("reader_revision"),
            uses=stored.get("uses"),
            setup=stored.get("setup"),
        )
        return cls(
            method=stored["method"],
            settings=stored["settings"],
            evidence=stored["evidence"],
            questions=stored["questions"],
            seconds=stored["seconds"],
            provenance=provenance,
        )


@dataclass
class About:
    """What made a run.

    Attributes:
        data: The questions.
        match: The name of the rule that graded the answers.
        seed: For the samples that slow methods scored.
        reader: The reader.
        methods: Each method, by its label.
        order: The run's place among those of a study.
        gaps: For each stage whose model lacks rows in a log, how many it lacks.
    """

    data: DataFacts
    match: str
    seed: int
    reader: ReaderFacts
    methods: dict[str, MethodFacts] = field(default_factory=dict)
    order: int = 0
    gaps: dict[str, int] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        """As the manifest holds it."""
        return {
            "data": asdict(self.data),
            "match": self.match,
            "seed": self.seed,
            "reader": self.reader.to_json(),
            "methods": {name: facts.to_json() for name, facts in self.methods.items()},
            "order": self.order,
            "gaps": self.gaps,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "About":
        """The reverse of `to_json`."""
        methods = {}
        for label, facts in stored["methods"].items():
            methods[label] = MethodFacts.from_json(facts)
        return cls(
            data=DataFacts(**stored["data"]),
            match=stored["match"],
            seed=stored["seed"],
            reader=ReaderFacts.from_json(stored["reader"]),
            methods=methods,
            order=stored.get("order", 0),
            gaps=dict(stored.get("gaps", {})),
        )
