"""A model gives the same scores on every load, or is refused."""

import json
import shutil

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

import postabs
from postabs import InputError
from postabs.data.shipped import MINI_BASE, MINI_LAYERS
from postabs.models.checkpoints import Checkpoint

TINY = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 64,
}


@pytest.fixture
def base(tiny_base, tmp_path):
    return shutil.copytree(tiny_base, tmp_path / "base")


@pytest.fixture
def train(sample, tmp_path):
    def trained(base, **settings):
        settings = {"rank": 2} | settings
        postabs.train_reader(sample.head(4), tmp_path / "out", str(base), **settings)
        return tmp_path / "out"

    return trained


def edit(path, **changes):
    content = json.loads(path.read_text("utf-8"))
    path.write_text(json.dumps(content | changes), "utf-8")


def drop_weights(path, part):
    weights = load_file(path)
    save_file({name: w for name, w in weights.items() if part not in name}, path)


def test_an_adapter_merges_as_peft_merges_it():
    from peft import PeftModel

    mini = Checkpoint("mini")
    base = Checkpoint(MINI_BASE).span_model(layers=MINI_LAYERS, new_head=True)
    expected = PeftModel.from_pretrained(base, mini.folder, torch_device="cpu")
    found = mini.span_model().state_dict()
    for name, weight in expected.merge_and_unload().state_dict().items():
        assert torch.equal(found[name], weight), name


@pytest.mark.parametrize(
    "family", ["bert", "roberta", "deberta-v2", "albert", "t5", "gpt2", "qwen2"]
)
def test_a_folder_with_no_tokenizer_files_is_refused(family, tmp_path):
    transformers.AutoConfig.for_model(family).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="tokenizer files"):
        Checkpoint(tmp_path).tokenizer()


def test_another_models_tokenizer_is_refused(base, few):
    config = transformers.BertConfig(vocab_size=100, **TINY)
    transformers.BertForQuestionAnswering(config).save_pretrained(base)
    with pytest.raises(InputError, match="another model's"):
        postabs.Reader(base).read(few)


def test_weights_of_another_shape_are_refused(base, train):
    edit(base / "config.json", intermediate_size=16)
    with pytest.raises(InputError, match="another shape"):
        train(base)


@pytest.mark.parametrize("rank", [0, 2])
def test_training_refuses_layers_and_weights_that_the_base_lacks(base, train, rank):
    with pytest.raises(InputError, match="has 2 layers"):
        train(base, layers=3, rank=rank)
    with pytest.raises(InputError, match="keeps its 4 layers"):
        train("mini", layers=2, rank=rank)
    drop_weights(base / "model.safetensors", "position_embeddings")
    with pytest.raises(InputError, match="lacks .*position_embeddings"):
        train(base, rank=rank)


def test_a_head_of_several_layers_is_saved_whole(base, train, few):
    config = transformers.BigBirdConfig(
        vocab_size=30522, attention_type="original_full", sep_token_id=102, **TINY
    )
    transformers.BigBirdModel(config).save_pretrained(base)
    out = train(base)
    first, second = (postabs.Reader(out).read(few.head(2)) for _ in range(2))
    assert first.equals(second)

    # postabs 0.1 saved only the head's last layer.
    drop_weights(out / "adapter_model.safetensors", "qa_classifier.intermediate")
    with pytest.raises(InputError, match="change on every load"):
        postabs.Reader(out).read(few)


def test_an_adapter_deeper_than_its_base_is_refused_on_loading(base, train, few):
    out = train(base)
    edit(out / "postabs.json", layers=3)
    with pytest.raises(InputError, match="has 2 layers"):
        postabs.Reader(out).read(few)


@pytest.mark.parametrize(
    ("file", "change"),
    [
        ("config.json", {"hidden_act": "relu"}),
        ("tokenizer_config.json", {"do_lower_case": False}),
    ],
)
def test_a_changed_setup_shows_though_the_revision_stays(base, train, file, change):
    out = train(base)
    before = Checkpoint(base)
    (base / "results.json").write_text("{}")
    assert postabs.Reader(out).name == str(out)

    edit(base / file, **change)
    after = Checkpoint(base)
    assert after.revision == before.revision
    assert after.setup != before.setup
    with pytest.raises(InputError, match="config or tokenizer has since changed"):
        postabs.Reader(out)


def test_an_adapter_finds_a_base_that_was_moved_with_it(base, train, few, tmp_path):
    out = train(base)
    expected = postabs.Reader(out).read(few.head(2))
    (tmp_path / "moved").mkdir()
    for folder in (base, out):
        shutil.move(folder, tmp_path / "moved" / folder.name)
    assert postabs.Reader(tmp_path / "moved/out").read(few.head(2)).equals(expected)
