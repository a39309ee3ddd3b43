"""The command line.

Commands import what they need when they run, so that `--help` is instant.
"""

import gc
import io
import os
import sys
import warnings
from pathlib import Path
from typing import Any, NoReturn

import typer

from postabs.cli import (
    audit,
    compare,
    convert,
    evaluate,
    fit,
    read,
    run,
    sheets,
    study,
    train,
)
from postabs.errors import CannotCertify, InputError, with_flags

_INTERRUPTED = 130  # typer's exit status for Ctrl-C

app = typer.Typer(
    help="Selective question answering: abstain, re-attempt, and certify the error "
    "rate.",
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
    convert.convert,
    study.study,
    fit.fit,
    sheets.answer,
    sheets.review,
    audit.audit,
):
    app.command()(command)


def main() -> None:
    """Run a command, and turn each failure that is no bug into one line."""
    _prepare_process()
    try:
        app()
    except InputError as error:
        _stop(error, 2)
    except CannotCertify as error:
        _stop(error, 3)
    except OSError as error:
        subject = error.filename or "cannot write"
        cause = error.strerror or error
        _stop(f"{subject}: {cause}; earlier outputs are unchanged", 1)
    except MemoryError as error:
        _stop(str(error) or "out of memory", 1)
    except SystemExit as done:
        if done.code == _INTERRUPTED:
            advice = "the same command resumes from the work that was saved"
            _stop(f"interrupted; {advice}", _INTERRUPTED)
        raise


def _prepare_process() -> None:
    # Windows gives redirected output a code page that cannot hold most of Unicode.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # For `module:Class`. It goes last, so that it hides nothing that is installed.
    sys.path.append(str(Path.cwd()))
    os.environ.setdefault("MPLBACKEND", "agg")
    # Searching torch's and transformers' objects for cycles as they load is slow.
    gc.set_threshold(50_000)
    warnings.formatwarning = _format_warning


def _format_warning(message: Warning | str, *_: Any, **__: Any) -> str:
    return f"postabs: {with_flags(str(message))}\n"


def _stop(message: object, status: int) -> NoReturn:
    line = " ".join(str(message).splitlines())
    print("postabs:", with_flags(line), file=sys.stderr)
    sys.exit(status)
