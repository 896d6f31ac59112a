PYTHON ?= python3
BIN := .venv/bin
# Without a C++ compiler, the cxx extra brings one.
COMPILER := $(shell [ -n "$$CXX" ] || command -v g++ >/dev/null || command -v clang++ >/dev/null || echo ,cxx)

.PHONY: demo bytecode test lint bench

demo: .venv/installed
	$(BIN)/ututil run --mode pv --block-dim 8
	$(BIN)/ututil diff model/pv/add_custom
	@echo; echo "Now a kernel with a bug. Both commands below are meant to exit with status 1."
	$(BIN)/ututil run examples/faulty --block-dim 8 --simulator_data_path .ututil/faulty/model --data_path .ututil/faulty/data; [ $$? = 1 ]
	$(BIN)/ututil diff .ututil/faulty/model; [ $$? = 1 ]

# Tests and benchmarks start many processes, which are slow where PYTHONDONTWRITEBYTECODE is set.
bytecode: .venv/installed-dev
	$(BIN)/python -m compileall -q ututil simulators dumps

test: bytecode
	$(BIN)/pytest -q -n auto

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: bytecode
	$(BIN)/pip install -q -e ".[bench]"
	$(BIN)/python benchmarks/all.py

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e ".$(if $(COMPILER),[cxx])"
	touch $@

.venv/installed-dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e ".[dev$(COMPILER)]"
	touch $@ .venv/installed
