"""A researcher's method: in every table, on stored runs, in a study, and in print."""

import runpy
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import postabs
from postabs import InputError, plots, tables
from postabs.data.shipped import RECORDED

RUN_ALL = Path(__file__).parents[1] / "notebooks" / "run_all.py"


@dataclass
class Bold(postabs.Method):
    power: float = 0.5

    def choose(self, evidence):
        return postabs.best(evidence, evidence["probability"] ** self.power)


class Brief(postabs.Method):
    def score(self, questions, candidates, reader):
        return candidates.assign(words=candidates["text"].str.split().str.len())

    def choose(self, evidence):
        return postabs.best(evidence, evidence["probability"] ** evidence["words"])


class Narrow(Brief):
    def score(self, questions, candidates, reader):
        return candidates.assign(
            words=1 + (candidates["end"] - candidates["start"]) / 9
        )


class Again(Bold):
    def score(self, questions, candidates, reader):
        return reader.read(questions)


class FirstWord:
    def read(self, questions):
        words = questions["context"].str.split().str[0]
        return questions[["id"]].assign(text=words, probability=0.5)


@pytest.fixture
def runs(record):
    return {"RACE": record["RACE"]}


MEASURES = """total summary curve improvement table by_stage rescued outcomes label
overlap original_confidence changed_predictions human_effort reliability"""


@pytest.mark.parametrize("name", MEASURES.split())
def test_a_result_takes_an_object_for_its_name(name, runs):
    measure = getattr(runs["RACE"].result("merge", Bold()), name)
    assert str(measure(Bold())) == str(measure("bold"))


def test_objects_are_told_apart_by_their_settings(runs):
    stored = postabs.REToP()
    changed = postabs.REToP(0.3)
    result = runs["RACE"].result("retop", changed)
    assert result.summary([stored, changed]).index.tolist() == ["retop", "retop (new)"]
    assert result.total(changed, first=stored) == result.total("retop (new)", "retop")
    by_name = result.interval("retop (new)", "retop", resamples=9)
    assert result.interval(changed, stored, resamples=9) == by_name
    assert result.plot(changed).lines[1].get_label() == "retop (new) alone"
    certified = result.certify(0.99, stages=["reader", stored])
    assert str(certified) == str(result.certify(0.99, stages=["reader", "retop"]))
    with pytest.raises(InputError, match="no method 'retop' with the settings"):
        result.total(postabs.REToP(0.9))


def test_a_run_takes_objects_and_names_alike(record):
    run = record["DROP"]
    by_name = run.scored_by("ensemble-max")
    assert len(by_name) < len(run.questions)
    assert_frame_equal(run.scored_by(postabs.EnsembleMax()), by_name)
    assert_frame_equal(run.choose("merge"), run.choose(postabs.Merge()))
    assert postabs.find_set(record, "drop", Bold(), "retop") == "DROP"


def test_every_table_takes_an_object(runs):
    result = runs["RACE"].result(Bold())
    by_threshold = tables.by_threshold(runs, Bold(), [0.5])
    assert_frame_equal(by_threshold.loc["RACE"], result.improvement("bold", [0.5]))
    methods = [Bold(), Bold(2), "retop", postabs.REToP(0.3)]
    by_method = tables.total_by_method(runs, methods)
    assert list(by_method) == ["bold,power=0.5", "bold,power=2", "retop", "retop (new)"]
    assert by_method.iloc[0, 0] == result.total()
    totals = tables.totals(runs, methods).loc["RACE", "total_improvement"]
    assert totals[list(by_method)].tolist() == by_method.loc["RACE"].tolist()
    lead = tables.differences(runs, Bold(), "retop,alpha=0.3", "total_improvement")
    expected = totals["bold,power=0.5"] - totals["retop (new)"]
    assert lead.loc["RACE", "total_improvement"] == pytest.approx(expected)


def test_a_table_says_why_a_method_is_missing(runs):
    with pytest.raises(InputError, match="brief: .*with_text"):
        tables.by_threshold(runs, Brief())
    with pytest.raises(InputError, match="no method 'retpo'"):
        tables.totals(runs, ["retpo"])
    with pytest.warns(UserWarning, match="No run serves again.*needs the reader"):
        tables.total_by_method(runs, ["retop", Again()])


@pytest.fixture(scope="module")
def live(few, reader):
    return postabs.run(few, reader, [Brief(), Narrow()]).result()


@pytest.fixture
def bare(scored, tmp_path):
    scored.save(tmp_path / "bare", text=False)
    return postabs.Run.load(tmp_path / "bare")


def test_a_score_without_a_model_gives_what_a_live_run_does(bare, live):
    columns = ["confidence", "correct"]
    narrow = bare.result(Narrow())["narrow"]
    assert_frame_equal(narrow[columns], live["narrow"][columns], atol=1e-6)
    brief = bare.with_text().result(Brief())["brief"]
    columns += ["text", "answer_key"]
    assert_frame_equal(brief[columns], live["brief"][columns], atol=1e-6)
    with pytest.raises(InputError, match="again: its `score` needs the reader"):
        bare.with_text().result(Again())


