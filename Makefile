PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test serve lint install

run: install
	$(BIN)/leanref setup
	$(BIN)/leanref up --port 0 -- $(BIN)/leanref check catalog

serve: install
	$(BIN)/leanref setup
	$(BIN)/leanref up

test: install
	$(BIN)/leanref setup
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The lock lets two set-ups run at once. The stamp comes last, so an interrupted one starts again.
install:
	@flock Makefile $(MAKE) --no-print-directory --silent .venv/installed

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "leanref needs Python 3.11 or newer: make PYTHON=python3.12")'
	echo "Installing Python packages into .venv" >&2
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements.lock
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --editable .
	touch $@
