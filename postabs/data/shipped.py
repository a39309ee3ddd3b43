"""What comes inside the package, and the public models that are its defaults."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
_WEIGHTS = _PACKAGE / "weights"
SHIPPED = (
    "mini",
    "mini-retop",
    "mini-retop-once",
    "mini-reranker",
    "mini-calibrator",
    "mini-fuse",
)

# The wheel carries the record inside the package; a checkout has it at the top.
RECORDED = _PACKAGE / "recorded"
if not RECORDED.is_dir():
    RECORDED = _PACKAGE.parent / "data" / "recorded"

MINI_BASE = (
    "cross-encoder/ms-marco-MiniLM-L6-v2@233902d25c440f23af6f7d6e94d2946bac0bee0a"
)
MINI_LAYERS = 4
STRONG_READER = "deepset/tinyroberta-squad2"
PARAPHRASER = "HuggingFaceTB/SmolLM2-360M-Instruct"
SIMILARITY_MODEL = (
    "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
)


def model_folder(name: str) -> Path | None:
    """Find a model on this machine, for example to read its `history.csv`.

    Args:
        name: A shipped model, such as "mini", or a path. "./mini" is a path.

    Returns:
        Its folder; or None if there is none, as for an id on the Hub.
    """
    if name in SHIPPED:
        return _WEIGHTS / name
    return Path(name) if Path(name).is_dir() else None


def fitted_folder(name: str | Path) -> Path:
    """The folder of a model that postabs made, which is never on the Hub."""
    return model_folder(str(name)) or Path(name)
