PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-quick serve lint docs install

run: install
	$(BIN)/leanref setup
	$(BIN)/leanref up --port 0 -- $(BIN)/leanref check catalog

serve: install
	$(BIN)/leanref setup
	$(BIN)/leanref up

test: install
	$(BIN)/leanref setup
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

QUICK := catalog export files scoring store syntax tracks cli/test_help.py lint/test_waivers.py \
	service/test_ceilings.py service/test_items.py test_docs.py workers/test_shares.py

test-quick: install
	$(BIN)/pytest --quick --numprocesses 2 --dist loadfile -rfE $(addprefix tests/,$(QUICK))

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	PYTHONPATH=scripts $(BIN)/python -m reference
	$(BIN)/mkdocs build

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
