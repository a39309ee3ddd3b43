"""Run the notebooks in order through papermill, and rewrite `figures/`. Nothing changes if one fails."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any

import nbformat
import papermill
import typer

HERE = Path(__file__).resolve().parent
FIGURES = HERE.parent / "figures"
_WIDGET = "application/vnd.jupyter.widget-view+json"


def tidy(notebook: Any) -> Any:
    """Without what differs from run to run: papermill's notes, times, progress bars and widget state."""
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
        cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.tags else {}
    for count, cell in enumerate(
        (cell for cell in notebook.cells if cell.cell_type == "code"), 1
    ):
        cell.execution_count = count
        cell.outputs = [
            output for output in cell.outputs if output.get("name") != "stderr"
        ]
        for output in cell.outputs:
            if "execution_count" in output:
                output.execution_count = count
            output.get("data", {}).pop(_WIDGET, None)
    return notebook


def execute(path: Path, figures: Path) -> Any:
    print(path.name, file=sys.stderr)
    options = {"kernel_name": "python3", "cwd": HERE, "progress_bar": False}
    try:
        return papermill.execute_notebook(
            path, None, {"figures": str(figures)}, **options
        )
    except papermill.PapermillExecutionError as error:
        sys.exit(
            f"{path.name} failed, so no figure was changed. {error.ename}: {error.evalue}\n{error.source}"
        )


def main(
    numbers: Annotated[
        list[int] | None, typer.Argument(help="Run only these notebooks.")
    ] = None,
    save: Annotated[
        bool, typer.Option(help="Also store the new outputs in the notebooks.")
    ] = False,
) -> None:
    paths = [
        path
        for path in sorted(HERE.glob("[0-9]*.ipynb"))
        if not numbers or int(path.name[:2]) in numbers
    ]
    with tempfile.TemporaryDirectory() as scratch:
        executed = {path: execute(path, Path(scratch)) for path in paths}
        FIGURES.mkdir(exist_ok=True)
        for made in Path(scratch).iterdir():
            shutil.copyfile(made, FIGURES / made.name)
    for path, notebook in executed.items() if save else ():
        nbformat.write(tidy(notebook), path)
    print(f"Figures: {FIGURES}")


if __name__ == "__main__":
    typer.run(main)
