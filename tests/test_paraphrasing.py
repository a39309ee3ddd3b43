"""Each kind of paraphraser, and the filter that they share."""

import pytest
import torch
import transformers
from stand_in import StandIn

import postabs
from postabs.models.generative.steps import CausalSteps, TreeSteps
from postabs.models.paraphrasing import cache
from postabs.models.paraphrasing.causal import CausalRewriter
from postabs.models.paraphrasing.paraphraser import keeps_meaning

QUESTION = "Which city was occupied by the army?"


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "cached_assets_path", lambda *_, **__: tmp_path)


def asking(*questions):
    return postabs.load([{"question": text, "context": "c"} for text in questions])


@pytest.mark.parametrize(
    "rewrite",
    ["Who won in 1991?", "Who didn't win in 1990?", "Where was it won in 1990?"],
)
def test_numbers_negation_and_what_is_asked_must_stay(rewrite):
    assert keeps_meaning("Who won in 1990?", "In 1990, who was the winner?")
    assert not keeps_meaning("Who won in 1990?", rewrite)


def test_the_default_paraphraser_and_its_cache(reader, monkeypatch):
    questions = asking(QUESTION, "Why " + "so very long " * 40 + "?")
    table = postabs.EnsembleMean().paraphrases(questions, reader)
    counts = table["id"].value_counts() - 1
    assert counts[questions["id"][0]] >= 3
    assert counts[questions["id"][1]] == 0
    assert "Which city was taken over by the army?" in table["paraphrase"].tolist()
    assert table["paraphrase"].is_unique
    assert table["similarity"].min() >= 0.9

    monkeypatch.delattr(CausalRewriter, "_write_batch")
    assert postabs.EnsembleMean().paraphrases(questions, reader).equals(table)


def test_the_stored_paraphrases_are_the_models_own(reader):
    stored = postabs.tables.sample_paraphrases()
    question = "Which wood is used for the neck?"
    live = postabs.EnsembleMean().paraphrases(asking(question), reader)[1:]
    expected = stored["paraphrase"][stored["question"] == question]
    assert live["paraphrase"].tolist() == expected.tolist()


@pytest.mark.parametrize("model", ["google/flan-t5-base", "openai-community/gpt2"])
def test_other_checkpoints_stand_in(reader, model):
    method = postabs.EnsembleMean(model, min_similarity=0)
    table = method.paraphrases(asking(QUESTION), reader)
    assert len(table) >= 2
    assert table["work"][0] > 0


def test_a_reader_cannot_paraphrase(reader):
    with pytest.raises(postabs.InputError, match="mini: does not write text"):
        postabs.EnsembleMean("mini").paraphrases(asking(QUESTION), reader)


def test_a_server_paraphrases(reader, tmp_path, monkeypatch):
    questions = asking("Which city is Q1?")
    rewrite = "What city is Q1?"
    said = [("Rephrased:", 0.9), (f" {rewrite}", 0.9)]
    monkeypatch.setenv("POSTABS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with StandIn(says=lambda request: said) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.address)
        method = postabs.EnsembleMean("openai:m", n=3)
        written = method.paraphrases(questions, reader)["paraphrase"]
        assert written[1:].tolist() == [rewrite]
        assert method.attempt(questions, reader.read(questions), reader)["cost"][0] > 0
        assert "model-2025-01-01" in method.provenance().revision


def test_a_bart_checkpoint_paraphrases(strong, reader, few, candidates, tmp_path):
    sizes = {
        f"{side}_{name}": size
        for side in ("encoder", "decoder")
        for name, size in [("layers", 1), ("attention_heads", 2), ("ffn_dim", 16)]
    }
    config = transformers.BartConfig(d_model=16, **sizes)
    transformers.BartForConditionalGeneration(config).save_pretrained(tmp_path / "bart")
    strong.encoder.checkpoint.tokenizer().save_pretrained(tmp_path / "bart")
    method = postabs.EnsembleMean(str(tmp_path / "bart"), n=3)
    attempts = method.attempt(few[:2], candidates, reader)
    # Untrained, it writes nonsense, which is dropped: the question alone is left.
    own = candidates.query("rank == 1")["probability"].head(2)
    assert attempts["confidence"].tolist() == own.tolist()
    assert (attempts["work"] > 0).all()


@pytest.mark.parametrize("family", TreeSteps.FAMILIES)
@torch.inference_mode()
def test_one_shared_sequence_gives_what_separate_rows_do(family):
    sizes = {"num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 8}
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=50,
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=2,
        initializer_range=0.5,
        **sizes,
    )
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    prompts = [[5, 6, 7, 8], [5, 6, 9], [5, 6, 7, 8], [5, 6, 7, 8, 3, 4]]
    tree = TreeSteps(model, prompts)
    rows = CausalSteps(model, prompts)
    for parents in ([0, 1, 1, 3, 2], [4, 2, 2], [1]):
        assert torch.allclose(tree.logprobs, rows.logprobs, atol=1e-4)
        for steps in (tree, rows):
            steps.advance(torch.tensor(parents), torch.arange(len(parents)) + 10)
    assert torch.allclose(tree.logprobs, rows.logprobs, atol=1e-4)
