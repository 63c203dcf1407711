PYTHON ?= python3
BIN := .venv/bin
# For `make benchmark`. docs/speed.md lists the others.
PARTS ?= evidence targets commands stages libraries

.PHONY: demo install test lint benchmark

demo: .venv/installed
	$(BIN)/bench run demo-semantic
	$(BIN)/bench run demo-mass

install: .venv/installed

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

benchmark: .venv/installed-dev
	@for part in $(PARTS); do $(BIN)/python tests/benchmarks/$$part.py || exit; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@ .venv/installed
