"""Run the notebooks in order through papermill, and rewrite `figures/`.

With --study they draw from another study, and write only into its folder. Nothing
changes if one of them fails.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import nbformat
import papermill
import typer
from nbformat import NotebookNode

import postabs

HERE = Path(__file__).resolve().parent
FIGURES = HERE.parent / "figures"
_WIDGET = "application/vnd.jupyter.widget-view+json"
_ANALYSES = range(2, 12)  # the notebooks that take a folder of runs
_UNANSWERABLE = 10  # the one that needs SQuAD 2.0


def tidy(notebook: NotebookNode) -> None:
    """Drop what differs from run to run: papermill's notes, times and widget state."""
    notebook.metadata = {
        "kernelspec": notebook.metadata.kernelspec,
        "language_info": {"name": "python"},
    }
    notebook.cells = [
        cell
        for cell in notebook.cells
        if "injected-parameters" not in cell.metadata.tags
    ]
    for cell in notebook.cells:
        tags = cell.metadata.tags
        cell.metadata = {"tags": tags} if tags else {}

    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for count, cell in enumerate(code, 1):
        cell.execution_count = count
        # A finished progress bar leaves an output with no data.
        cell.outputs = [output for output in cell.outputs if output.get("data") != {}]
        for output in cell.outputs:
            if "execution_count" in output:
                output.execution_count = count
            output.get("data", {}).pop(_WIDGET, None)


def parameters_for(study: Path, method: str | None) -> dict[int, dict[str, str]]:
    """By number, the notebooks that can draw from a study, and what each is given."""
    runs = postabs.load_runs(study)
    chosen = {number: {"runs_folder": str(study.resolve())} for number in _ANALYSES}
    if all(run.questions["answerable"].all() for run in runs.values()):
        del chosen[_UNANSWERABLE]

    method = method or added_method(runs)
    if method:
        postabs.find_set(runs, None, method)
        for number in (2, 7, 8):
            chosen[number]["method"] = method
    if method and method != "retop":
        chosen[6] |= {"first": method, "second": "retop"}
    if method and method not in ("retop", "ensemble-mean"):
        chosen[9]["third"] = method
    return chosen


def added_method(runs: dict[str, postabs.Run]) -> str | None:
    """The first method of a study that the recorded one lacks."""
    standard = postabs.load_runs()["SQuAD"].methods
    names = (name for run in runs.values() for name in run.methods)
    return next((name for name in names if name not in standard), None)


def execute(path: Path, parameters: dict[str, str]) -> NotebookNode:
    """Run one notebook, with these in place of its first cell's values."""
    print(path.name, file=sys.stderr)
    try:
        return papermill.execute_notebook(
            path,
            None,
            parameters,
            kernel_name="python3",
            cwd=HERE,
            progress_bar=False,
        )
    except papermill.PapermillExecutionError as error:
        sys.exit(
            f"{path.name} failed, so no figure was changed. "
            f"{error.ename}: {error.evalue}\n{error.source}"
        )


def main(
    numbers: Annotated[
        list[int] | None, typer.Argument(help="Run only these notebooks.")
    ] = None,
    save: Annotated[
        bool, typer.Option(help="Also store the new outputs in the notebooks.")
    ] = False,
    study: Annotated[
        Path | None,
        typer.Option(
            help="Draw from what `postabs study` wrote here, into its folder "
            "`figures`, with PDF and LaTeX too."
        ),
    ] = None,
    method: Annotated[
        str | None,
        typer.Option(help="The method to feature; by default the first new one."),
    ] = None,
) -> None:
    """Run the notebooks in order, and rewrite their figures."""
    by_number = {int(path.name[:2]): path for path in HERE.glob("[0-9]*.ipynb")}
    if study is None:
        if method:
            raise typer.BadParameter("--method goes with --study")
        figures = FIGURES
        given: dict[int, dict[str, str]] = {number: {} for number in by_number}
    else:
        if save:
            raise typer.BadParameter("the notebooks store only the recorded study")
        figures = study / "figures"
        try:
            given = parameters_for(study, method)
        except postabs.InputError as error:
            raise typer.BadParameter(str(error)) from None
        os.environ["POSTABS_PAPER"] = "1"  # for `plots.save`, in each kernel
    if not set(numbers or ()) <= set(given):
        raise typer.BadParameter(f"choose notebooks from {sorted(given)}")

    executed = {}
    with tempfile.TemporaryDirectory() as scratch:
        for number in sorted(set(numbers or given)):
            path = by_number[number]
            executed[path] = execute(path, given[number] | {"figures": scratch})
        figures.mkdir(exist_ok=True)
        for made in Path(scratch).iterdir():
            if made.is_file():  # not the folder of postabs's receipts
                shutil.copyfile(made, figures / made.name)
    if save:
        for path, notebook in executed.items():
            tidy(notebook)
            nbformat.write(notebook, path)
    print(f"Figures: {figures}")


if __name__ == "__main__":
    typer.run(main)
