PYTHON ?= python3
OLD_PYTHON ?= python3.11
BIN := .venv/bin
READY := .venv/.ready
FAIRSEQ := .venv/.fairseq
GENSIM := .venv/.gensim
PEERS := .venv/.peers
OLD_PEERS := .venv/old-peers/.ready
PYTEST := $(BIN)/pytest --numprocesses=auto --maxprocesses=4

.PHONY: setup demo test test-long lint docs bench gpu

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# The tests run real fairseq and gensim.
$(FAIRSEQ): $(READY) plugins/workbench_mt/fairseq_engine/adjustments.py
	WORKBENCH_FAIRSEQ_PYTHON= $(BIN)/workbench setup fairseq
	touch $@

$(GENSIM): $(READY)
	$(BIN)/workbench setup gensim
	touch $@

demo: setup
	$(BIN)/workbench demo

test: $(FAIRSEQ) $(GENSIM)
	$(PYTEST) -m 'not long'

# Random kills, whole experiments, Spark (which needs Java), the wheel and the tutorial.
test-long: setup
	$(PYTEST) -m long --dist=worksteal

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: setup
	$(BIN)/python docs/reference.py

$(PEERS): $(FAIRSEQ) $(GENSIM)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[bench]'
	touch $@

# These two have no build for a recent Python.
$(OLD_PEERS): $(READY)
	$(OLD_PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet kenlm systran-align
	touch $@

bench: $(PEERS) $(OLD_PEERS)
	for benchmark in benchmarks/[a-z]*.py; do $(BIN)/python $$benchmark || exit; done

gpu: $(PEERS)
	$(BIN)/python -c 'import torch; assert torch.cuda.is_available(), "torch sees no GPU"'
	$(BIN)/pytest tests/neural -k cuda
	$(BIN)/python benchmarks/training.py
	$(BIN)/python benchmarks/decoding.py
