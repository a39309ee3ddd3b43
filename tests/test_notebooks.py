import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import papermill
import pytest

import postabs

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
ALL = sorted(NOTEBOOKS.glob("[0-9]*.ipynb"))
ANALYSES = [path for path in ALL if "runs_folder" in path.read_text("utf-8")]


@pytest.mark.parametrize("path", ALL, ids=lambda path: path.name[:2])
def test_a_notebook_is_stored_whole_and_clean(path):
    text = path.read_text("utf-8")
    code = [cell for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in code] == list(range(1, len(code) + 1))
    assert code[0]["metadata"]["tags"] == ["parameters"] and "image/png" in text
    assert not re.search(
        r'papermill|"widgets"|"/(tmp|home|work)/|\d{4}-\d\d-\d\dT', text
    )


def test_a_changed_number_fails_nbval(tmp_path):
    notebook = nbformat.read(NOTEBOOKS / "07_original_confidence.ipynb", 4)
    output = next(
        o
        for cell in notebook.cells
        for o in cell.get("outputs", [])
        if "abstains" in o.get("text", "")
    )
    output.text = re.sub(
        r"\d+", lambda number: str(int(number[0]) + 1), output.text, count=1
    )
    nbformat.write(notebook, tmp_path / "changed.ipynb")
    shutil.copy(NOTEBOOKS / "conftest.py", tmp_path)
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "Cell outputs differ" in done.stdout and "1 failed" in done.stdout


@pytest.fixture(scope="module")
def fresh_run(tmp_path_factory, sample, strong):
    """Another reader, on questions of which some were moved to a passage that cannot answer them."""
    rows = sample[["id", "question", "context", "answers"]].head(25).to_dict("records")
    rows += [
        row | {"id": f"moved {n}", "context": rows[-1]["context"], "answers": []}
        for n, row in enumerate(rows[:4])
    ]

    def reword(question):
        return [f"So {question}"]

    ensembles = [postabs.EnsembleMean(reword), postabs.EnsembleMax(reword)]
    methods = [
        "retop",
        "hi-retop",
        "merge",
        "calibrator",
        "reranker",
        "cascade,model=mini",
        *ensembles,
    ]
    postabs.run(rows, strong, methods).save(
        folder := tmp_path_factory.mktemp("runs") / "mine"
    )
    return folder


@pytest.mark.parametrize("path", ANALYSES, ids=lambda path: path.name[:2])
def test_an_analysis_and_its_solutions_run_on_a_users_run_from_any_folder(
    path, fresh_run, tmp_path
):
    notebook = nbformat.read(path, 4)
    solutions = re.findall(
        r"```python\n(.*?)```",
        "".join(cell.source for cell in notebook.cells),
        re.DOTALL,
    )
    assert len(solutions) >= 2
    notebook.cells += [
        nbformat.v4.new_code_cell(code) for code in [*solutions, "print(list(runs))"]
    ]
    nbformat.write(notebook, tmp_path / path.name)
    parameters = {"runs_folder": str(fresh_run), "figures": "figures"}
    done = papermill.execute_notebook(
        tmp_path / path.name, None, parameters, cwd=tmp_path, progress_bar=False
    )
    assert done.cells[-1].outputs[0].text == "['mine']\n"
    assert list(tmp_path.glob("figures/*.png"))


def test_a_failing_notebook_stops_the_figures(tmp_path):
    (folder := tmp_path / "notebooks").mkdir()
    shutil.copy(NOTEBOOKS / "run_all.py", folder)
    cells = [
        nbformat.v4.new_code_cell(code)
        for code in ("open(figures + '/a.csv', 'w').close()", "1 / 0")
    ]
    nbformat.write(
        nbformat.v4.new_notebook(
            cells=cells, metadata=nbformat.read(ALL[0], 4).metadata
        ),
        folder / "01.ipynb",
    )
    done = subprocess.run(
        [sys.executable, folder / "run_all.py"], capture_output=True, text=True
    )
    assert (
        done.returncode == 1
        and "01.ipynb failed" in done.stderr
        and "ZeroDivisionError" in done.stderr
    )
    assert not (tmp_path / "figures").exists()
