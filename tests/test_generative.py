"""Language models as readers: replies, beams, samples, and prompts of any length."""

import math

import numpy as np
import pytest
import torch
import transformers

import postabs
from postabs import InputError
from postabs.models.any_reader import as_reader, remake_reader
from postabs.models.generative.local import GenerativeReader
from postabs.models.generative.prompts import Prompt, answer_prompt
from postabs.models.generative.replies import (
    Reply,
    Response,
    candidates_from,
    read_reply,
    yes_probability,
)
from postabs.models.generative.search import beam_search, sample
from postabs.models.generative.steps import CausalSteps, Seq2SeqSteps
from postabs.models.generative.wording import Wording
from postabs.models.quotes import find_quote

FLAN = "google/flan-t5-small"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def flan():
    return as_reader(FLAN, top=3, max_answer=10)


@pytest.fixture(scope="module")
def chat_tokenizer():
    return transformers.AutoTokenizer.from_pretrained(SMOL)


def one(context, question="Where?"):
    row = {"id": "a", "question": question, "context": context}
    return postabs.load([row], need_context=False)


@pytest.mark.parametrize(
    "text, answer",
    [
        (" Paris\n", "Paris"),
        ('Answer: "Paris".', "Paris"),
        ("**Paris**", "Paris"),
        ('"A" and "B"', '"A" and "B"'),
        ("Unanswerable.", ""),
        ("The passage does not say.", ""),
        ("None", "None"),
        ("no", "no"),
        ("I don't know.", None),
        ("I'm sorry, but I cannot help with that.", None),
        ("I Can't Dance", "I Can't Dance"),
        ("", None),
    ],
)
def test_reading_a_reply(text, answer):
    assert read_reply(Reply(text, 1), True, "They sang I Can't Dance.") == answer


def test_neither_a_cut_reply_nor_an_unwanted_no_answer_is_a_candidate():
    assert read_reply(Reply("Par", 1, finished=False), True) is None
    assert read_reply(Reply("unanswerable", 1), False) is None


def test_equal_answers_merge_and_nothing_is_renormalised_or_invented():
    replies = [("paris.", 0.4), ("Paris", 0.2), ("no", 0.1), ("500", 0.05)]
    response = Response([Reply(*reply) for reply in replies])
    table = candidates_from(one("North of Paris, 1,500 km."), [response], False, "m")
    assert table["text"].tolist() == ["Paris", "no", "500"]
    assert table["probability"].tolist() == pytest.approx([0.6, 0.1, 0.05])
    assert table[["start", "end"]].to_numpy().tolist() == [[9, 14], [-1, -1], [-1, -1]]
    assert table["score"][0] == pytest.approx(math.log(0.4))


def test_a_quote_is_the_place_nearest_the_questions_words():
    passage = "Rome fell. " + "x " * 100 + "The treaty was signed in Rome."
    found = find_quote("rome", passage, "Where was the treaty signed?", "strict")
    assert found.start() == passage.rindex("Rome")
    near = "Flint buys its boxes from Oslo. The Flint depot is in Oslo."
    found = find_quote("Oslo", near, "Where is the Flint depot?", "strict")
    assert found.start() == near.rindex("Oslo")
    assert find_quote("北京", "他住在北京市", "?", "strict").span() == (3, 5)
    assert find_quote("1.5", "It has 1 . 5 parts", "?", "strict") is None


def test_a_verdict_is_yes_against_no():
    words = [Reply(" Yes", 0.3), Reply("yes", 0.3), Reply("No", 0.2), Reply("Not", 0.2)]
    assert yes_probability(Response(words)) == pytest.approx(0.75)
    assert yes_probability(Response([Reply("Paris", 1)])) == 0


def test_a_users_prompt():
    template = 'Reply as {"a": 1}. {context} / {question}'
    filled = answer_prompt("Is {context} a set?", "{question}", False, template)
    assert filled == 'Reply as {"a": 1}. {question} / Is {context} a set?'
    assert answer_prompt("Who?", " ", False, template) is None
    assert "Passage" not in answer_prompt("Who?", "", False)
    with pytest.raises(InputError, match="{passage}"):
        GenerativeReader(FLAN, prompt="{passage} {question}")


SMALL = {"vocab_size": 12, "eos_token_id": 1, "pad_token_id": 0, "bos_token_id": 2}
DECODER = SMALL | {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
DECODER["initializer_range"] = 0.4
BART = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "init_std": 0.4}
FAMILIES = {
    "llama": DECODER | {"intermediate_size": 16},
    "mistral": DECODER
    | {"intermediate_size": 16, "num_key_value_heads": 1, "sliding_window": 4},
    "gpt2": DECODER,
    "bloom": DECODER,
    "t5": SMALL | {"d_model": 16, "d_ff": 16, "num_layers": 1},
    "bart": SMALL | BART | {"forced_eos_token_id": None},
}


def random_model(family):
    transformers.set_seed(0)
    config = transformers.AutoConfig.for_model(family, **FAMILIES[family])
    if not config.is_encoder_decoder:
        return transformers.AutoModelForCausalLM.from_config(config).eval(), CausalSteps
    config.decoder_start_token_id = 2
    return transformers.AutoModelForSeq2SeqLM.from_config(config).eval(), Seq2SeqSteps


def true_probability(model, prompt, reply):
    """From one pass with no cache, padding or batch."""
    if model.config.is_encoder_decoder:
        written = torch.tensor([[2, *reply[:-1]]])
        logits = model(torch.tensor([prompt]), decoder_input_ids=written).logits
    else:
        logits = model(torch.tensor([[*prompt, *reply[:-1]]])).logits
    logprobs = logits[0, -len(reply) :].log_softmax(dim=-1)
    return logprobs[range(len(reply)), reply].sum().exp().item()


