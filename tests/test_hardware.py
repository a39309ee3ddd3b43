import pytest
import torch
import transformers

from postabs.models import hardware
from postabs.models.batches import token_logits
from postabs.models.checkpoints import Checkpoint

CPU = torch.device("cpu")
pytestmark = pytest.mark.skipif(
    not torch.backends.mkldnn.is_available(), reason="needs oneDNN"
)


@pytest.fixture(params=["AVX2", "AVX512"])
def without_bf16(request, monkeypatch):
    """Choose layers as each kind of CPU would. They run on any."""
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: request.param)
    monkeypatch.setattr(hardware, "has_fast_bf16", lambda device: False)


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("bf16", 0.05)])
def test_the_chosen_layers_give_plain_torchs_logits_and_cost(
    without_bf16, reader, few, precision, tolerance
):
    windower, checkpoint = reader.encoder.windower, reader.encoder.checkpoint
    windows = [
        windower.windows(q.question, windower.passage(q.context))[0]
        for q in few[:4].itertuples()
    ]
    plain = checkpoint.span_model().eval().to(hardware.DTYPES[precision])
    ours = hardware.for_inference(checkpoint.span_model(), precision, CPU)
    for found, expected in zip(
        *(token_logits(model, windows, 0) for model in (ours, plain)), strict=True
    ):
        assert abs(found - expected).mean() < tolerance
    assert hardware.multiply_adds(ours) == hardware.multiply_adds(plain)
    assert isinstance(ours.qa_outputs, hardware.WidenedLinear) == (precision == "bf16")


def test_a_widened_layer_rounds_as_bf16_does(without_bf16):
    torch.manual_seed(0)
    plain, inputs = (
        torch.nn.Linear(384, 384).bfloat16(),
        torch.randn(64, 384).bfloat16(),
    )
    ours = hardware.for_inference(torch.nn.Sequential(plain), "bf16", CPU)
    exact = inputs.double() @ plain.weight.double().T + plain.bias.double()
    assert (ours(inputs) == exact.bfloat16()).float().mean() > 0.99


def test_widening_leaves_a_tied_embedding_in_bf16(without_bf16):
    checkpoint = Checkpoint("google-t5/t5-small")
    model = checkpoint.load(transformers.AutoModelForSeq2SeqLM)[0]
    assert model.lm_head.weight is model.shared.weight
    model, tokenizer = (
        hardware.for_inference(model, "bf16", CPU),
        checkpoint.tokenizer(),
    )
    inputs = tokenizer("translate English to French: Thank you.", return_tensors="pt")
    output = model.generate(**inputs, max_new_tokens=8)
    assert (
        model.dtype == torch.bfloat16 and "merci" in tokenizer.decode(output[0]).lower()
    )


def test_a_full_gpu_is_explained_and_other_errors_pass():
    for error in (
        torch.OutOfMemoryError("CUDA out of memory"),
        RuntimeError("MPS backend out of memory (MPS allocated: 9.00 GB)"),
    ):
        with pytest.raises(MemoryError, match="smaller"), hardware.explaining_memory():
            raise error
    with pytest.raises(RuntimeError, match="shape"), hardware.explaining_memory():
        raise RuntimeError("wrong shape")
