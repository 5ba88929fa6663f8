PYTHON ?= python3
BIN := .venv/bin
FOLDERS := assets cli models pipeline sql

.PHONY: demo test lint bench lowest constraints

demo: .venv/installed
	$(BIN)/ehrvec demo

# Many tests start a new Python, which would compile the source each time where bytecode is not written.
test: .venv/installed
	$(BIN)/python -m compileall -q api $(FOLDERS)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/installed build/typed/ehrvec
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/sqlfluff lint sql --processes 2
	PYTHONPATH=build/typed $(BIN)/lint-imports --no-cache

bench: .venv/installed
	$(BIN)/python benchmarks/run.py $(ONLY)

# The tests again, with each dependency at the lower bound that pyproject.toml gives it. This downloads several GB.
lowest:
	$(PYTHON) -m venv --clear build/lowest
	grep -oE '"[a-z0-9-]+>=[0-9.]+' pyproject.toml | tr -d '"' | sed 's/>=/==/' > build/lowest/constraints.txt
	build/lowest/bin/pip install --quiet --constraint build/lowest/constraints.txt --editable '.[dev]'
	OMP_NUM_THREADS=1 build/lowest/bin/pytest --numprocesses 2 --dist loadfile

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# mypy and import-linter read folders, not the editable install's import hook.
build/typed/ehrvec: api
	mkdir -p $@
	for path in $(FOLDERS) api/*.py api/py.typed; do ln -sfn ../../../$$path $@/$$(basename $$path); done

# Pin what is installed now.
constraints:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt
