PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: quickstart test lint wheel-check campaign findings

# Certify a matched pair, train three seeds of each group, write a report, and prove one seed's algorithm.
quickstart: .venv/installed
	$(BIN)/python -m verify pair 64,74 64,80
	$(BIN)/python -m study run --preset quickstart --out runs/quickstart
	$(BIN)/python -m study explain runs/quickstart/cells/64_74_w128/seed-000 --out runs/quickstart/program
	$(BIN)/python -m verify check runs/quickstart/program/program.json

test: .venv/installed
	$(BIN)/python -m pytest -q -n 2 --dist loadgroup

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: .venv/installed
	tools/check_install.sh $(BIN)/python

# Continue the campaign of results/plan.md.
campaign: .venv/installed
	$(BIN)/python -m study run --config results/campaign.toml --out results/campaign

# Rebuild docs/findings.md, and the figures of the docs, from the stored readings.
findings: .venv/installed
	$(BIN)/python -m results.findings

.venv/installed: pyproject.toml .python-version
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[test,lint]'
	touch $@
