PYTHON ?= python3
BIN := .venv/bin

.PHONY: bytecode demo test test-integration test-judges fuzz lint bench bench-features snapshots spool-fixture

demo: .venv/installed
	$(BIN)/gridherd sandbox -- sh examples/primes/run.sh

# More workers than two cores, as the end-to-end tests often wait.
test: .venv/installed-test bytecode
	$(BIN)/pytest -q -n 4 --dist worksteal tests/unit tests/end_to_end

test-integration: .venv/installed-test test-judges
	$(BIN)/pytest -q -rs tests/integration/differential
	$(BIN)/pytest -q -rs -n 3 --dist loadfile tests/integration $(addprefix --ignore tests/integration/,judges differential)
	$(BIN)/pytest -q --postgres $(addprefix tests/unit/test_,spool.py journal.py qacct.py retention.py stored_formats.py)

# More workers than cores, as the clients mostly sleep between their polls.
test-judges: .venv/installed-test bytecode .venv/judges/installed
	$(BIN)/pytest -q -rs -n 4 --dist worksteal tests/integration/judges

fuzz: .venv/installed-fuzz
	PYTHONPATH=tests $(BIN)/python -m fuzz $(FUZZ)

snapshots: .venv/installed-test
	PYTHONPATH=tests $(BIN)/python -m promises snapshots

spool-fixture: .venv/installed-test
	PYTHONPATH=tests $(BIN)/python -m promises spool

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# For example: make bench BENCH="gridherd xargs hyperqueue --rounds 1"
bench: .venv/installed-bench bytecode
	$(BIN)/python benchmarks/compare.py $(BENCH)

bench-features: .venv/installed-test bytecode
	$(BIN)/python benchmarks/scheduler_pass.py
	$(BIN)/python benchmarks/growth.py
	$(BIN)/python benchmarks/reports.py
	$(BIN)/python benchmarks/condor_reports.py
	$(BIN)/python benchmarks/classads.py
	$(BIN)/python benchmarks/submit.py
	$(BIN)/python benchmarks/policy.py
	$(BIN)/python benchmarks/transfer.py
	$(BIN)/python benchmarks/logs_and_dags.py
	$(BIN)/python benchmarks/api.py
	$(BIN)/python benchmarks/uploads.py
	$(BIN)/python benchmarks/dashboard.py
	$(BIN)/python benchmarks/monitoring.py
	$(BIN)/python benchmarks/overview.py
	$(BIN)/python benchmarks/failover.py
	$(BIN)/python benchmarks/scale.py
	tests/peers/slurm --hosts 2 --slots 4 --tuned -- $(BIN)/python benchmarks/routes.py slurm
	tests/peers/htcondor --slots 8 --tuned -- $(BIN)/python benchmarks/routes.py htcondor
	$(if $(TRACE),$(BIN)/python benchmarks/replay.py "$(TRACE)",@echo "To replay a workload too, give TRACE=FILE")

# As pip does for a wheel. With PYTHONDONTWRITEBYTECODE, each command would compile the sources anew.
bytecode: .venv/installed
	$(BIN)/python -m compileall -q src

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml $(wildcard bin/*) | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	touch $@

# An environment of their own, so that the clients' pins do not choose what gridherd is tested with.
.venv/judges/installed: pyproject.toml | $(BIN)/pip
	$(PYTHON) -m venv .venv/judges
	.venv/judges/bin/python -m pip install --quiet --disable-pip-version-check --editable '.[judges]'
	touch $@
