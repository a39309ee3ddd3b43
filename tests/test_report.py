import json
import re
from dataclasses import replace

import pandas as pd
import pytest
from browser import page

import postabs
from postabs.display import report
from postabs.display.examples import NewAnswers
from postabs.display.findings import Findings

__all__ = ["page"]


def test_run_writes_tables_a_summary_and_a_report(cli, tmp_path):
    done = cli("run", "--limit", 12, "--out", "run")
    assert done.status == 0 and "report.html" in done.out
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    top = pd.read_parquet("run/candidates.parquet").query("rank == 1")
    assert (summary["questions"], list(summary["methods"])) == (
        12,
        ["retop", "reranker"],
    )
    assert summary["exact"] == pytest.approx(100 * top["correct"].mean())
    assert pd.read_parquet("run/attempts.parquet")["correct"].count() == 24
    again = postabs.Run.load("run").result(postabs.REToP(0.6)).total()
    assert summary["methods"]["retop"]["total_improvement"] == pytest.approx(again)
    assert not re.search(
        r'(src|href)="(?!data:)', (tmp_path / "run/report.html").read_text("utf-8")
    )
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
    html = (tmp_path / "run/report.html").read_text("utf-8")
    verdict = re.search('class="verdict">(.+)</p>', html)[1]
    assert verdict in done.out.splitlines()
    assert "Grading rule: exact, with the strict normaliser" in done.out


def test_a_users_method_and_hostile_text(cli, tmp_path, few):
    (tmp_path / "mine.py").write_text(
        "class Sure:\n    name = '<i>$\\\\x$'\n"
        "    def choose(self, evidence):\n"
        "        return evidence[evidence['rank'] == 1].assign(confidence=1.0)\n"
    )
    hostile = few[["context", "answers"]].assign(
        question=few["question"] + " <script>x</script>"
    )
    hostile.head(15).to_json(tmp_path / "q.json", orient="records")
    (tmp_path / "rules.py").write_text("def lenient(answer, golds):\n    return True\n")
    assert (
        cli(
            "run",
            "q.json",
            "--method",
            "mine:Sure",
            "--match",
            "rules:lenient",
            "--out",
            "run",
        ).status
        == 0
    )
    html = (tmp_path / "run/report.html").read_text("utf-8")
    assert "&lt;script&gt;" in html and "<script>" not in html and "<i>" not in html

    # The first release's keys, under another rule and with too few groups.
    text = (tmp_path / "run/summary.json").read_text()
    summary = json.loads(text, parse_constant=pytest.fail)
    shared = {"exact", "f1", "aurc", "coverage_at_10", "coverage_at_20"}
    gains = {"total_improvement", "low", "high", "matched_total", "cost"}
    (method,) = summary["methods"].values()
    assert shared | {"questions"} <= set(summary) and shared | gains <= set(method)
    assert summary["exact"] == summary["accuracy"] == 100
    assert (summary["match"], summary["normaliser"]) == ("function lenient", "strict")
    assert method["low"] is None and not re.search(r">nan<|interval nan", html)


def test_the_report_says_when_a_scorer_was_fitted_for_another_reader(
    cli, tmp_path, strong
):
    with pytest.warns(UserWarning, match="fitted for the reader mini"):
        cli(
            "run",
            "--limit",
            3,
            "--reader",
            strong.name,
            "--method",
            "reranker",
            "--out",
            "run",
        )
    assert "fitted for the reader mini" in (tmp_path / "run/report.html").read_text(
        "utf-8"
    )


def test_a_gold_answer_that_a_spreadsheet_rewrote_is_reported(cli, tmp_path):
    (tmp_path / "q.csv").write_text(
        "question,context,answer\nWho?,Ann won.,ann\nWhen?,In May 1990.,May-90\n"
    )
    with pytest.warns(
        UserWarning, match=r"not in the passage for 1 questions \(first: id '2'"
    ):
        assert cli("run", "q.csv", "--method", "merge", "--out", "run").status == 0


@pytest.fixture(scope="module")
def findings(scored):
    return Findings.of(scored.result("retop", "merge"))


def test_one_bootstrap_gives_the_intervals_of_the_result(findings):
    result = findings.result
    lead = findings.leads["retop"]["merge"]
    assert lead.points == pytest.approx(result.total("retop") - result.total("merge"))
    assert (lead.low, lead.high) == pytest.approx(result.interval("retop", "merge"))
    ends = findings.summary.loc["retop", ["low", "high"]].tolist()
    assert ends == pytest.approx(result.interval("retop"))
    gains = result.improvement("retop", intervals=True)
    pd.testing.assert_frame_equal(findings.gains["retop"], gains)
    matched = findings.matched_leads["retop"]["reader"].points
    assert matched == pytest.approx(findings.summary["matched_total"]["retop"])
    band = findings.curves["retop"].dropna()
    assert len(band) > 10 and band["risk"].between(band["low"], band["high"]).all()


def test_every_new_answer_is_counted_and_changed_ones_come_first(scored):
    result = scored.result("reranker")
    rescued = result.rescued("reranker", 0.5)
    ids = rescued.index[:4]
    # The least sure new answer changes, and two new answers were wrong all along.
    result["reranker"].loc[ids[0], ["answer_key", "confidence"]] = [12345, 0.501]
    for name in ("reader", "reranker"):
        result[name].loc[ids, "correct"] = [name == "reader", False, False, True]
    new = NewAnswers.of(scored, result, "reranker")
    assert sum(new.counts.values()) == len(rescued)
    assert new.counts["still wrong"] >= 2 and new.counts["spoiled"] >= 1
    changed = [e.before["answer_key"] != e.after["answer_key"] for e in new.examples]
    assert changed[0] and changed == sorted(changed, reverse=True)


@pytest.mark.parametrize("methods", [["reader"], ["hi"]])
def test_a_report_needs_no_automatic_method(scored, methods):
    findings = Findings.of(scored.result(*methods))
    html = report.report_page(scored, findings, "")
    assert html.count("<img") == 1 and "method was run" in html


CUT_OFF = """() => [...document.body.querySelectorAll("*")].filter(element => {
    const box = element.getBoundingClientRect();
    const spills = element.clientWidth && element.scrollWidth > element.clientWidth + 1;
    return spills || box.left < 0 || box.right > innerWidth;
}).map(element => element.outerHTML.slice(0, 80))"""


@pytest.mark.filterwarnings("error::UserWarning")
def test_nothing_is_cut_off_and_a_users_metric_shows(scored, page, monkeypatch):
    metric = postabs.Metric(lambda row: 0.123456, "my <b>own</b>", digits=3)
    monkeypatch.setitem(postabs.METRICS, "mine", metric)
    name = "<u>$a+b$" + 30 * "long"
    facts = {
        name if label == "merge" else label: value
        for label, value in scored.about.methods.items()
    }
    run = replace(
        scored,
        questions=scored.questions.assign(question=40 * "unbroken"),
        attempts=scored.attempts.replace({"method": {"merge": name}}),
        about=replace(scored.about, methods=facts),
    )
    findings = Findings.of(run.result("retop", name, "hi"))
    page.set_content(report.report_page(run, findings, ""))

    for width in (390, 1100):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(CUT_OFF) == []
        assert page.locator("td:not(:visible), img:not(:visible)").count() == 0
        own = page.locator('td[data-label="my <b>own</b>"]')
        assert own.all_inner_texts() == 4 * ["0.123"]
        assert f"{findings.result.total('retop'):.1f}" in page.inner_text("body")
    assert name in page.inner_text("body") and page.locator("u").count() == 0
    assert json.loads(report.summary_json(run, findings))["methods"][name]["mine"]
