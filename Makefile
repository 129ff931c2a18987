PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
# Beside the environment's own packages, since TensorFlow imports JAX if it finds it.
JAX := $(abspath $(VENV))/jax

.PHONY: demo docs test test-slow test-cluster test-jax lint

demo: $(VENV)/.installed
	$(BIN)/harness run diabetes

docs: $(VENV)/.installed
	$(BIN)/python docs/generate_api.py

test: lint
	$(BIN)/pytest -m "not slow"

test-slow: test-cluster test-jax
	$(BIN)/pytest -m slow --ignore tests/cluster

test-cluster: $(VENV)/.installed-dev
	$(BIN)/pytest tests/cluster

test-jax: $(VENV)/.installed-dev $(JAX)
	KERAS_BACKEND=jax PYTHONPATH=$(JAX) $(BIN)/pytest tests/test_layers.py tests/test_fast_path.py \
		tests/test_builtin_tasks.py::test_a_saved_winner_repeats_its_score_in_a_new_process_and_is_monotone

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	touch $@ $(VENV)/.installed

$(JAX): constraints.txt | $(BIN)/python
	$(INSTALL) --upgrade --no-deps --target $@ jax jaxlib
	touch $@
