import sys

import pytest
import torch

import postabs
from postabs import InputError, Reader, System
from postabs.models import int8


@pytest.fixture(scope="module")
def quick():
    return Reader("mini", precision="int8")


@pytest.fixture(scope="module")
def found(quick, few):
    return quick.read(few)


def test_most_answers_are_those_of_fp32(found, few, reader):
    exact = reader.read(few)
    tops = [table.query("rank == 1").reset_index() for table in (found, exact)]
    assert (tops[0]["text"] == tops[1]["text"]).mean() >= 0.8
    assert (tops[0]["probability"] - tops[1]["probability"]).abs().median() < 0.05
    assert not tops[0]["score"].equals(tops[1]["score"])
    assert tops[0]["work"].tolist() == pytest.approx(tops[1]["work"])


@pytest.mark.parametrize("threads", [1, 3])
def test_neither_batch_nor_threads_change_a_bit(found, few, threads):
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        again = Reader("mini", precision="int8").read(few.iloc[[17, 3]])
    finally:
        torch.set_num_threads(before)
    for key, rows in again.groupby("id"):
        assert rows["score"].tolist() == found["score"][found["id"] == key].tolist()


def test_it_is_converted_once(found, few, monkeypatch):
    monkeypatch.setattr(int8, "_convert", None)
    assert len(Reader("mini", precision="int8").read(few[:1])) == 10


def test_it_serves_the_auxiliary_model_and_a_cascade(quick, found, few, reader):
    for method in (postabs.REToP(), postabs.Cascade()):
        rounded = method.attempt(few[:8], found, quick)["confidence"]
        exact = method.attempt(few[:8], found, reader)["confidence"]
        assert 0 < (rounded - exact).abs().median() < 0.1


def test_a_language_model_after_it_runs_in_fp32(quick):
    cascade = postabs.Cascade("google/flan-t5-small")
    assert cascade._second_reader(quick).precision == "fp32"


@pytest.mark.parametrize(
    ("precision", "method"), [("int8", "merge"), ("fp32", "retop,precision=int8")]
)
def test_a_saved_system_notices_other_arithmetic(
    few, precision, method, tmp_path, monkeypatch
):
    system = System(Reader("mini", precision=precision), [method])
    system.fit(few, 0.8, independent=True, quiet=True).save(tmp_path)
    assert System.load(tmp_path).answer(few[:5]).equals(system.answer(few[:5]))
    monkeypatch.setattr(int8, "arithmetic_checksum", lambda: "another CPU's")
    with pytest.raises(InputError, match="int8 arithmetic"):
        System.load(tmp_path)


def test_the_checksum_follows_the_scores(monkeypatch):
    checksum = int8.arithmetic_checksum.__wrapped__
    assert checksum() == int8.arithmetic_checksum()
    run = int8.Int8Model._run
    monkeypatch.setattr(int8.Int8Model, "_run", lambda *given: run(*given) * 1.000001)
    assert checksum() != int8.arithmetic_checksum()


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.delitem(sys.modules, "postabs.models.int8")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=r"\[int8\]"):
        Reader("mini", precision="int8")
