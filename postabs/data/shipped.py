"""What comes inside the package, and the public models that are its defaults."""

from pathlib import Path
from typing import Any

from postabs.io.storage import read_manifest, weights_checksum

_PACKAGE = Path(__file__).resolve().parent.parent
_WEIGHTS = _PACKAGE / "weights"
# The wheel carries the record inside the package; a checkout has it at the top.
RECORDED = (
    _PACKAGE / "recorded"
    if (_PACKAGE / "recorded").is_dir()
    else _PACKAGE.parent / "data" / "recorded"
)
SHIPPED = ("mini", "mini-retop", "mini-reranker", "mini-calibrator")

MINI_BASE = (
    "cross-encoder/ms-marco-MiniLM-L6-v2@233902d25c440f23af6f7d6e94d2946bac0bee0a"
)
MINI_LAYERS = 4
STRONG_READER = "deepset/tinyroberta-squad2"
PARAPHRASER = "google/flan-t5-base"
SIMILARITY_MODEL = (
    "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
)


def model_folder(name: str) -> Path | None:
    """The folder of a shipped or local model, or None for a Hub id. `./mini` means a local folder."""
    if name in SHIPPED:
        return _WEIGHTS / name
    return Path(name) if Path(name).is_dir() else None


def fitted_folder(name: str | Path) -> Path:
    """The folder of a model that postabs made, which is never on the Hub."""
    return model_folder(str(name)) or Path(name)


def fitted_provenance(name: str | Path, kind: str) -> dict[str, Any]:
    """A fitted scorer's revision, and the reader that it was fitted for."""
    manifest = read_manifest(folder := fitted_folder(name), kind)
    pinned = {} if name in SHIPPED else {"pinned": {"model": str(folder.resolve())}}
    return (
        pinned
        | {"revision": weights_checksum(folder)}
        | {key: manifest[key] for key in ("reader", "reader_revision")}
    )
