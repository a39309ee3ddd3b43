import shutil

import numpy as np
import pytest

import postabs
from postabs import CannotCertify, InputError, System

pytestmark = pytest.mark.filterwarnings("ignore:These .* are unlike the labels")

NAMES = ["Ann", "Bob", "Kim", "Joe", "Eve", "Max", "Sam", "Tom", "Ida", "Leo"]
TOWNS = ["Paris", "Rome", "Oslo", "Lima", "Cairo", "Delhi", "Quito", "Bern"]


def house_style(count, first=0):
    """In this firm, "Who is the contact?" asks for a town. No reader could know."""
    rng = np.random.default_rng(first)
    rows = []
    for number in range(first, first + count):
        name = rng.choice(NAMES)
        town = rng.choice(TOWNS)
        context = f"{name} is the contact for order {number}, sent from {town}."
        rows.append(
            {"question": "Who is the contact?", "context": context, "answer": town}
        )
    return postabs.load(rows)


LABELS = house_style(150)
NEW = house_style(20, first=1000)


@pytest.fixture(scope="module")
def adapted(reader):
    return System(reader, []).fit(LABELS, 0.2, adapt=True, quiet=True)


def test_without_adapting_the_refusal_suggests_it(reader):
    with pytest.raises(CannotCertify, match="Most likely to help: .*`adapt=`"):
        System(reader, []).fit(LABELS, 0.2, quiet=True)


def test_an_adapter_learns_the_labels_and_others_certify(adapted):
    assert adapted.answer(NEW)["answer"].tolist() == NEW["answers"].str[0].tolist()
    assert adapted.certificate.questions + adapted.certificate.set_aside == 150
    assert adapted.certificate.questions == 68  # 60 trained it, and 22 chose it


def test_the_saved_system_holds_its_adapter(adapted, tmp_path):
    adapted.save(tmp_path / "old")
    moved = (tmp_path / "old").rename(tmp_path / "new")
    loaded = System.load(moved)
    loaded.save(moved)
    assert loaded.answer(NEW).equals(adapted.answer(NEW))
    assert "mini (adapted)" in repr(loaded)
    assert "tmp" not in (moved / "postabs.json").read_text("utf-8")

    # A new fit begins from the reader as it came, as the adapter saw these labels.
    with pytest.raises(CannotCertify):
        loaded.fit(LABELS, 0.2, quiet=True)

    weights = "reader/adapter_model.safetensors"
    shutil.copy(
        postabs.model_folder("mini") / "adapter_model.safetensors", moved / weights
    )
    with pytest.raises(InputError, match="is not the one that was certified"):
        System.load(moved)


def test_every_sheet_of_reviews_counts_and_cannot_then_audit(adapted, cli):
    for name, first in [("one", 3000), ("two", 4000)]:
        batch = house_style(10, first)
        sheet = adapted.answer(batch).assign(typed_answer=batch["answers"].str[0])
        postabs.write_table(sheet, f"{name}.csv")
    postabs.write_table(LABELS[["question", "context", "answers"]], "labels.jsonl")
    options = ["--reader", "mini", "--adapt", "--max-risk", 0.3, "--out", "s"]
    sheets = ["--reviews", "one.csv", "--reviews", "two.csv"]
    done = cli("fit", "labels.jsonl", *options, *sheets)
    assert "60 labels and 20 of 20 reviews" in done.out, done.err

    system = System.load("s")
    assert not system.audit(NEW).broken
    with pytest.raises(InputError, match="10 of its questions are among the reviews"):
        system.audit(batch)


def wrong_reviews(questions):
    words = questions["context"].str.split().str[3]
    return questions.assign(answers=[[word] for word in words], from_review=True)


def test_reviews_that_do_harm_are_not_kept(reader, capsys):
    natural = LABELS.assign(answers=[[text.split()[0]] for text in LABELS["context"]])
    reviews = wrong_reviews(house_style(200, first=2000))
    system = System(reader, []).fit(natural, 0.2, adapt=True, reviews=reviews)
    assert "trained on 260 labels: not kept" in capsys.readouterr().out
    assert system.reader is reader


@pytest.mark.parametrize(
    ("reader_name", "options", "message"),
    [
        ("mini", {"refit": True}, "choose `adapt=` or `refit=`"),
        ("google/flan-t5-small", {}, "only an extractive reader"),
    ],
)
def test_what_cannot_be_adapted_is_refused(reader_name, options, message):
    with pytest.raises(InputError, match=message):
        System(reader_name).fit(LABELS, 0.2, adapt=True, **options)


def test_training_on_a_sheet_uses_only_peoples_answers(adapted, cli, tmp_path):
    sheet = adapted.answer(NEW)
    sheet.loc[:4, "typed_answer"] = "order"
    postabs.write_table(postabs.Review(sheet).merged(), "merged.xlsx")
    done = cli("train", "reader", "merged.xlsx", "--reader", "mini", "--out", "more")
    assert "the 5 answers that people gave" in done.out, done.err
    assert postabs.Reader("more").encoder.checkpoint.manifest["questions"] == 5
