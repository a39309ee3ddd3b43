import json
import shutil
from dataclasses import dataclass

import pandas as pd
import pytest

import postabs
from postabs import CannotCertify, InputError, System, load
from postabs.data.shipped import fitted_folder
from postabs.evaluation.selective import answering_stage
from postabs.models import chunks

RISK = 0.45  # the sample is hard, and has only 200 questions


@pytest.fixture(scope="module")
def system(reader, sample):
    return System(reader, ["merge", "reranker"]).fit(sample, RISK, quiet=True)


@pytest.fixture(scope="module")
def sheet(system, sample):
    return system.answer(sample)


def test_answers_are_those_that_were_certified(system, sheet):
    stages = system.run.result().stages("merge+reranker")
    by = answering_stage(stages, system.certificate.thresholds["span"])
    assert sheet["stage"].tolist() == [
        ["reader", "merge", "reranker", ""][stage] for stage in by
    ]
    assert set(sheet["status"]) == {"answered", "abstained"}
    assert 100 * (sheet["status"] == "answered").mean() == pytest.approx(
        system.certificate.coverage
    )
    assert (sheet["answer"][sheet["status"] == "abstained"] == "").all()


def test_ask_agrees_with_answer(system, sheet, sample):
    for row in sheet.drop_duplicates("stage").index:
        asked = system.ask(sample["question"][row], sample["context"][row])
        assert asked.tolist() == pytest.approx(
            sheet.loc[row, asked.index].tolist(), abs=1e-4
        )
    assert system.ask("Who?", " ")["status"] == "abstained"


def test_a_stage_sees_only_what_is_still_abstained(reader, sample):
    seen = []

    @dataclass
    class Watcher(postabs.Merge):
        def score(self, questions, candidates, reader):
            seen.append(questions["id"].tolist())
            return candidates

    watched = System(reader, [Watcher()]).fit(sample, RISK, quiet=True)
    seen.clear()
    sheet = watched.answer(sample[:60])
    assert seen == [sheet["id"][sheet["stage"] != "reader"].tolist()]
    watched.answer(sample[:60][sheet["stage"] == "reader"])
    assert len(seen) == 1


def test_every_row_and_column_is_kept(system):
    table = pd.DataFrame(
        {
            "Title": [*"aba"],
            "Question": ["Who won?", "Who lost?", "Who won?"],
            "context": "Ann beat Bob.",
        }
        | {"answer": ["0042", "NA", ""], "status": "open", "group": [3, 1, 2]}
    )
    sheet = system.answer(table)
    assert list(sheet)[:7] == [
        "id",
        "question",
        "answer",
        "status",
        "stage",
        "confidence",
        "option_1",
    ]
    assert sheet["id"].tolist() == ["1", "2", "1"]
    own = sheet[
        ["Title", "question", "context", "answer_input", "status_input", "group"]
    ]
    assert own.to_numpy().tolist() == table.to_numpy().tolist()


def test_options_do_not_overlap(sheet):
    for row in sheet[sheet["status"] == "abstained"].to_dict("records"):
        spans = []
        for number in (n for n in "123" if row[f"option_{n}"]):
            sentence = row[f"sentence_{number}"]
            assert f"⟦{row[f'option_{number}']}⟧" in sentence
            start = row["context"].index(
                sentence.replace("⟦", "").replace("⟧", "")
            ) + sentence.index("⟦")
            spans += range(start, start + len(row[f"option_{number}"]))
        assert spans and len(spans) == len(set(spans))


def test_save_and_load(system, sheet, sample, tmp_path):
    system.save(tmp_path)
    loaded = System.load(tmp_path)
    assert "model" not in vars(loaded.reader.encoder)
    assert repr(loaded) == repr(system)
    assert loaded.answer(sample).equals(sheet)
    assert {path.suffix for path in tmp_path.rglob("*.*")} == {
        ".json",
        ".safetensors",
        ".txt",
        ".png",
    }
    loaded.save(tmp_path)
    assert repr(System.load(tmp_path)) == repr(system)


def test_thresholds_apply_to_nothing_else(system, sample, candidates, reader, tmp_path):
    system.save(tmp_path)
    loaded = System.load(tmp_path)
    loaded.reader = postabs.Reader("mini", precision="bf16")
    with pytest.raises(InputError, match="other reader settings"):
        loaded.ask("Who?", "Ann")

    postabs.Reranker().fit(sample, candidates, reader).save(tmp_path / "stage-2")
    with pytest.raises(InputError, match="reranker is not the one"):
        System.load(tmp_path)

    manifest = tmp_path / "postabs.json"
    manifest.write_text(manifest.read_text().replace("fp32", "bf16"))
    with pytest.raises(InputError, match="edited"):
        System.load(tmp_path)


