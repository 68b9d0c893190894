PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt
# Without the policy, torch's idle threads spin on the other process's core.
PYTEST := env OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest --numprocesses 2 --dist loadfile
BENCHMARKS ?= periodontal_accuracy periodontal_ablation periodontal_fine_tuning periodontal_speed \
	plaque_accuracy plaque_outlines plaque_ablation plaque_speed \
	node_speed outputs_speed review_speed export_speed fault_run endurance

.PHONY: demo install test test-full bench

demo: install
	$(BIN)/gumline demo

install: .venv/installed

test: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(PYTEST) -m "not (interop or packaging or eval_data)"

test-full: .venv/installed-dev
	PYTHON=$(PYTHON) tests/interop/install-peers
	tests/interop/isolated $(PYTEST) -m "interop $(if $(GUMLINE_EVAL_DATA),or,and not) eval_data"
	$(BIN)/pytest -m packaging

bench: .venv/installed-dev
	$(PIP) --editable ".[bench]"
	PYTHON=$(PYTHON) tests/interop/install-peers
	for name in $(BENCHMARKS); do tests/interop/isolated $(BIN)/python -m tests.benchmarks.$$name || exit 1; done

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable ".[dev]"
	touch $@ .venv/installed