def test_other_data_is_refused(bare, few):
    with pytest.raises(InputError, match="lacks 1 of the 40 questions"):
        bare.with_text(few.iloc[1:])
    for column in ("question", "context"):
        with pytest.raises(InputError, match="is not the data of this run"):
            bare.with_text(few.assign(**{column: "So " + few[column]}))


def test_a_recorded_run_gets_its_text_back(shared, record):
    run = record["DROP"].with_text()
    regraded = postabs.grade(run.questions, run.attempts.query("option.isna()"))
    assert regraded["correct"].equals(run.attempts["correct"][regraded.index])
    assert_frame_equal(run.result().summary(), record["DROP"].result().summary())
    with pytest.raises(InputError, match="not in their passages"):
        postabs.load_language_runs()["flan-DROP"].with_text()


def test_a_study_scores_only_the_new_methods(shared, cli, record, monkeypatch):
    monkeypatch.setattr(postabs.Reader, "read", None)  # so that reading would fail
    more = ["--method", f"{__name__}:Brief", "--method", "retop,alpha=0.3"]
    done = cli("study", "--out", "mine", "--set", "drop", "--limit", 30, *more)
    assert done.status == 0, done.err

    (run,) = postabs.load_runs("mine").values()
    assert run.methods == [*record["DROP"].methods, "brief", "retop,alpha=0.3"]
    result = run.with_text().result()
    assert result.methods == run.methods and len(result.questions) == 30
    expected = record["DROP"].with_text().result("cascade", Brief())
    for name in expected.methods:
        own = result[name]["confidence"]
        assert own.tolist() == pytest.approx(expected[name].confidence[own.index].array)

    given = runpy.run_path(RUN_ALL)["parameters_for"](Path("mine"), None)
    assert given[6]["first"] == "brief" and 10 not in given


def test_a_study_takes_another_reader(shared, cli, monkeypatch):
    monkeypatch.setattr("postabs.experiment.study.SLOW", [])
    monkeypatch.setattr("postabs.experiment.study.CHEAP", ["merge"])
    options = ["--reader", f"{__name__}:FirstWord", "--set", "drop", "--set", "squad2"]
    with pytest.warns(UserWarning, match="SQuAD2 is not recorded"):
        assert cli("study", "--out", "mine", "--limit", 7, *options).status == 0
    (run,) = postabs.load_runs("mine").values()
    assert run.result()["reader"]["confidence"].tolist() == 7 * [0.5]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "sqad"], "no data set 'sqad'"),
        (["--method", "retpo"], "no method 'retpo'"),
        (["--reader", "saved"], "cannot be saved"),
        (["--limit", 5, "--out", RECORDED], "the package's own study"),
    ],
)
def test_a_bad_study_is_refused_at_once(shared, cli, options, message):
    done = cli("study", "--out", "mine", *options)
    assert done.status == 2 and message in done.err


def test_latex_escapes_text_and_joins_intervals():
    names = pd.MultiIndex.from_product([["[a]"], [r"x_1 & \y", "5% {~^}"]])
    columns = {"auroc": [-0.5, None], "auroc_low": [-1.0, None], "auroc_high": 0.25}
    table = pd.DataFrame({**columns, "$#": ["<b>", "a\nb"]}, names)
    assert postabs.to_latex(table).splitlines()[2:6] == [
        r" &  & AUROC & \$\# \\",
        r"\midrule",
        r"{}[a] & x\_1 \& \textbackslash{}y & $-$0.500 [$-$1.000, 0.250] & "
        r"\textless{}b\textgreater{} \\",
        r" & 5\% \{\textasciitilde{}\textasciicircum{}\} & -- & a b \\",
    ]


def test_the_ending_chooses_the_format(runs, tmp_path, monkeypatch):
    table = runs["RACE"].result("retop").table()
    plots.save(table, "one.tex", tmp_path)
    assert r"\multicolumn{2}{c}{0.2}" in (tmp_path / "one.tex").read_text()
    monkeypatch.setenv("POSTABS_PAPER", "1")
    plots.save(table, "alpha=0.5", tmp_path)
    assert {path.suffix for path in tmp_path.glob("alpha=0.5.*")} == {".csv", ".tex"}
    with pytest.raises(InputError, match="only as .csv or .tex"):
        plots.save(table, "one.pdf", tmp_path)


@pytest.mark.skipif(not shutil.which("pdffonts"), reason="needs Poppler's pdffonts")
def test_a_pdf_embeds_truetype_fonts(runs, tmp_path):
    plots.save(runs["RACE"].result("retop").plot(), "curve.pdf", tmp_path)
    listing = subprocess.check_output(["pdffonts", tmp_path / "curve.pdf"], text=True)
    fonts = listing.splitlines()[2:]
    assert fonts and all("TrueType" in font for font in fonts)
    assert {font.split()[-5] for font in fonts} == {"yes"}  # the column "emb"