def test_a_cascade_is_pinned_and_loads_only_when_reached(
    reader, sample, sheet, tmp_path
):
    System(reader, ["cascade"]).fit(sample[:30], 0.7, quiet=True).save(tmp_path)
    stored = json.loads((tmp_path / "postabs.json").read_text())["frozen"]["settings"][
        "methods"
    ]["cascade"]
    assert len(stored["model"].partition("@")[2]) == 40
    loaded, surest = System.load(tmp_path), sample.loc[sheet["confidence"].idxmax()]
    assert loaded.ask(surest["question"], surest["context"])["stage"] == "reader"
    assert not loaded.methods["cascade"]._loaded


def test_no_answer_is_a_status_of_its_own(strong):
    names = ["Ann", "Bob", "Kim", "Joe", "Eve", "Max", "Sam", "Tom"]
    asked = [("Who won the race?", True), ("Which planet is largest?", False)]
    rows = [
        {"question": q, "context": f"{name} won the race.", "answers": [name] * has}
        for name in names
        for q, has in asked
    ]
    fitted = System(strong).fit(rows, 0.5, independent=True, quiet=True)
    assert list(fitted.certificate.thresholds) == ["span", "no answer"]
    assert fitted.answer(rows[:2])[["answer", "status"]].to_numpy().tolist() == [
        ["Ann", "answered"],
        ["", "no_answer"],
    ]


def test_any_confidence_can_be_the_first_stage(reader, sample):
    fitted = System(reader, ["reranker"], maxprob=False).fit(sample, RISK, quiet=True)
    assert (
        fitted.answer(sample)["stage"] == "reranker"
    ).sum() == fitted.certificate.stages["answered"].item()


def test_refitting_certifies_on_other_groups(reader, sample):
    method = postabs.Reranker()
    fitted = System(reader, [method]).fit(sample, 0.6, refit=True, quiet=True)
    assert (fitted.certificate.questions, fitted.certificate.groups) == (100, 20)
    assert fitted.methods["reranker"].fitted.questions == 100
    assert method.model == "mini-reranker"


def test_the_labels_are_described_before_any_model_loads(capsys):
    context = "Ann " + "really " * 40 + "won."
    answers = [("a", "Ann"), ("a", "-"), ("b", "Zed"), ("c", context), ("d", "-")]
    table = load(
        [{"question": q, "context": context, "answer": a} for q, a in answers],
        no_answer_text="-",
    )
    unfitted = System("mini")
    with pytest.raises(CannotCertify, match="takes 29 labels, and there are 4"):
        unfitted.fit(table, 0.1)
    said = capsys.readouterr().out
    for fact in (
        "groups: 1",
        "without an answer: 1",
        "wins): 1",
        "passage: 1",
        "tokens): 1",
        "enough labels: no",
    ):
        assert fact in said
    assert "model" not in vars(unfitted.reader.encoder)
    with pytest.raises(InputError, match="no certified threshold"):
        unfitted.ask("Who?", "Ann")


def test_reviews_fit_but_never_certify(reader, sample, sheet, capsys):
    reviewed = sheet[:100].assign(typed_answer=sample["answers"].str[0])
    labels = postabs.Review(reviewed).labels()
    for source in (labels, postabs.Review(reviewed).merged()):
        with pytest.raises(InputError, match="certify"):
            System(reader).fit(source, 0.6)
    fitted = System(reader).fit(sample[80:], 0.6, reviews=labels)
    assert fitted.certificate.questions == 120
    # Of 100 reviews, 20 share a passage with the labels, and 20 judge the new trees.
    assert "The reranker fitted on 60 labels" in capsys.readouterr().out


def test_reviews_that_would_make_the_reranker_worse_are_not_used(reader, sample):
    reviews = sample[:80].assign(from_review=True)
    fitted = System(reader).fit(sample[80:], 0.6, reviews=reviews, quiet=True)
    plain = System(reader).fit(sample[80:], 0.6, quiet=True)
    assert repr(fitted) == repr(plain)


def test_a_person_is_not_a_stage(reader):
    with pytest.raises(InputError, match="needs a person"):
        System(reader, ["hi"])


def edit_manifest(folder, change):
    path = folder / "postabs.json"
    manifest = json.loads(path.read_text("utf-8"))
    change(manifest)
    path.write_text(json.dumps(manifest), "utf-8")


def reverse_stages(manifest):
    manifest["stages"] = dict(reversed(manifest["stages"].items()))


