# Each recipe is a plain command. On Windows, copy it and write .venv\Scripts\python for $(PY).
PYTHON ?= python$(shell cat .python-version)
PY = .venv/bin/python

.PHONY: demo test lab figures results bench gpu models study

demo: .venv/ready
	$(PY) -m postabs run --out runs/demo

test: .venv/ready
	$(PY) -m pytest

lab: .venv/ready
	$(PY) -m jupyterlab notebooks

# With STUDY=DIR, it draws what `postabs study --out DIR` recorded, into DIR/figures.
figures: .venv/ready
	$(PY) notebooks/run_all.py $(if $(STUDY),--study "$(STUDY)") $(if $(METHOD),--method "$(METHOD)")

results: .venv/ready
	$(PY) docs/build_results.py

bench: .venv/ready .venv-peer/ready
	$(PY) benchmarks/run.py

gpu: .venv/ready .venv-peer/ready
	$(PY) -m pytest tests/test_gpu.py
	$(PY) benchmarks/run.py reading precision training

models: .venv/ready
	$(PY) -m postabs train reader squad-train-seen --out postabs/weights/mini
	$(PY) -m postabs train retop squad-train-seen --limit 26000 --out postabs/weights/mini-retop
	$(PY) -m postabs train reranker squad-train-heldout --out postabs/weights/mini-reranker
	$(PY) -m postabs train calibrator squad-train-heldout --out postabs/weights/mini-calibrator
	$(PY) -m postabs train fuse squad-train-heldout --precision bf16 --out postabs/weights/mini-fuse

study: .venv/ready
	$(PY) -m postabs study --out data/recorded

.venv/ready: pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv --clear .venv
	$(PY) -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

.venv-peer/ready:
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/python -m pip install --quiet $(shell grep ^torch== constraints.txt) "transformers==4.57.*"
	touch $@
