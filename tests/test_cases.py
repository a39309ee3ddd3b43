"""Small files that neighbouring tools have misread, each with its right value."""

import json
import shutil
from pathlib import Path

import pytest

from postabs import InputError, evaluate_outputs, load

CASES = Path(__file__).with_name("cases")


def percent_right(questions, outputs, **options):
    result = evaluate_outputs(questions, outputs, **options)
    return 100 * result["reader"]["correct"].mean()


def paths(case, *names):
    return [CASES / case / name for name in names]


@pytest.mark.parametrize(
    ("case", "labels", "outputs"),
    [
        ("stringified-answers", "labelled.csv", "outputs.csv"),
        ("label-studio-csv", "export.csv", "outputs.csv"),
        ("doccano-offsets", "export.jsonl", "outputs.csv"),
        ("is-impossible-column", "labelled.csv", "outputs.csv"),
        ("flat-data-json", "labelled.json", "outputs.csv"),
        ("nbest-predictions", "labelled.json", "nbest_predictions.json"),
        ("invisible-characters", "labelled.csv", "outputs.csv"),
        ("non-latin-punctuation", "labelled.csv", "outputs.csv"),
    ],
)
def test_right_answers_are_right(case, labels, outputs):
    assert percent_right(*paths(case, labels, outputs)) == 100


@pytest.mark.parametrize(
    ("case", "labels"),
    [("hex-ids-normaliser", "labelled.json"), ("bracketed-negatives", "labelled.csv")],
)
def test_wrong_numbers_are_wrong_and_certify_nothing(cli, case, labels):
    files = paths(case, labels, "outputs.csv")
    assert percent_right(*files) == 0
    done = cli("compare", *files, "--max-risk", 0.1)
    assert done.status == 3
    assert "exact, with the strict normaliser" in done.out

    loose = cli("compare", *files, "--max-risk", 0.1, "--normaliser", "squad")
    assert loose.status == 0
    assert "the squad normaliser" in loose.out


def test_the_gold_column_is_never_the_prediction(cli, tmp_path):
    log = CASES / "gold-as-prediction" / "log.csv"
    done = cli("compare", log, log)
    assert done.status == 2
    assert "'answer' and 'response'" in done.err
    assert "--output-column answer=NAME" in done.err
    assert percent_right(log, log, columns={"answer": "response"}) == 0

    copy = shutil.copy(log, tmp_path)
    with pytest.raises(InputError, match="both the gold answer and the prediction"):
        evaluate_outputs(log, copy, columns={"answer": "answer"})


def test_ground_truth_beside_an_answer(cli):
    results = CASES / "ragas-columns" / "results.csv"
    done = cli("compare", results, results)
    assert "'answer' and 'ground_truth'" in done.err
    assert "--column answers=NAME" in done.err
    questions = load(results, columns={"answers": "ground_truth"}, need_context=False)
    assert percent_right(questions, results) == 40


def test_a_file_name_is_not_taken_for_the_passage(cli):
    questions = CASES / "file-name-as-passage" / "questions.csv"
    done = cli("read", questions, "--out", "candidates.csv")
    assert done.status == 2
    assert "'document' and 'text'" in done.err


def test_a_nested_export_names_the_flat_one():
    with pytest.raises(InputError, match="nested inside 'data'.*JSON-MIN"):
        evaluate_outputs(*paths("label-studio-json", "export.json", "outputs.csv"))


def test_advice_leads_to_answers_in_a_column_named_text(cli):
    labels, outputs = paths("haystack-csv", "export.csv", "outputs.csv")
    assert "--column context=NAME" in cli("compare", labels, outputs).err
    done = cli("compare", labels, outputs, "--column", "context=context")
    assert "--column answers=NAME" in done.err
    assert percent_right(load(labels, columns={"answers": "text"}), outputs) == 100


@pytest.mark.parametrize(
    ("case", "predictions"),
    [
        ("prediction-list", "predictions.json"),
        ("nbest-predictions", "nbest_predictions.json"),
    ],
)
def test_evaluate_reads_other_libraries_predictions(cli, case, predictions):
    done = cli("evaluate", *paths(case, "labelled.json", predictions))
    assert json.loads(done.out)["exact"] == 100
    assert "Grading rule: exact, with the strict normaliser" in done.err


def test_the_system_may_say_the_word_for_no_answer(cli):
    labels, outputs, predictions = paths(
        "no-answer-word", "labelled.json", "outputs.csv", "predictions.json"
    )
    assert percent_right(load(labels, no_answer_text="unanswerable"), outputs) == 100
    done = cli("evaluate", labels, predictions, "--no-answer-text", "unanswerable")
    assert json.loads(done.out)["exact"] == 100


def test_the_word_for_no_answer_is_not_cut_from_a_passage():
    labels = CASES / "no-answer-text-cuts-passage" / "labelled.csv"
    questions = load(labels, no_answer_text="NA")
    assert questions["context"].tolist() == ["Genes are made of DNA"] * 2
    assert questions["answers"].tolist() == [["DNA"], []]


def test_a_best_score_among_tied_null_scores_is_explained(cli):
    labels, predictions, nulls = paths(
        "tied-null-scores", "labelled.json", "predictions.json", "null_odds.json"
    )
    with pytest.warns(UserWarning, match=r"100.00, which no threshold gives.* 83.33"):
        done = cli("evaluate", labels, predictions, "--null-scores", nulls)
    assert json.loads(done.out)["best_exact"] == 100


def test_ids_can_be_ignored_in_squads_layout():
    path = CASES / "ids-not-ignored" / "questions.json"
    with pytest.raises(InputError, match="id '1' is also that of another"):
        load(path)
    assert load(path, columns={"id": ""})["id"].tolist() == list("123456")


def test_a_merged_passage_belongs_to_each_of_its_rows():
    first, second = load(CASES / "merged-cells" / "labelled.xlsx")["context"][:2]
    assert first.strip()
    assert second == first


def test_stray_quotes_do_not_join_rows():
    with pytest.raises(InputError, match="lines 2 to 4: these are either several rows"):
        load(CASES / "stray-quote" / "questions.tsv")