@pytest.fixture(scope="module")
def saved(system, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    system.save(folder)
    return folder


@pytest.mark.parametrize(
    ("where", "change", "message"),
    [
        (
            "stage-2",
            lambda facts: facts["importance"].reverse(),
            "features of reranker",
        ),
        ("stage-2", lambda facts: facts.update(no_answer=True), "features of reranker"),
        ("stage-2", lambda facts: facts.pop("importance"), "no 'importance'"),
        (".", reverse_stages, "was edited"),
        (".", lambda manifest: manifest.update(format=1), "was edited"),
        (".", lambda manifest: manifest.pop("setups"), "no 'setups'"),
        (".", lambda manifest: manifest["frozen"].pop("settings"), "no 'settings'"),
        (".", lambda manifest: manifest.update(certificate=None), "damaged"),
    ],
)
def test_an_edited_folder_is_refused(saved, tmp_path, where, change, message):
    folder = shutil.copytree(saved, tmp_path / "system")
    edit_manifest(folder / where, change)
    with pytest.raises(InputError, match=message):
        System.load(folder)


def test_a_system_moves_with_its_local_models(sample, tmp_path):
    old = tmp_path / "old"
    reader = shutil.copytree(fitted_folder("mini"), old / "models/reader")
    retop = shutil.copytree(fitted_folder("mini-retop"), old / "retop")
    reranker = postabs.Reranker(uses=[f"cascade,model={reader}"])
    methods = [f"retop,model={retop}", reranker]
    fitted = System(reader, methods).fit(sample[:30], 0.8, independent=True, quiet=True)
    fitted.save(old / "systems/first")
    expected = fitted.answer(sample[:10])

    new = old.rename(tmp_path / "new")
    assert System.load(new / "systems/first").answer(sample[:10]).equals(expected)

    edit_manifest(new / "models/reader", lambda facts: facts.update(no_answer=True))
    with pytest.raises(InputError, match="config or tokenizer of the reader"):
        System.load(new / "systems/first")
    shutil.rmtree(new / "models")
    with pytest.raises(InputError, match="needs the model that was in"):
        System.load(new / "systems/first")


def test_a_changed_class_of_the_users_is_refused(reader, sample, tmp_path, monkeypatch):
    code = "import postabs\nclass Mine(postabs.Merge):\n    name = 'mine'\n"
    module = tmp_path / "my_stage.py"
    module.write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    fitted = System(reader, ["my_stage:Mine"])
    fitted.fit(sample[:30], 0.8, independent=True, quiet=True).save(tmp_path / "system")
    module.write_text(code + "    # Only a comment.\n")
    assert System.load(tmp_path / "system").certificate.questions == 30
    module.write_text(code + "    scale = 2\n")
    with pytest.raises(InputError, match="the code of mine"):
        System.load(tmp_path / "system")


def test_answering_resumes(system, sample, tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_QUESTIONS", 10)
    questions = sample[:30]
    expected = system.answer(questions)
    read = system.reader.read
    firsts = []

    def interrupted_once(chunk, **options):
        firsts.append(chunk.index[0])
        if len(firsts) == 3:
            raise KeyboardInterrupt
        return read(chunk, **options)

    monkeypatch.setattr(system.reader, "read", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        system.answer(questions, cache=tmp_path)
    assert system.answer(questions, cache=tmp_path).equals(expected)
    assert system.answer(questions, cache=tmp_path).equals(expected)
    assert firsts == [0, 10, 20, 20]


def test_what_the_reader_skips_goes_on_to_later_stages():
    class Silent:
        def read(self, questions):
            return questions[["id"]][:1].assign(text="Ann", probability=0.9)

    class Ann(postabs.Method):
        def score(self, questions, candidates, reader):
            return questions[["id"]].assign(text="Ann", confidence=0.8)

        def choose(self, evidence):
            return evidence

    rows = [
        {"question": "Who won?", "context": f"Ann won race {n}.", "answer": "Ann"}
        for n in range(40)
    ]
    fitted = System(Silent(), [Ann()]).fit(rows, 0.1, quiet=True)
    assert fitted.certificate.coverage == 100
    assert fitted.answer(rows)["stage"].tolist() == ["reader"] + ["ann"] * 39


def test_refitting_does_not_learn_to_answer_at_length(sample):
    reader = postabs.Reader("mini", max_answer=200)
    fitted = System(reader, ["reranker"], maxprob=False)
    sheet = fitted.fit(sample, 0.7, match="contains", refit=True, quiet=True).answer(
        sample[:50]
    )
    assert sheet["answer"].str.split().str.len().mean() < 6
