import sys
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import pytest
from hypothesis import settings

import postabs
from postabs.cli import main

SHARED = Path(__file__).parents[2] / "shared" / "data"
plt.switch_backend("agg")
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture
def shared(monkeypatch):
    if not SHARED.is_dir():
        pytest.skip("needs the public data sets in ../shared/data")
    monkeypatch.setenv("POSTABS_DATA", str(SHARED))
    return SHARED


@pytest.fixture(scope="session")
def reader():
    return postabs.Reader("mini")


@pytest.fixture(scope="session")
def strong():
    return postabs.Reader("deepset/tinyroberta-squad2")


@pytest.fixture(scope="session")
def sample():
    return postabs.load("sample")


@pytest.fixture(scope="session")
def candidates(sample, reader):
    return reader.read(sample)


@pytest.fixture(scope="session")
def few(sample):
    return sample.iloc[:40]


@pytest.fixture(scope="session")
def scored(few, reader):
    return postabs.run(
        few, reader, ["retop", "reranker", "merge", "calibrator", "hi", "hi-retop"]
    )


@pytest.fixture(scope="session")
def record():
    return postabs.load_runs()


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setenv(
        "MPLBACKEND", "agg"
    )  # or `main` would leave it set for the notebooks' kernels

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["postabs", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stopped.value.code, out=out, err=err)

    return call


@pytest.fixture(scope="session")
def tiny_base(tmp_path_factory, reader):
    """An untrained two-layer BERT with a real tokenizer."""
    import transformers

    folder = tmp_path_factory.mktemp("tiny-base")
    transformers.set_seed(0)
    config = transformers.BertConfig(
        hidden_size=32, num_hidden_layers=2, num_attention_heads=2, intermediate_size=64
    )
    transformers.BertModel(config).save_pretrained(folder)
    reader.encoder.checkpoint.tokenizer().save_pretrained(folder)
    return str(folder)
