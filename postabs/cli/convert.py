"""`postabs convert`: make an old checkpoint usable."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def convert(
    model: Annotated[str, Argument(help="A Hub id or a folder.")],
    out: Annotated[Path, Option(help="A new folder.")],
) -> None:
    """Copy a model that has only .bin weights, or only a SentencePiece tokenizer."""
    from postabs.models.convert import convert as copy_model

    copy_model(model, out)
    print(f"Saved the model: {out}")
