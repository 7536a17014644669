PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lint benchmark

demo: $(INSTALLED)
	$(BIN)/adverso demo --force

# One thread a worker: the tests' models are tiny, and workers that each take every core only get in each other's way.
test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites the tables of docs/performance.md. For some groups or other options: make benchmark ARGS="headline --smoke"
benchmark: $(INSTALLED)
	$(BIN)/python -m benchmarks --folder .benchmarks $(ARGS)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[all,dev]'
	touch $@
