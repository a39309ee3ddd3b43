"""A stage is not tested, unnoticed, on the questions that trained it."""

import warnings

import numpy as np
import pandas as pd
import pytest

import postabs
from postabs.data.training_set import overlaps, training_facts


@pytest.mark.parametrize(
    ("what", "stage"),
    [
        ("reader", ["--reader", "mine"]),
        ("retop", ["--reader", "mini", "--method", "retop,model=mine"]),
        ("reranker", ["--reader", "mini", "--method", "reranker,model=mine"]),
        ("reader", ["--reader", "mini", "--method", "cascade,model=mine"]),
    ],
)
def test_the_labels_that_trained_a_stage_do_not_certify_it(cli, what, stage, tmp_path):
    assert cli("train", what, "sample", "--limit", 16, "--out", "mine").status == 0
    done = cli("fit", "sample", *stage, "--max-risk", 0.9, "--out", "system")
    assert done.status == 2
    assert "was trained on some or all of these labels" in done.err
    assert not (tmp_path / "system").exists()


def test_a_run_warns_only_on_the_training_questions(sample, candidates, reader):
    taught, others = postabs.split_by_group(sample, 0.5)
    trees = postabs.Reranker().fit(taught, candidates, reader)
    fuse = postabs.Fuse(uses=[trees]).fit(others, candidates, reader)
    with pytest.warns(UserWarning, match="questions trained the method fuse"):
        postabs.run(taught, reader, [fuse])
    with warnings.catch_warnings(action="error"):
        postabs.run(others, reader, [trees])


def traffic(seed, size=6000):
    """Rows without ids, in which a few questions come very often."""
    numbers = np.random.default_rng(seed).zipf(1.3, size)
    questions = [f"Where is parcel {number}?" for number in numbers]
    rows = {"question": questions, "context": "At the depot.", "answer": "depot"}
    return postabs.load(pd.DataFrame(rows))


def test_a_part_is_known_again_but_new_traffic_is_not():
    taught = traffic(0)
    facts = training_facts(taught)
    assert overlaps(facts, taught)
    assert overlaps(facts, postabs.load(taught, limit=200))
    assert not overlaps(facts, traffic(1))


def test_a_part_of_a_large_set_is_known_again(shared):
    taught = postabs.load("squad1")
    facts = training_facts(taught)
    assert len(facts["rows"].split()) == 4096
    assert overlaps(facts, postabs.load(taught, limit=50))
