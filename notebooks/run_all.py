"""Run the notebooks in order through papermill, and rewrite `figures/`.

Nothing changes if one of them fails.
"""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import nbformat
import papermill
import typer
from nbformat import NotebookNode

HERE = Path(__file__).resolve().parent
FIGURES = HERE.parent / "figures"
_WIDGET = "application/vnd.jupyter.widget-view+json"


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


def execute(path: Path, figures: Path) -> NotebookNode:
    """Run one notebook, which saves its figures in that folder."""
    print(path.name, file=sys.stderr)
    try:
        return papermill.execute_notebook(
            path,
            None,
            {"figures": str(figures)},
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
) -> None:
    """Run the notebooks in order, and rewrite their figures."""
    by_number = {int(path.name[:2]): path for path in HERE.glob("[0-9]*.ipynb")}
    if not set(numbers or ()) <= set(by_number):
        raise typer.BadParameter(f"choose notebooks from 1 to {max(by_number)}")
    paths = [by_number[number] for number in sorted(set(numbers or by_number))]

    with tempfile.TemporaryDirectory() as scratch:
        executed = {path: execute(path, Path(scratch)) for path in paths}
        FIGURES.mkdir(exist_ok=True)
        for made in Path(scratch).iterdir():
            if made.is_file():  # not the folder of postabs's receipts
                shutil.copyfile(made, FIGURES / made.name)
    if save:
        for path, notebook in executed.items():
            tidy(notebook)
            nbformat.write(notebook, path)
    print(f"Figures: {FIGURES}")


if __name__ == "__main__":
    typer.run(main)
