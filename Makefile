# Each recipe is a plain command. On Windows, copy it and write .venv\Scripts\python for $(PY).
PYTHON ?= python$(shell cat .python-version)
PY = .venv/bin/python

.PHONY: demo test lab figures results bench gpu models study

demo: .venv/ready
	$(PY) -m postabs run --out runs/demo

# Two processes of one thread each. A file stays in one, as a notebook's cells must.
test: export OMP_NUM_THREADS = 1
test: .venv/ready
	$(PY) -m pytest --numprocesses 2 --dist loadfile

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

models: BASE = cross-encoder/ms-marco-MiniLM-L6-v2@233902d25c440f23af6f7d6e94d2946bac0bee0a
models: .venv/ready
	$(PY) -m postabs train reader squad-train-seen --out postabs/weights/mini
	$(PY) -m postabs train retop squad-train-seen --limit 26000 --out postabs/weights/mini-retop
	$(PY) -m postabs train retop squad-train-seen --limit 44000 --context once --base $(BASE) --rank 48 --batch-size 16 --precision bf16 --out postabs/weights/mini-retop-once
	$(PY) -m postabs train reranker squad-train-heldout --out postabs/weights/mini-reranker
	$(PY) -m postabs train calibrator squad-train-heldout --out postabs/weights/mini-calibrator
	$(PY) -m postabs train fuse squad-train-heldout --precision int8 --out postabs/weights/mini-fuse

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
