"""Which models a method scores with, so that a run or a certificate can name them."""

from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from postabs.data.shipped import SHIPPED, fitted_folder
from postabs.io.model_setup import setup_checksum
from postabs.io.storage import read_manifest, weights_checksum
from postabs.models.any_reader import as_reader
from postabs.models.reader_kinds import (
    is_saved,
    is_server,
    is_users_class,
    kind_of,
    source_checksum,
)


@dataclass(frozen=True)
class Provenance:
    """The model behind a method's scores. A method with no model has all None.

    Attributes:
        revision: The model's commit on the Hub, or the checksum of its weights.
        pinned: A value for the method's `model` that finds this very model again from
            any working folder, if the present one might not.
        reader: The name of the reader that the model was fitted for.
        reader_revision: That reader's revision.
        uses: By name, the revisions of other methods whose scores it takes.
        setup: A checksum of a local model's config and tokenizer.
    """

    revision: str | None = None
    pinned: str | None = None
    reader: str | None = None
    reader_revision: str | None = None
    uses: dict[str, str | None] | None = None
    setup: str | None = None


@runtime_checkable
class HasModel(Protocol):
    """A method whose scores depend on a `model`."""

    model: Any

    def provenance(self) -> Provenance:
        """Which version of the model that is."""
        ...


def provenance_of(method: object) -> Provenance:
    """A method's provenance, which is empty if it names no model."""
    return method.provenance() if isinstance(method, HasModel) else Provenance()


def pin(method: object) -> None:
    """Make a method name its model so that no other version can take its place."""
    if isinstance(method, HasModel):
        method.model = method.provenance().pinned or method.model


def named_provenance(name: str) -> Provenance:
    """That of a pretrained model, a server, a log, or a user's class."""
    if is_users_class(name):
        return Provenance(source_checksum(kind_of(name)))
    if is_server(name) or is_saved(name):
        return Provenance(as_reader(name).revision)

    from postabs.models.checkpoints import Checkpoint

    checkpoint = Checkpoint(name)
    return Provenance(checkpoint.revision, checkpoint.pinned, setup=checkpoint.setup)


def fitted_provenance(name: str, kind: str) -> Provenance:
    """That of a model which postabs trained for one reader."""
    folder = fitted_folder(name)
    manifest = read_manifest(folder, kind)
    return Provenance(
        revision=weights_checksum(folder),
        pinned=None if name in SHIPPED else str(folder.resolve()),
        reader=manifest["reader"],
        reader_revision=manifest["reader_revision"],
        setup=None if name in SHIPPED else setup_checksum(folder),
    )
