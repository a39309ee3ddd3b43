"""nbval runs each notebook as stored (notebooks/conftest.py). Here they meet change."""

import ast
import io
import re
import runpy
import shutil
import subprocess
import sys
import warnings
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from unittest.mock import MagicMock

import matplotlib.pyplot as plt
import nbformat
import pandas as pd
import pytest

import postabs
from postabs.evaluation.intervals import bootstrap
from postabs.models.auxiliary import Auxiliary

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
PATHS = {path.name[:2]: path for path in sorted(NOTEBOOKS.glob("[0-9]*.ipynb"))}
CELLS = {number: nbformat.read(path, 4).cells for number, path in PATHS.items()}
CHECKS = runpy.run_path(NOTEBOOKS / "conftest.py")
FEW_RESAMPLES = 3


def code_cells(number):
    return [cell for cell in CELLS[number] if cell.cell_type == "code"]


def solutions(number):
    return CHECKS["SOLUTION"].findall("".join(cell.source for cell in CELLS[number]))


def all_code(number):
    return [cell.source for cell in code_cells(number)] + solutions(number)


def takes(number, parameter):
    return f"{parameter} = " in code_cells(number)[0].source


ANALYSES = [number for number in PATHS if takes(number, "runs_folder")]


@pytest.mark.parametrize("number", PATHS)
def test_a_notebook_is_stored_whole_and_clean(number):
    cells = code_cells(number)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert cells[0].metadata.tags == ["parameters"]
    assert len(solutions(number)) >= 2
    for cell in cells:
        draws = bool(CHECKS["DRAWS"].search(cell.source))
        assert (CHECKS["images"](cell.outputs) > 0) == draws, cell.source
    traces = r'papermill|"widgets"|"stderr"|"/(tmp|home|work)/|\d{4}-\d\d-\d\dT'
    assert not re.search(traces, PATHS[number].read_text("utf-8"))


