import re

import numpy as np
import pandas as pd
import pytest
import torch

from postabs import InputError, Reader, grade, load, run
from postabs.models import batches

FILLER = "The weather was mild and the fields were green that spring. "


@pytest.fixture(scope="module", params=["bert", "distilbert", "roberta"])
def each(request, reader, strong):
    known = {"bert": reader, "roberta": strong}
    return known.get(request.param) or Reader(
        "distilbert/distilbert-base-cased-distilled-squad"
    )


def ask(reader, question, context, **options):
    return reader.read(load([{"question": question, "context": context}]), **options)


def test_logits_are_those_of_plain_torch(each, few):
    question, context = few.loc[0, ["question", "context"]]
    checkpoint = each.encoder.checkpoint
    plain, inputs = (
        checkpoint.span_model().eval(),
        checkpoint.tokenizer()(question, context, return_tensors="pt"),
    )
    with torch.no_grad():
        output = plain(**inputs)
    top = ask(each, question, context, no_answer=False).iloc[0]
    first, last = (
        inputs.char_to_token(top["start"], sequence_index=1),
        inputs.char_to_token(top["end"] - 1, sequence_index=1),
    )
    starts, ends = output.start_logits[0].tolist(), output.end_logits[0].tolist()
    assert top["score"] == pytest.approx(starts[first] + ends[last], abs=1e-3)
    assert top["null_score"] == pytest.approx(starts[0] + ends[0], abs=1e-3)


def test_an_answer_in_the_last_of_many_windows(each):
    found = ask(
        each,
        "Who built the bridge?",
        FILLER * 60 + "The bridge was built by Marta Olsen.",
    )
    assert found["text"][0] == "Marta Olsen"
    assert not found.duplicated(["start", "end"]).any()
    assert found["probability"].sum() <= 1 + 1e-9


def test_an_answer_anywhere_around_a_window_edge():
    sentence = "The bridge was built by Marta Olsen in stone. "
    rows = [
        {
            "question": "Who built the bridge?",
            "context": FILLER * 3 + "so " * n + sentence + FILLER * 4,
        }
        for n in range(24)
    ]
    found = Reader("mini", max_length=64, overlap=16, max_question=16).read(
        load(rows), top=1
    )
    assert set(found["text"]) == {"Marta Olsen"}


@pytest.mark.parametrize(
    "context",
    [
        "   Ann\r\n  Lee   won\r\nthe prize.",
        "🎉🎉 Zoe\u0308 Rene\u0301e 👩‍🚀 won the internationalisation prize.",
        "去年的比赛在北京举行，冠军是来自上海的李明，他获得了一枚金牌和很多奖金，全家人都非常高兴。",
    ],
)
def test_offsets_are_in_the_users_own_string(each, context):
    found = ask(each, "Who won?", context, no_answer=False)
    assert len(found) == 10
    for span in found.itertuples():
        assert (
            context[span.start : span.end] == span.text == span.text.strip() != context
        )
        for cut in (span.start, span.end):
            assert not re.match(
                "[a-zA-Z][a-z\u0301\u0308]|[\u0301\u0308][a-z]",
                context[max(cut - 1, 0) : cut + 1],
            )


def test_empty_and_one_word_passages(each):
    found = each.read(
        load([{"question": "Who?", "context": text} for text in ("", " \n", "Ann")]),
        no_answer=False,
    )
    assert found[["id", "text", "probability"]].to_numpy().tolist() == [["3", "Ann", 1]]


def test_a_long_question_is_shortened_with_one_warning():
    rows = [
        {"question": f"Who won {n} " + "really " * 600, "context": "Ann won."}
        for n in range(3)
    ]
    with pytest.warns(UserWarning, match="first 64 tokens") as caught:
        assert Reader("mini").read(load(rows))["id"].nunique() == 3
    assert len([warning for warning in caught if "tokens" in str(warning.message)]) == 1


def test_robertas_limit_is_512(strong):
    with pytest.raises(InputError, match="at most 512"):
        ask(Reader(strong.name, max_length=514), "Who?", "Ann")


def test_top_batch_size_and_order_change_nothing(reader, few, candidates, monkeypatch):
    monkeypatch.setattr(batches, "_CPU_BATCH_TOKENS", 1)
    again = reader.read(few[::-1], top=5).merge(candidates, on=["id", "rank"])
    assert len(again) == 200
    assert again["text_x"].equals(again["text_y"])
    assert np.allclose(
        again["probability_x"], again["probability_y"], atol=1e-4, rtol=0
    )


def test_a_passage_is_tokenised_once():
    fresh, context = Reader("mini"), "Ann won the prize."
    fresh.read(
        load([{"question": f"Who won {n}?", "context": context} for n in range(500)])
    )
    assert fresh.encoder.windower.passage.cache_info().misses == 1


def test_work_grows_in_step_with_the_passage(reader):
    windower = reader.encoder.windower
    short, long = (
        reader.encoder.work(windower.windows("Who?", windower.passage(FILLER * n)))
        for n in (1000, 10_000)
    )
    assert long / short == pytest.approx(10, rel=0.03)


def test_bf16_is_close_but_is_another_setting(reader, few, candidates):
    rough = Reader("mini", precision="bf16")
    both = rough.read(few, top=1).merge(candidates, on=["id", "rank"])
    assert (both["text_x"] == both["text_y"]).mean() >= 0.9
    assert rough.settings != reader.settings


def test_no_answer_is_on_only_where_it_is_known_and_needed(reader, strong, few):
    none = load(
        [
            {
                "question": "Who invented radio?",
                "context": "Cats sleep a lot.",
                "answers": [],
            }
        ]
    )
    assert grade(none, strong.read(none))["correct"][0]
    assert not strong.uses_no_answer(few)
    assert strong.uses_no_answer(few.assign(answers=None))
    with pytest.warns(UserWarning, match="tinyroberta"):
        assert not reader.uses_no_answer(none)


def test_a_checkpoint_without_an_answer_head_is_refused(tiny_base):
    with pytest.raises(InputError, match="no trained answer head.*postabs train"):
        ask(Reader(tiny_base), "Who?", "Ann")


def test_a_pickle_is_never_loaded(tmp_path, reader):
    reader.encoder.model.config.save_pretrained(tmp_path)
    reader.encoder.checkpoint.tokenizer().save_pretrained(tmp_path)
    torch.save({}, tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match="safetensors"):
        ask(Reader(tmp_path), "Who?", "Ann")


def test_a_gpu_out_of_memory_says_what_to_do(reader, monkeypatch):
    def exhausted(**_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(reader.encoder.model, "forward", exhausted)
    with pytest.raises(MemoryError, match="bf16"):
        ask(reader, "Who?", "Ann")


def test_anything_with_read_is_a_reader(few):
    class FirstWords:
        def read(self, questions):
            assert "answers" not in questions
            rows = [
                (q.id, q.context.split()[n], 0.2 * (n + 1))
                for q in questions.itertuples()
                for n in (0, 1)
            ]
            return pd.DataFrame(rows, columns=["id", "text", "probability"])

    done = run(few, FirstWords(), ["merge", "reranker"])
    assert done.candidates.loc[0, ["text", "rank", "start", "end"]].tolist() == [
        "tide",
        1,
        4,
        8,
    ]
    assert done.result().methods == ["merge", "reranker"]
