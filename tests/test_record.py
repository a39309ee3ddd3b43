import warnings

import numpy as np
import pandas as pd
import pytest

import postabs
from postabs import tables
from postabs.data.named import MRQA_TITLES
from postabs.data.shipped import RECORDED, SHIPPED, model_folder
from postabs.methods.naming import name_of


def megabytes(*folders):
    return (
        sum(path.stat().st_size for folder in folders for path in folder.rglob("*.*"))
        / 1e6
    )


def test_the_record_is_small_whole_and_free_of_text(record):
    assert set(record) == {*MRQA_TITLES, "SQuAD2"} - {"TextbookQA"}
    assert megabytes(RECORDED) <= 15 and megabytes(*map(model_folder, SHIPPED)) <= 15
    for path in RECORDED.rglob("*.parquet"):
        assert set(pd.read_parquet(path).select_dtypes(exclude=["number", "bool"])) <= {
            "id",
            "method",
        }


def test_the_record_was_made_by_the_shipped_models(record, reader):
    about = record["SQuAD"].about
    assert about.reader.revision == reader.revision
    fitted = (postabs.REToP(), postabs.Reranker(), postabs.Calibrator(), postabs.Fuse())
    for method in fitted:
        assert about.methods[name_of(method)].provenance == method.provenance()


def test_live_scores_match_the_record(shared, record, reader):
    questions = postabs.load("squad", limit=36)
    live = postabs.run(questions, reader, ["retop", "reranker", "fuse"]).result()
    stored = record["SQuAD"].result()
    for name, tolerance in [
        ("reader", 1e-4),
        ("retop", 1e-4),
        ("reranker", 0.03),
        ("fuse", 0.03),
    ]:  # trees jump at a split
        mine, theirs = live[name], stored[name].loc[questions["id"]]
        assert np.allclose(
            mine["confidence"], theirs["confidence"], atol=tolerance, rtol=0
        )
        assert (mine["correct"] != theirs["correct"]).sum() <= (name != "reader")


def test_a_run_without_text_gives_the_same_results(scored, tmp_path):
    for text in (True, False):
        scored.save(tmp_path, text=text)
        loaded = postabs.Run.load(tmp_path)
        assert loaded.has_text == text
        for methods in (
            [],
            [postabs.REToP(0.3), postabs.Merge(), postabs.HumanIntervention(4)],
        ):
            pd.testing.assert_frame_equal(
                loaded.result(*methods).summary(),
                scored.result(*methods).summary(),
                atol=0.1,
            )


def test_methods_are_compared_on_the_same_questions(record):
    assert len(record["SQuAD"].result("retop", "ensemble-mean").questions) == 2000
    assert len(record["SQuAD"].result("retop").questions) == 10_507
    for name, run in tables.having(record, "ensemble-mean").items():
        assert len(run.result(postabs.EnsembleMax()).questions) >= min(
            300, len(run.questions)
        ), name


def test_totals_by_alpha_are_those_of_the_method(record):
    runs = {"DROP": record["DROP"]}
    expected = [
        runs["DROP"].result(postabs.REToP(alpha)).total() for alpha in (0.3, 0.7)
    ]
    assert tables.by_alpha(runs, (0.3, 0.7)).loc["DROP"].tolist() == expected


def test_the_strong_reader_matches_its_published_scores(record):
    given = record["SQuAD2"].result().summary().loc["reader"]
    assert given[["exact", "f1"]].tolist() == pytest.approx([78.69, 81.92], abs=0.5)


SIZES = {
    "squad1/train-v1.1.json.gz": 87_599,
    "squad1/dev-v1.1.json.gz": 10_570,
    "squad2/dev-v2.0.json.gz": 11_873,
    "squad2/train-excerpt.json.gz": 4719,
    "other/covidqa.json.gz": 1380,
    "other/subjqa-electronics-test.csv.gz": 358,
    **{f"other/xquad.{language}.json.gz": 1190 for language in ("en", "de", "zh")},
    **{
        f"mrqa/{name}.jsonl.gz": size
        for name, size in [("SQuAD", 10_507), ("NewsQA", 4212), ("BioASQ", 1504)]
    },
    **{
        f"mrqa/{name}.jsonl.gz": size
        for name, size in [
            ("DROP", 1503),
            ("DuoRC", 1501),
            ("RelationExtraction", 2948),
        ]
    },
    **{
        f"mrqa-samples/{name}-256.json.gz": 256
        for name in ("HotpotQA", "TriviaQA", "SearchQA")
    },
    "mrqa-samples/NaturalQuestions-2048.json.gz": 2048,
    "mrqa-samples/RACE-255.json.gz": 255,
}
SUBJQA = {
    "columns": {"context": "review", "answers": "human_ans_spans", "group": "item_id"},
    "no_answer_text": "ANSWERNOTFOUND",
}


@pytest.mark.parametrize("name", SIZES)
def test_every_public_file_loads_and_runs(shared, reader, name):
    questions = postabs.load(shared / name, **(SUBJQA if "subjqa" in name else {}))
    assert len(questions) == SIZES[name]
    assert questions.attrs["conflicting_labels"] == (142 if "subjqa" in name else 0)
    with warnings.catch_warnings(action="ignore"):
        done = postabs.run(postabs.load(questions, limit=2), reader, ["reranker"])
    contexts = questions.set_index("id")["context"]
    assert [
        contexts[row.id][row.start : row.end] for row in done.attempts.itertuples()
    ] == done.attempts["text"].tolist()
