import json
import re

import pandas as pd
import pytest

import postabs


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
    page = (tmp_path / "run/report.html").read_text("utf-8")
    assert "&lt;script&gt;" in page and "<script>" not in page and "<i>" not in page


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
