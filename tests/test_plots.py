from types import SimpleNamespace

import matplotlib.pyplot as plt
import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest

from postabs import plots, tables

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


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


def test_every_plotting_cell_draws_in_a_kernel_and_on_a_second_run(
    tmp_path, monkeypatch
):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    start = """
import matplotlib.pyplot as plt
import postabs
from postabs.display import findings, report
run = postabs.load_runs()["DROP"]
result = run.result("merge")
"""
    images_by_cell = {
        start: 0,
        "result.plot();": 1,
        "postabs.plots.outcomes(result.outcomes());": 1,
        "page = report.report_page(run, findings.Findings.of(result), '')": 0,
        "postabs.plots.save(result.plot(), 'curve', 'figures')": 1,
        "plt.plot([1, 2]);": 1,
    }
    cells = [nbformat.v4.new_code_cell(code) for code in 2 * list(images_by_cell)]
    notebook = nbformat.v4.new_notebook(cells=cells)
    nbclient.execute(notebook, cwd=tmp_path, kernel_name="python3")
    for cell in notebook.cells:
        images = [out for out in cell.outputs if "image/png" in out.get("data", {})]
        assert len(images) == len(cell.outputs) == images_by_cell[cell.source]


def words(ax):
    """What a figure says inside its axes, once it has been drawn with no warning."""
    ax.figure.canvas.draw()
    return " ".join([ax.get_title(), *(text.get_text() for text in ax.texts)]).strip()


@pytest.mark.parametrize(
    ("threshold", "phrases"),
    [
        (0, ["nothing more", "abstains on no question", "abstains on no question"]),
        (1, ["Nothing is answered", "answers none", "all 1,503 stay abstained"]),
    ],
)
def test_a_figure_says_why_it_is_empty(record, threshold, phrases):
    result = record["DROP"].result()
    gains = result.improvement("retop", [threshold])
    three = result.overlap("retop", "merge", "reranker", threshold=threshold)
    figures = [
        plots.equal_coverage(result.curve(), gains.iloc[0], "retop"),
        plots.original_confidence(result.original_confidence("retop", threshold)),
        plots.overlap(three),
    ]
    for ax, phrase in zip(figures, phrases, strict=True):
        assert phrase in words(ax)
    changed = result.changed_predictions("retop", threshold)
    assert "No answer changes" in words(plots.changed_predictions(changed))
    assert "is 0 at every" in words(plots.improvement({"retop": gains}))
    effort = {"hi": result.human_effort("hi", [threshold])}
    assert "No question reaches" in words(plots.human_effort(effort))
    assert " 0 " in words(plots.outcomes(result.outcomes("retop", threshold)))


def test_no_tables_and_unknown_values_draw_without_a_warning(record):
    for draw in (plots.risk_coverage, plots.improvement, plots.loss):
        assert "nothing to show" in words(draw({}))
    result = record["DROP"].result("merge")
    unknown = {"low": np.nan, "high": np.nan}
    assert not words(plots.improvement({"a": result.improvement().assign(**unknown)}))
    summary = result.summary().assign(cost=np.nan, **unknown)
    assert "unknown cost" in words(plots.gain_against_cost(summary))
    assert not words(plots.risk_coverage({300 * "long": result.curve()}))


def test_an_empty_region_of_a_venn_diagram_shows_its_zero():
    regions = pd.DataFrame(
        {
            "a": [True, True, False, False],
            "b": [True, False, True, False],
            "questions": [0, 7, 0, 3],
        }
    )
    assert words(plots.overlap(regions)).endswith(" 7 0 0 a b")


def test_a_method_keeps_its_colour_and_is_dashed_when_alone(record):
    result = record["DROP"].result()
    ax = result.plot("retop", "reader+retop", "reranker+retop", "hi")
    looks = {line.get_label(): (line.get_c(), line.get_ls()) for line in ax.lines}
    assert looks == {
        "reader": (plots.colour("reader"), "-"),
        "retop alone": (plots.colour("retop"), "--"),
        "reader+retop": (plots.colour("retop"), "-"),
        "reader+reranker+retop": (plots.colour("retop"), ":"),
        "hi alone": (plots.colour("hi"), "--"),
    }
    assert ax.lines[-1].get_marker() == "o"  # one confidence makes one point


def test_every_recorded_set_has_a_colour_of_its_own(record):
    table = pd.DataFrame(1.0, index=list(record), columns=[0.2, 0.8])
    assert len({line.get_color() for line in plots.alpha(table).lines}) == len(record)


def test_the_certified_point_is_the_last_that_passed():
    tests = pd.DataFrame(
        {
            "kind": "span",
            "answered": [20, 40, 60, 80],
            "wrong": [3, 3, 3, 20],
            "bound": [0.3, 0.2, 0.125, 0.4],
            "passed": [False, False, True, False],
        }
    )
    certified = SimpleNamespace(max_risk=0.15, questions=100, tests=tests)
    assert plots.certificate(certified).lines[-1].get_xydata().tolist() == [[60, 12.5]]