def names_from_postabs(source):
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {f"{node.module}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.Attribute) and ast.unparse(node.value) == "postabs":
            names.add(ast.unparse(node))
    prefix = "postabs."
    return {name.removeprefix(prefix) for name in names if name.startswith(prefix)}


@pytest.mark.parametrize("number", PATHS)
def test_a_notebook_uses_public_names_and_short_lines(number):
    source = "\n".join(all_code(number))
    assert names_from_postabs(source) <= set(postabs.__all__)
    assert not re.search(r"\._[a-z]", source)
    assert max(map(len, source.splitlines())) <= 88


def test_the_papers_notebooks_do_not_deploy():
    deploying = set()
    for number in PATHS:
        for name in names_from_postabs("\n".join(all_code(number))):
            home = getattr(getattr(postabs, name), "__module__", "")
            if home.startswith(("postabs.deploy", "postabs.display.review")):
                deploying.add(number)
    assert deploying == {"13", "14"}


def play(number, with_solutions=True, **parameters):
    """Run a notebook in this process, and return all the text that it shows."""
    sources = all_code(number)
    if not with_solutions:
        sources = sources[: len(code_cells(number))]
    names = {"__name__": "__main__"}
    exec(sources[0], names)
    names.update(parameters, resamples=FEW_RESAMPLES)

    with redirect_stdout(io.StringIO()) as shown, warnings.catch_warnings():
        warnings.simplefilter("error")
        for source in sources[1:]:
            tree = ast.parse(source)
            last = tree.body.pop() if isinstance(tree.body[-1], ast.Expr) else None
            exec(compile(tree, number, "exec"), names)
            value = eval(ast.unparse(last), names) if last else None
            if isinstance(value, pd.DataFrame | pd.Series):
                print(value.to_string())
            elif value is not None:
                print(value)
            plt.close("all")
    return shown.getvalue()


def assert_sound(text):
    assert not re.search(r"\bnan\b|<NA>|leads by -", text, re.IGNORECASE), text


@pytest.fixture
def quick(monkeypatch):
    """Few resamples, and no explorer, which has its own tests."""

    def short_bootstrap(statistic, groups, resamples=None, seed=0):
        return bootstrap(statistic, groups, FEW_RESAMPLES, seed)

    monkeypatch.setattr("postabs.experiment.result.bootstrap", short_bootstrap)
    monkeypatch.setattr(postabs, "Explorer", lambda runs: None)


@pytest.fixture
def play_on(quick, monkeypatch, record, reader):
    """Plays a notebook with one recorded set, so tables across sets cost little."""
    results = {}
    make_result = postabs.Run.result

    def remembered_result(run, *methods):
        key = (id(run), repr(methods))
        if key not in results:
            results[key] = make_result(run, *methods)
        return results[key]

    monkeypatch.setattr(postabs.Run, "result", remembered_result)
    monkeypatch.setattr(postabs, "Reader", lambda name: reader)
    monkeypatch.setattr("postabs.models.auxiliary.Auxiliary", cache(Auxiliary))

    def call(number, name, **parameters):
        monkeypatch.setattr(postabs, "load_runs", lambda folder: {name: record[name]})
        return play(number, data_set=name.lower(), **parameters)

    return call


@pytest.mark.parametrize("number", ANALYSES)
def test_an_analysis_holds_on_every_recorded_set_and_threshold(
    number, play_on, record, monkeypatch
):
    thresholds = (0, 0.7, 1) if takes(number, "threshold") else (None,)
    # Drawing and solutions take most of the time, so only one set gets them.
    whole = "SQuAD2" if number == "10" else "DROP"
    for threshold in thresholds:
        assert_sound(play_on(number, whole, threshold=threshold))

    monkeypatch.setattr(postabs, "plots", MagicMock())
    for name in sorted(set(record) - {whole}):
        if (name == "SQuAD2") != (number == "10"):
            lack = "has no unanswerable" if number == "10" else "was not run with"
            with pytest.raises(postabs.InputError, match=f"{name} {lack}"):
                play_on(number, name)
            continue
        for threshold in thresholds:
            text = play_on(number, name, threshold=threshold, with_solutions=False)
            assert_sound(text)


@pytest.mark.parametrize("number", ["02", "07", "08"])
def test_another_method_works_where_retop_was_not_run(number, play_on):
    assert_sound(play_on(number, "SQuAD2", method="reranker", with_solutions=False))


@pytest.mark.parametrize("threshold", [0, 0.7, 1])
def test_the_first_notebook_holds_at_any_threshold(threshold, sample):
    rows = sample[["question", "context", "answers"]].head(6).to_dict("records")
    text = play("01", data=rows, threshold=threshold)
    assert_sound(text)
    assert ("above 1: nothing is answered" in text) == (threshold == 1)


@pytest.mark.parametrize(
    ("number", "name", "parameters", "conclusion"),
    [
        ("03", "RACE", {"threshold": 0.7}, "the question stays abstained"),
        ("03", "RACE", {"threshold": 0.5}, "the question gets this answer"),
        ("03", "RACE", {"threshold": 0}, "REToP is never asked"),
        ("08", "SQuAD", {"threshold": 0.7}, "there is nothing to test"),
        ("08", "BioASQ", {"threshold": 0.4}, "That could be luck"),
        ("09", "DROP", {"threshold": 0.7}, "no rescued question in common"),
        ("09", "DROP", {"threshold": 1}, "It takes two methods that rescue something"),
    ],
)
def test_a_conclusion_follows_the_data(number, name, parameters, conclusion, play_on):
    assert conclusion in play_on(number, name, **parameters)


@pytest.mark.parametrize(
    ("name", "verdict"), [("SQuAD", "retop leads"), ("BioASQ", "within the noise")]
)
def test_the_winner_is_named_in_either_order(name, verdict, record, monkeypatch):
    monkeypatch.setattr(postabs, "load_runs", lambda folder: {name: record[name]})
    text = play("06", with_solutions=False, first="ensemble-mean", second="retop")
    assert f"On {name}: {verdict}." in text


@pytest.mark.parametrize("number", [n for n in PATHS if takes(n, "threshold")])
def test_a_threshold_in_percent_is_refused(number):
    with pytest.raises(AssertionError, match="from 0 to 1"):
        play(number, threshold=70)


def test_a_set_is_found_in_any_case_or_the_choices_are_named(record):
    assert postabs.find_set(record) == "SQuAD"
    assert postabs.find_set(record, "squad", "retop") == "SQuAD"
    assert postabs.find_set(record, unanswerable=True) == "SQuAD2"
    refusals = {
        ("sqad",): "no data set 'sqad': choose from SQuAD, HotpotQA",
        ("squad2", "retop"): "SQuAD2 was not run with retop .* choose from SQuAD, ",
        (None, "retpo"): r"retpo \(it has retop, .* no other set here will do",
        (None, "retop", "retop"): "name each method once",
    }
    for arguments, message in refusals.items():
        with pytest.raises(postabs.InputError, match=message):
            postabs.find_set(record, *arguments)
    with pytest.raises(postabs.InputError, match="unanswerable .* from SQuAD2$"):
        postabs.find_set(record, "drop", unanswerable=True)


def test_a_rounded_table_has_a_dash_for_no_number():
    table = pd.DataFrame({"count": [3, 0], "risk": [-0.01, None]})
    assert postabs.rounded(table).to_numpy().tolist() == [["3", "0.0"], ["0", "–"]]


@pytest.fixture(scope="module")
def own_run(tmp_path_factory, sample, strong):
    """Another reader, on three passages, and some questions that they cannot answer."""
    rows = sample[["id", "question", "context", "answers"]].head(15).to_dict("records")
    for number, row in enumerate(rows[:3]):
        moved = {"id": f"moved {number}", "context": rows[14]["context"], "answers": []}
        rows.append(row | moved)

    def reword(question):
        return [f"So {question}"]

    methods = ["retop", "calibrator", "reranker", "fuse", "cascade,model=mini"]
    methods.append(postabs.EnsembleMean(reword))
    folder = tmp_path_factory.mktemp("runs") / "mine"
    postabs.run(rows, strong, methods).save(folder)
    return folder


@pytest.mark.parametrize("number", ANALYSES)
def test_an_analysis_runs_on_a_users_run_from_any_folder(
    number, own_run, quick, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    text = play(number, runs_folder=str(own_run), figures="figures")
    assert "SQuAD" not in text
    assert " to draw" in text or list(tmp_path.glob("figures/*.png"))


def write_notebook(path, cells):
    metadata = nbformat.read(PATHS["01"], 4).metadata
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), path)


