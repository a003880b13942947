PYTHON ?= python3
BIN := .venv/bin
OBD := .cache/data/obd
FETCH := $(BIN)/python examples/open-bandit/fetch.py $(OBD)

.PHONY: demo paper test lint

demo: .venv/.installed
	$(BIN)/opelint check examples/logs.parquet examples/policies.parquet \
		--report review.html --report review.md

paper: .venv/.installed
	$(FETCH)
	$(BIN)/python examples/open-bandit/reproduce.py $(OBD) --reports reviews

test: .venv/.installed-dev
	@test -d "$${OPELINT_TEST_DATA:-../shared/data}/obd" || $(FETCH) \
		|| echo "Going on without the Open Bandit Dataset."
	$(BIN)/pytest -q -n auto --dist loadgroup

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/.installed
