from dataclasses import replace
from html import escape

import pandas as pd
import pytest

import postabs
from postabs.display.explorer import marked_passage


def gain(run, method, threshold=0.5):
    points = run.result(method).improvement(None, [threshold])["improvement"].iloc[0]
    return f"<b>{points:.2f}</b> points"


def test_the_explorer_follows_its_controls(scored):
    explorer = postabs.Explorer(scored)
    before = bytes(explorer.picture.value)
    explorer.threshold.value = 0.41
    explorer.alpha.value = 0.3
    rescued = scored.result(postabs.REToP(0.3)).rescued(threshold=0.41)
    assert "at threshold 0.41." in explorer.counts.value
    assert f"retop answers <b>{len(rescued)}<" in explorer.counts.value
    assert bytes(explorer.picture.value) != before

    explorer.number.value = 2
    question = scored.questions.set_index("id")["question"][rescued.index[1]]
    assert escape(question) in explorer.passage.value
    explorer.threshold.value = 1
    assert "answers no more" in explorer.counts.value
    assert explorer.passage.value == ""


def test_the_numbers_are_those_of_the_method_in_the_box():
    runs = postabs.load_runs()
    explorer = postabs.Explorer(runs)
    steps = [
        (explorer.data, "SQuAD2", "merge"),  # it has no retop
        (explorer.data, "SQuAD", "retop"),
        (explorer.method, "hi", "hi"),
        (explorer.method, "retop", "retop"),
        (explorer.method, "merge", "merge"),
        (explorer.data, "SQuAD2", "merge"),
        (explorer.data, "DROP", "merge"),
    ]
    for control, value, method in steps:
        control.value = value
        assert explorer.method.value == explorer.method.label == method
        assert gain(explorer.run, method) in explorer.counts.value
        assert ("simulated person" in explorer.counts.value) == (method == "hi")
        assert explorer.alpha.disabled == (method != "retop")
    explorer.method.value = "cascade"
    assert "the 300 questions that cascade scored" in explorer.counts.value


def test_alpha_starts_where_the_method_was_run(few, reader):
    run = postabs.run(few[:8], reader, ["retop,alpha=0.2", "retop,alpha=0.9"])
    explorer = postabs.Explorer(run)
    assert explorer.alpha.value == pytest.approx(0.2)
    explorer.method.value = "retop,alpha=0.9"
    assert explorer.alpha.value == pytest.approx(0.9)


def test_a_run_with_no_method_shows_the_reader(record):
    run = record["DROP"]
    explorer = postabs.Explorer(replace(run, about=replace(run.about, methods={})))
    assert "1,503 questions" in explorer.counts.value
    assert "no method" in explorer.counts.value


def test_a_marked_passage_stays_text():
    candidates = pd.DataFrame({"start": [3], "end": [6], "probability": [0.5]})
    page = marked_passage("<b>Ann</b>", candidates)
    assert page.startswith("&lt;b&gt;<mark") and page.endswith(">Ann</mark>&lt;/b&gt;")
