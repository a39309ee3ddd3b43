"""Checkpoints that are laid out, or stored, unlike BERT in safetensors."""

import shutil
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

import postabs
from postabs.models.batches import model_inputs

T5 = "google/flan-t5-small"


@pytest.fixture
def xlnet(sample, tmp_path):
    text = " ".join([*sample["context"], *sample["question"]])
    special = ["<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>", "<mask>"]
    pieces = sorted({"▁", *text, *(f"▁{word}" for word in text.split())})
    vocabulary = [(piece, -1.0) for piece in special + pieces]
    tokenizer = transformers.XLNetTokenizer(vocab=vocabulary)
    config = transformers.XLNetConfig(
        vocab_size=len(tokenizer), d_model=16, n_layer=2, n_head=2, d_inner=16
    )
    transformers.XLNetModel(config).save_pretrained(tmp_path / "xlnet")
    tokenizer.save_pretrained(tmp_path / "xlnet")
    return str(tmp_path / "xlnet")


def test_xlnet_gets_the_inputs_and_the_null_score_of_its_own_tokenizer(
    xlnet, sample, tmp_path
):
    postabs.train_reader(sample.head(4), tmp_path / "out", xlnet, rank=0, layers=1)
    reader = postabs.Reader(tmp_path / "out", no_answer=True)
    windower = reader.encoder.windower
    row = sample.iloc[0]
    (window,) = windower.windows(row["question"], windower.passage(row["context"]))
    ours = model_inputs([window], windower.pad_id, reader.encoder.model.config)
    tokenizer = transformers.AutoTokenizer.from_pretrained(xlnet)
    theirs = tokenizer(
        row["question"], row["context"], return_token_type_ids=True, return_tensors="pt"
    )
    for name, tensor in theirs.items():
        assert ours[name].equal(tensor), name

    output = reader.encoder.model(**theirs)
    at_cls = output.start_logits[0, -1] + output.end_logits[0, -1]
    found = reader.read(sample.head(30))  # beside longer windows, so that it is padded
    assert found["null_score"][0] == pytest.approx(float(at_cls), abs=1e-5)

    unanswerable = postabs.load(
        [{"question": "Who?", "context": "Rain.", "answers": []}]
    )
    ((window, target),) = postabs.reader_examples(unanswerable, windower)
    assert window.ids[list(target)].tolist() == [tokenizer.cls_token_id] * 2


def test_longformer_can_keep_its_first_layers(strong, sample, tmp_path):
    tokenizer = strong.encoder.checkpoint.tokenizer()
    config = transformers.LongformerConfig(
        vocab_size=len(tokenizer),
        hidden_size=16,
        num_hidden_layers=3,
        num_attention_heads=2,
        intermediate_size=16,
        attention_window=[8, 16, 32],
        max_position_embeddings=514,
        type_vocab_size=1,
    )
    transformers.LongformerModel(config).save_pretrained(tmp_path / "base")
    tokenizer.save_pretrained(tmp_path / "base")
    base = str(tmp_path / "base")
    postabs.train_reader(sample.head(4), tmp_path / "out", base, layers=2, rank=2)
    reader = postabs.Reader(tmp_path / "out")
    assert len(reader.read(sample.head(2))) == 20
    assert reader.encoder.model.config.attention_window == [8, 16]


@pytest.fixture
def old_t5(tmp_path):
    """Flan-T5 as older models are stored: a pickle, and a SentencePiece file."""
    folder = tmp_path / "old"
    folder.mkdir()
    for name in ("config.json", "tokenizer_config.json", "spiece.model"):
        shutil.copyfile(hf_hub_download(T5, name), folder / name)
    weights = load_file(hf_hub_download(T5, "model.safetensors"))
    torch.save(weights, folder / "pytorch_model.bin")
    return folder


def test_an_old_checkpoint_is_refused_until_it_is_converted(old_t5, sample, cli):
    with pytest.raises(postabs.InputError, match="postabs convert"):
        postabs.as_reader(old_t5).read(sample.head(1))
    assert cli("convert", old_t5, "--out", "new").status == 0
    assert Path("new/tokenizer.json").exists()
    found = postabs.as_reader("new").read(sample.head(2))
    expected = postabs.as_reader(T5).read(sample.head(2))
    assert found["text"].equals(expected["text"])
    assert np.allclose(found["probability"], expected["probability"])

    again = cli("convert", old_t5, "--out", "new")
    assert again.status == 2
    assert "exists already" in again.err


def test_converting_builds_nothing_but_tensors(tiny_base, cli):
    folder = shutil.copytree(tiny_base, Path("old"))
    (folder / "model.safetensors").unlink()
    torch.save({"weight": Fraction(1, 2)}, folder / "pytorch_model.bin")
    done = cli("convert", folder, "--out", "new")
    assert done.status == 2
    assert "holds more than tensors" in done.err
    assert not Path("new").exists()
