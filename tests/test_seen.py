"""A stage is not tested, unnoticed, on the questions that trained it."""

import warnings

import pytest

import postabs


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
    few = ["sample", "--limit", 16]
    assert cli("train", what, *few, "--out", "mine").status == 0
    done = cli("fit", *few, *stage, "--max-risk", 0.9, "--out", "system")
    assert done.status == 2
    assert "these labels trained" in done.err
    assert not (tmp_path / "system").exists()


def test_a_run_warns_only_on_the_training_questions(sample, candidates, reader):
    taught, others = postabs.split_by_group(sample, 0.5)
    trees = postabs.Reranker().fit(taught, candidates, reader)
    fuse = postabs.Fuse(uses=[trees]).fit(others, candidates, reader)
    with pytest.warns(UserWarning, match="very questions trained fuse"):
        postabs.run(taught, reader, [fuse])
    with warnings.catch_warnings(action="error"):
        postabs.run(others, reader, [trees])
