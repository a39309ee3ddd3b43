"""What editors, mypy and shift-tab show of the package."""

import inspect
import subprocess
import sys
from pathlib import Path

import pytest

import postabs

ROOT = Path(__file__).parents[1]


def ours(item):
    return str(getattr(item, "__module__", "")).startswith("postabs")


def public_things():
    """Every function and class that a user reaches from `postabs.`, and its members."""
    things = {name: getattr(postabs, name) for name in postabs.__all__}
    for name in postabs.plots.__all__:
        things[f"plots.{name}"] = getattr(postabs.plots, name)
    for name, item in vars(postabs.tables).items():
        if inspect.isfunction(item) and item.__module__ == "postabs.tables":
            things[f"tables.{name}"] = item
    for name, item in list(things.items()):
        if inspect.isclass(item):
            for member, value in inspect.getmembers_static(item):
                value = getattr(value, "fget", getattr(value, "__func__", value))
                if inspect.isfunction(value):
                    things[f"{name}.{member}"] = value
    return {
        name: item
        for name, item in things.items()
        if callable(item) and ours(item) and not name.rpartition(".")[2].startswith("_")
    }


def unexplained(item):
    """The arguments that a docstring does not list."""
    text = inspect.getdoc(item)
    if not text:
        return ["everything"]
    if inspect.isclass(item) and not ours(item.__init__):
        return []
    names = set(inspect.signature(item).parameters) - {"self", "cls", "args", "kwargs"}
    return [name for name in names if f"{name}:" not in text]


def test_shift_tab_explains_every_public_name_and_argument():
    things = public_things()
    assert {"Result.total", "plots.overlap", "tables.sizes"} <= set(things)
    gaps = {name: unexplained(item) for name, item in things.items()}
    assert {name: gap for name, gap in gaps.items() if gap} == {}


def test_a_method_shows_only_what_a_student_needs():
    members = [name for name in dir(postabs.Method) if not name.startswith("_")]
    assert members == ["attempt", "choose", "score"]


def test_importing_loads_nothing_and_the_documented_modules_are_there():
    code = (
        "import sys, postabs\n"
        "assert 'pandas' not in sys.modules\n"
        "assert 'Reader' in dir(postabs)\n"
        "postabs.plots.risk_coverage, postabs.tables.totals\n"
        "postabs.load_runs()['DROP'].result().plot()\n"
        "assert 'torch' not in sys.modules\n"
        "assert 'postabs.deploy' not in sys.modules\n"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)
    with pytest.raises(AttributeError):
        postabs.Raeder  # noqa: B018


def test_mypy_sees_a_misspelt_name(tmp_path):
    code = "import postabs\npostabs.Reader\npostabs.plots\npostabs.Raeder"
    options = ["--follow-imports=skip", f"--cache-dir={tmp_path}", "--config-file="]
    (tmp_path / "use.py").write_text(code)
    files = [tmp_path / "use.py", "postabs/__init__.pyi"]
    command = [sys.executable, "-m", "mypy", *options, *files]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    errors = [line for line in done.stdout.splitlines() if "error:" in line]
    assert len(errors) == 1
    assert 'no attribute "Raeder"' in errors[0]
    assert (ROOT / "postabs" / "py.typed").exists()
