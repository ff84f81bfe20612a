PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test lint bench services constraints

## The whole pipeline on a simulated market. `make demo ARGS="--duration 30s"` stops by itself.
demo: .venv/.installed
	$(BIN)/tickmood demo $(ARGS)

## Tests that need a server skip, saying why, until `make services` has installed it.
test: .venv/.installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

## Rewrites docs/benchmarks.md. `make bench ARGS=sentiment` runs one.
bench: .venv/.installed-dev
	$(PIP) --editable '.[bench]'
	$(BIN)/python -m benchmarks $(ARGS)

services:
	scripts/kafka.sh install
	scripts/install-services.sh

## Pins the development environment as it is now.
constraints: .venv/.installed-dev
	$(BIN)/pip freeze --exclude-editable | sed 's/+.*//' > constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(PIP) --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(PIP) --editable '.[dev]'
	touch $@ .venv/.installed
