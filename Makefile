PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint services

run: .venv/installed
	$(BIN)/tunery run examples/support_tickets.csv --label intent --budget 3m

test: .venv/installed
	$(BIN)/pytest -q

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# PostgreSQL and an S3-compatible server, for the tests of the team's MLflow server.
services: .venv/services/bin/weed

.venv/services/bin/weed: | .venv/installed
	micromamba create --quiet --yes --prefix "$(CURDIR)/.venv/services" --channel conda-forge postgresql seaweedfs=4.18

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
