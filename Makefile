PYTHON ?= python3
BIN := .venv/bin
LINKED := build/typing/foldwise

.PHONY: demo test lint typing

demo: .venv/installed
	$(BIN)/foldwise demo

test: .venv/installed
	OMP_WAIT_POLICY=passive $(BIN)/pytest -n 2 --dist loadfile

lint: .venv/installed typing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd build/typing && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../mypy -p foldwise
	cd build/typing && ../../$(BIN)/lint-imports --no-cache ../../pyproject.toml

# mypy, import-linter and editors don't follow the package-dir mapping of pyproject.toml.
typing:
	rm -rf $(LINKED) && mkdir -p $(LINKED)
	for path in app/* cohort evaluation training ensembles explain; do ln -s ../../../$$path $(LINKED)/; done
	ln -s ../../../mlflow/integration $(LINKED)/mlflow

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -e ".[dev]"
	touch $@
