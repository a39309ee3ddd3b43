import matplotlib.pyplot as plt
import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest

import postabs
from postabs import plots, tables
from postabs.display.explorer import marked_passage


def test_curves_show_the_results_values(scored):
    result, ax = scored.result("retop"), plt.subplots()[1]
    assert result.plot(ax=ax) is ax
    np.testing.assert_array_equal(
        ax.lines[1].get_xydata(), result.curve("retop", "reader")[["coverage", "risk"]]
    )
    assert (
        ax.lines[1].get_color()
        == plots.colour("retop,alpha=0.5")
        != plots.colour("reranker")
    )
    assert "%" in ax.get_xlabel() and "%" in ax.get_ylabel()
    gains = plots.improvement({"retop": result.improvement()}).lines[1].get_ydata()
    assert sum(gains) == pytest.approx(result.total())


def test_bars_and_regions_show_the_counts(record):
    result = record["SQuAD"].result("retop", "merge")
    changed, original = (
        result.changed_predictions("retop"),
        result.original_confidence("retop"),
    )
    assert [bar.get_height() for bar in plots.changed_predictions(changed).patches] == [
        *changed["right"],
        *changed["wrong"],
    ]
    assert [
        bar.get_height() for bar in plots.original_confidence(original).containers[1]
    ] == original["answered"].tolist()
    regions = result.overlap("retop", "merge")
    both, first, second, _ = map(str, regions["questions"])
    assert [text.get_text() for text in plots.overlap(regions).texts] == [
        first,
        second,
        both,
        "retop",
        "merge",
    ]


def test_the_first_two_figures_agree_with_the_table(scored):
    result = scored.result("retop")
    row, counts = (
        result.improvement("retop", [0.5]).iloc[0],
        result.outcomes("retop", 0.5),
    )
    right, wrong, abstained = counts.iloc[-1]
    assert 100 * wrong / (right + wrong) == pytest.approx(row["risk"])
    assert 100 * (1 - abstained / 40) == pytest.approx(row["coverage"])
    assert [bar.get_width() for bar in plots.outcomes(counts).containers[1]] == counts[
        "wrong"
    ].tolist()
    gap = (
        plots.equal_coverage(result.curve(), row, "retop")
        .collections[0]
        .get_segments()[0]
    )
    assert gap[1, 1] - gap[0, 1] == pytest.approx(row["improvement"])


def test_labels_stay_text(scored):
    ax = plots.risk_coverage(
        {name: scored.result().curve() for name in (r"$\nope$", "_mine")}
    )
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [
        r"\$\nope\$",
        " _mine",
    ]
    plots.sizes(tables.sizes({r"$\nope$": scored})).figure.canvas.draw()


def test_saving_twice_gives_the_same_bytes(scored, tmp_path):
    for name in "ab":
        plots.save(scored.result().plot(), name, tmp_path)
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()


def test_the_explorer_follows_its_controls(scored, record):
    explorer = postabs.Explorer({"mine": scored, "SQuAD2": record["SQuAD2"]})
    before = bytes(explorer.picture.value)
    explorer.threshold.value, explorer.alpha.value = 0.4, 0.3
    rescued = scored.result(postabs.REToP(0.3)).rescued(threshold=0.4)
    assert f"<b>{len(rescued)}</b> more" in explorer.counts.value
    assert bytes(explorer.picture.value) != before
    explorer.number.value = 2
    assert (
        scored.questions.set_index("id")["question"][rescued.index[1]][:12]
        in explorer.passage.value
    )
    explorer.data.value = "SQuAD2"
    assert (
        "11873" in explorer.counts.value
        and explorer.passage.value == ""
        and explorer.alpha.disabled
    )


def test_a_marked_passage_stays_text():
    page = marked_passage(
        "<b>Ann</b>", pd.DataFrame({"start": [3], "end": [6], "probability": [0.5]})
    )
    assert page.startswith("&lt;b&gt;<mark") and page.endswith(">Ann</mark>&lt;/b&gt;")


def test_every_plotting_cell_draws_in_a_kernel_and_on_a_second_run(
    tmp_path, monkeypatch
):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    start = """
import matplotlib.pyplot as plt
import postabs
from postabs.display import report
run = postabs.load_runs()["DROP"]
result = run.result("merge")
"""
    images_by_cell = {
        start: 0,
        "result.plot();": 1,
        "postabs.plots.outcomes(result.outcomes());": 1,
        "page = report.report_html(run, result, result.summary())": 0,
        "postabs.plots.save(result.plot(), 'curve', 'figures')": 1,
        "plt.plot([1, 2]);": 1,
    }
    cells = [nbformat.v4.new_code_cell(code) for code in 2 * list(images_by_cell)]
    notebook = nbformat.v4.new_notebook(cells=cells)
    nbclient.execute(notebook, cwd=tmp_path, kernel_name="python3")
    for cell in notebook.cells:
        images = [out for out in cell.outputs if "image/png" in out.get("data", {})]
        assert len(images) == len(cell.outputs) == images_by_cell[cell.source]