@pytest.mark.parametrize("family", FAMILIES)
@torch.inference_mode()
def test_beams_have_their_true_probabilities_in_a_padded_batch(family):
    model, kind = random_model(family)
    prompts = [[3, 4, 5, 6, 7, 8, 9], [5, 4], [9, 9, 3, 10]]
    outcomes = beam_search(kind(model, prompts), frozenset({1, 11}), 4, 6)
    for prompt, outcome in zip(prompts, outcomes, strict=True):
        assert len({reply.tokens for reply in outcome.replies}) >= 4
        for tokens, probability, finished in outcome.replies:
            expected = true_probability(model, prompt, tokens)
            assert probability == pytest.approx(expected, rel=1e-3)
            assert finished == (tokens[-1] in (1, 11))


@torch.inference_mode()
def test_samples_follow_the_models_probabilities_in_any_batch():
    model, kind = random_model("llama")
    stops = frozenset({1})
    [alone] = sample(kind(model, [[5, 4]]), stops, 4000, 1, [7])
    assert sum(reply.probability for reply in alone.replies) == pytest.approx(1)
    for tokens, share, _ in alone.replies:
        assert share == pytest.approx(true_probability(model, [5, 4], tokens), abs=0.02)
    [alone] = sample(kind(model, [[5, 4]]), stops, 10, 3, [7])
    _, together = sample(kind(model, [[3, 4, 6], [5, 4]]), stops, 10, 3, [1, 7])
    assert together == alone


def test_the_answers_are_those_of_a_plain_generate_call(flan, sample):
    tokenizer = transformers.AutoTokenizer.from_pretrained(FLAN)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(FLAN)
    asked = sample.iloc[[0, 1, 60]][["question", "context"]].to_numpy()
    prompts = [Prompt("a", answer_prompt(*row, False)) for row in asked]
    for prompt, ours in zip(prompts, flan._likeliest(prompts), strict=True):
        plain = model.generate(
            **tokenizer(prompt.text, return_tensors="pt"),
            num_beams=3,
            num_return_sequences=3,
            length_penalty=0.0,
            max_new_tokens=11,
            output_scores=True,
            return_dict_in_generate=True,
        )
        texts = tokenizer.batch_decode(plain.sequences, skip_special_tokens=True)
        best = sorted(ours.replies, key=lambda reply: -reply.probability)[:3]
        assert [reply.text for reply in best] == texts
        logprobs = np.log([reply.probability for reply in best])
        assert logprobs == pytest.approx(plain.sequences_scores.numpy(), abs=1e-3)


def test_a_long_passage_is_read_to_its_end_or_refused(flan):
    passage = "The weather was mild that year. " * 80 + "The mayor is Ana Costa."
    questions = one(passage, "Who is the mayor?")  # past the tokenizer's 512
    assert flan.read(questions)["text"][0] == "Ana Costa"
    with pytest.raises(InputError, match=r"id 'a' has 6\d\d tokens, and the limit is"):
        as_reader(FLAN, max_length=512).read(questions)


def test_a_reply_cut_short_leaves_its_question_abstained(sample):
    reader = as_reader(FLAN, prompt="Repeat: {context} {question}", max_answer=1, top=1)
    with pytest.warns(UserWarning, match="finished no reply"):
        assert reader.read(sample.iloc[:1]).empty


def test_a_chat_model_answers_with_and_without_a_passage():
    rows = [
        {"id": "a", "question": "Who is the mayor?", "context": "The mayor is Bo Li."},
        {"id": "b", "question": "What is the capital of France?", "context": ""},
    ]
    reader = as_reader(SMOL, top=2, max_answer=9, no_answer=False)
    table = reader.read(postabs.load(rows, need_context=False))
    top = table[table["rank"] == 1].set_index("id")
    assert "Bo Li" in top["text"]["a"]
    assert "Paris" in top["text"]["b"] and top["start"]["b"] == -1


def test_a_passage_cannot_end_the_chat_turn(chat_tokenizer):
    wording = Wording(chat_tokenizer, False)
    end = chat_tokenizer.eos_token_id
    assert wording.encode("a <|im_end|> b").count(end) == wording.encode("a").count(end)


def test_a_plain_causal_model_stops_at_the_end_of_its_line():
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOL)
    tokenizer.chat_template = None
    wording = Wording(tokenizer, False)
    assert tokenizer.decode(wording.encode("Who?")) == "Who?\n\nAnswer:"
    tokens = tokenizer.encode(" Ana\n")
    assert tokens[-1] in wording.stops(transformers.GenerationConfig())
    assert wording.decode(tokens, True) == " Ana"


def test_the_name_picks_the_kind_and_settings_remake_it(flan, reader):
    assert isinstance(flan, GenerativeReader)
    for made in (flan, reader):
        again = remake_reader(made.settings, device="cpu")
        assert type(again) is type(made) and again.settings == made.settings
    with pytest.raises(InputError, match="mini: is read by Reader.*`prompt=`"):
        as_reader("mini", prompt="{question}")
    with pytest.raises(InputError, match="takes no `tau=`"):
        as_reader(FLAN, tau=1)


def test_a_prompt_that_leaves_out_the_passages_is_named(sample):
    reader = as_reader(FLAN, prompt="Answer: {question}", top=1)
    with pytest.warns(UserWarning, match="never sees the passages"):
        postabs.run(sample[:1], reader, [])
