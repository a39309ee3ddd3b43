import numpy as np
import pytest
import torch

import postabs

pytestmark = pytest.mark.skipif(
    not torch.accelerator.is_available(), reason="needs a GPU"
)


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-3), ("bf16", 0.1)])
def test_the_gpu_reads_as_the_cpu_does(sample, precision, tolerance):
    gpu = postabs.Reader("mini", precision=precision)
    found, expected = (
        gpu.read(sample, top=1),
        postabs.Reader("mini", device="cpu").read(sample, top=1),
    )
    assert gpu.encoder.model.device.type != "cpu"
    assert (found["text"] == expected["text"]).mean() >= 0.95
    assert np.allclose(found["probability"], expected["probability"], atol=tolerance)


def test_training_on_the_gpu_learns(sample, tmp_path):
    postabs.train_reader(sample, tmp_path / "reader", epochs=15)
    found = postabs.Reader(tmp_path / "reader").read(sample)
    assert postabs.evaluate(sample, found)["reader"]["correct"].mean() > 0.7


def test_every_method_decides_as_on_the_cpu(few):
    methods = ["retop", "reranker"]
    gpu = postabs.run(few, "mini", methods).attempts
    cpu = postabs.run(few, postabs.Reader("mini", device="cpu"), methods).attempts
    assert (gpu["text"] == cpu["text"]).mean() >= 0.95
    assert np.allclose(gpu["confidence"], cpu["confidence"], atol=0.03)


@pytest.mark.parametrize("rank", [24, 0])
def test_retop_learns_on_the_gpu(sample, tmp_path, rank):
    history = postabs.train_retop(sample, tmp_path / "retop", epochs=8, rank=rank)
    assert history["loss"].iloc[-1] < history["loss"].iloc[0] / 2
