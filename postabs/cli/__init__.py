"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import atexit
import gc
import os
import sys
import warnings
from pathlib import Path
from typing import NoReturn

import typer

from postabs.cli import compare, evaluate, fit, read, run, sheets, study, train
from postabs.errors import CannotCertify, InputError, with_flags

app = typer.Typer(
    help="Selective question answering: abstain, re-attempt, and certify the error rate.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    run.run,
    read.read,
    evaluate.evaluate,
    compare.compare,
    train.train,
    study.study,
    fit.fit,
    sheets.answer,
    sheets.review,
):
    app.command()(command)


def _stop(message: object, status: int) -> NoReturn:
    print("postabs:", with_flags(" ".join(str(message).splitlines())), file=sys.stderr)
    sys.exit(status)


def main() -> None:
    sys.path.append(
        str(Path.cwd())
    )  # for `module:Class`; last, so that it hides nothing installed
    os.environ.setdefault("MPLBACKEND", "agg")
    # Searching torch's and transformers' objects for cycles, as they load and at exit, takes over a second.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    warnings.formatwarning = lambda message, *_, **__: (
        f"postabs: {with_flags(str(message))}\n"
    )  # type: ignore[assignment]
    try:
        app()
    except InputError as error:
        _stop(error, 2)
    except CannotCertify as error:
        _stop(error, 3)
    except OSError as error:
        _stop(
            f"{error.filename or 'cannot write'}: {error.strerror or error}; earlier outputs are unchanged",
            1,
        )
    except MemoryError as error:
        _stop(str(error) or "out of memory", 1)
    except SystemExit as done:
        if done.code == 130:  # typer's status for Ctrl-C
            _stop(
                "interrupted; the same command resumes from the work that was saved",
                130,
            )
        raise
