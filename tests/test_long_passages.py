import pandas as pd
import pytest

import postabs
from postabs import InputError, Reader, load
from postabs.data.text import NULL_KEY
from postabs.models.any_reader import remake_reader

FILLER = "Trains leave the depot every hour and stop at each village on the way. " * 20
FACT = "The lighthouse was built by Nora Quill in 1871."


def long_passage(place, parts=12):
    return "\n".join(FACT if number == place else FILLER for number in range(parts))


def asked(question, context):
    return load([{"question": question, "context": context}])


@pytest.fixture(scope="module")
def whole():
    return Reader("mini", windows="all")


@pytest.mark.parametrize("place", [0, 6, 11])
def test_the_best_windows_hold_the_answer_at_a_part_of_the_cost(reader, whole, place):
    questions = asked("Who built the lighthouse?", long_passage(place))
    best = reader.read(questions).iloc[0]
    every = whole.read(questions).iloc[0]
    assert best["text"] == every["text"] == "Nora Quill"
    assert best["start"] == every["start"]
    assert best["work"] < 0.45 * every["work"]


def test_a_word_is_found_in_another_case_and_form():
    questions = asked("Who was the LIGHTHOUSE'S builder?", long_passage(9))
    assert Reader("mini", windows=1).read(questions)["text"][0] == "Nora Quill"


def test_a_passage_within_the_limit_is_read_as_ever(reader, whole):
    questions = asked("Who built the lighthouse?", long_passage(2, parts=4))
    assert reader.read(questions).equals(whole.read(questions))


def test_with_no_word_in_common_every_window_is_read(reader, whole):
    questions = asked("Wer baute den Leuchtturm?", long_passage(6) + " Really?")
    assert reader.read(questions).equals(whole.read(questions))


def test_several_passages_are_ranked_alike():
    passages = [FILLER[:300]] * 3 + [FACT] + [FILLER[:200]] * 3
    questions = asked("Who built the lighthouse?", passages)
    found = Reader("mini", windows=1).read(questions)
    assert found["text"][0] == "Nora Quill"
    assert set(found["source"]) == {4}


def test_no_answer_comes_only_after_every_window(strong):
    def read(question, windows):
        reader = remake_reader(strong.settings | {"windows": windows})
        return reader.read(asked(question, long_passage(3, parts=4)))

    lacking = "Which planet do the trains orbit?"
    best, every = read(lacking, 1), read(lacking, "all")
    assert best["answer_key"][0] == NULL_KEY
    assert best["work"][0] == pytest.approx(every["work"][0])
    assert best["probability"].tolist() == pytest.approx(every["probability"], abs=1e-4)

    # While windows are unread, it is no candidate that a method could choose.
    partly = read("Who built the lighthouse?", 1)
    assert partly["text"][0] == "Nora Quill"
    assert NULL_KEY not in partly["answer_key"].tolist()


def test_a_system_of_format_1_reads_every_window():
    from test_stored import STORED

    assert postabs.System.load(STORED / "system").reader.windows == "all"


def test_a_cascade_reads_as_its_reader_does(whole):
    assert postabs.Cascade("mini")._second_reader(whole).windows == "all"


@pytest.mark.parametrize("windows", [0, -1, 2.5, "most"])
def test_a_bad_number_of_windows_is_refused(windows):
    with pytest.raises(InputError, match="must be 1 or more, or all"):
        Reader("mini", windows=windows)


def test_the_command_line_takes_a_number_or_all(cli):
    row = {"question": "Who built the lighthouse?", "context": long_passage(6)}
    postabs.write_table(postabs.load([row])[["question", "context"]], "long.csv")
    work = []
    for windows in ("1", "all"):
        out = f"{windows}.parquet"
        assert cli("read", "long.csv", "--windows", windows, "--out", out).status == 0
        work.append(pd.read_parquet(out)["work"][0])
    assert 10 * work[0] < work[1]