def test_nbval_sees_what_a_student_would(tmp_path):
    slow_bar = (
        "import time\n"
        "from postabs.io.progress import progress\n"
        "bar = progress((), 2, 'Waiting')\n"
        "time.sleep(1.1)\n"
        "bar.update();\n"
    )
    faults = {
        "print(41)": "Cell outputs differ",
        "import warnings; warnings.warn('careful')": "A student would see a warning",
        "# plots.outcomes(table)": "0 figures, not 1",
        slow_bar: "A progress bar is stuck",
    }
    sound = slow_bar + "bar.close()"
    cells = [nbformat.v4.new_code_cell(code) for code in [*faults, sound]]
    cells[0].execution_count = 1
    cells[0].outputs = [nbformat.v4.new_output("stream", name="stdout", text="42\n")]
    cells.append(nbformat.v4.new_markdown_cell("```python\n1 / 0\n```"))
    write_notebook(tmp_path / "faulty.ipynb", cells)
    shutil.copy(NOTEBOOKS / "conftest.py", tmp_path)

    command = [sys.executable, "-m", "pytest", "-v", "--nbval", "--nbval-current-env"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    for message in [*faults.values(), "ZeroDivisionError"]:
        assert message in done.stdout
    assert re.findall(r"::([^:]*) PASSED", done.stdout) == ["Cell 4", "Own plot"]


def test_a_failing_notebook_stops_the_figures(tmp_path):
    folder = tmp_path / "notebooks"
    folder.mkdir()
    shutil.copy(NOTEBOOKS / "run_all.py", folder)
    sources = ["open(figures + '/a.csv', 'w').close()", "1 / 0"]
    write_notebook(folder / "01.ipynb", list(map(nbformat.v4.new_code_cell, sources)))

    command = [sys.executable, folder / "run_all.py"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert "01.ipynb failed" in done.stderr
    assert "ZeroDivisionError" in done.stderr
    assert not (tmp_path / "figures").exists()
