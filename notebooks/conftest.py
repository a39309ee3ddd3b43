"""What nbval leaves unchecked: figures, warnings, progress bars and solutions.

It all happens in the one kernel that nbval starts for a notebook.
"""

import re
from collections import defaultdict

import nbformat
import pytest
from nbval.plugin import IPyNbCell, IPyNbFile

DRAWS = re.compile(r"\bplots\.(?!save\()\w+\(|\.plot\(|\bExplorer\(")
SOLUTION = re.compile(r"```python\n(.*?)```", re.DOTALL)
OWN_PLOT = "import matplotlib.pyplot as plt\nplt.plot([0, 1]);"


def images(outputs):
    return sum("image/png" in output.get("data", {}) for output in outputs)


def further_cells(notebook):
    """By name: each plotting cell again, the solutions, and a student's own plot."""
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for number, cell in enumerate(code):
        if DRAWS.search(cell.source):
            yield f"Cell {number} again", cell

    # These have no stored output, so nbval only checks that they run.
    text = "".join(cell.source for cell in notebook.cells)
    for number, source in enumerate(SOLUTION.findall(text), 1):
        yield f"Solution {number}", nbformat.v4.new_code_cell(source)
    yield "Own plot", nbformat.v4.new_code_cell(OWN_PLOT)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    if isinstance(collector, IPyNbFile) and report.passed:
        for name, cell in further_cells(collector.nb):
            item = IPyNbCell.from_parent(
                collector,
                name=name,
                cell_num=len(report.result),
                cell=cell,
                options=defaultdict(bool, check=True),
            )
            report.result.append(item)
    return report


def watch_bars(notebook_file, monkeypatch):
    """Keep each progress bar's latest text, since nbval drops updates to an output."""
    bars = {}
    next_message = notebook_file.get_kernel_message

    def recording(**options):
        message = next_message(**options)
        if message["msg_type"] == "update_display_data":
            content = message["content"]
            bars[content["transient"]["display_id"]] = content["data"]
        return message

    monkeypatch.setattr(notebook_file, "get_kernel_message", recording)
    return bars


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    if not isinstance(item, IPyNbCell):
        return (yield)
    with pytest.MonkeyPatch.context() as monkeypatch:
        bars = watch_bars(item.parent, monkeypatch)
        outcome = yield

    outputs = item.test_outputs
    for output in outputs:
        if output.get("name") == "stderr":
            item.raise_cell_error("A student would see a warning", output.text)
    for bar in bars.values():
        if bar:
            item.raise_cell_error("A progress bar is stuck", str(bar))

    least = 1 if DRAWS.search(item.cell.source) else 0
    expected = max(images(item.cell.outputs), least)
    if images(outputs) != expected:
        item.raise_cell_error(f"{images(outputs)} figures, not {expected}")
    return outcome
