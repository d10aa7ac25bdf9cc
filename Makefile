PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-integration lint benchmark

demo: .venv/installed
	$(BIN)/gridherd sandbox -- sh examples/primes/run.sh

test: .venv/installed-test
	$(BIN)/pytest -q -n auto --maxprocesses 8 tests/unit tests/end_to_end

test-integration: .venv/installed-test
	$(BIN)/pytest -q -rs tests/integration

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/scheduler_pass.py
	$(BIN)/python benchmarks/reports.py
	$(BIN)/gridherd sandbox --simulate --hosts 1000 --slots 8 -- $(BIN)/python benchmarks/measure.py gridengine fill_s
	$(if $(TRACE),$(BIN)/python benchmarks/replay.py "$(TRACE)",@echo "To replay a workload too, give TRACE=FILE")

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml $(wildcard bin/*) | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	touch $@
