PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
BUILD = .venv/bin/jupyter-book build . --all -W -n --keep-going

.PHONY: book pdf test test-site test-install lint lab edit refresh benchmark studies

book: .venv/extra-book
	rm -rf _build/html _build/.doctrees
	$(BUILD)

pdf: .venv/extra-book
	rm -rf _build/latex _build/.doctrees
	$(BUILD) --builder pdflatex

test: .venv/extra-test
	OMP_NUM_THREADS=1 .venv/bin/pytest --nbval -n 2 --dist loadscope

test-site: book .venv/extra-dev
	.venv/bin/pytest -m browser tests

test-install: book .venv/extra-test
	.venv/bin/pytest -m install tests

lint: .venv/extra-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

# A reader's notebooks. Only a missing one has a rule, so no edit is ever overwritten.
COPIES = $(patsubst book/%,notebooks/%,$(wildcard book/*.ipynb))
$(filter-out $(wildcard $(COPIES)),$(COPIES)): book
	mkdir -p notebooks
	cp _build/cumrob-notebooks/$(@F) $@

lab: .venv/extra-notebooks $(COPIES)
	.venv/bin/jupyter lab notebooks

edit: .venv/extra-edit
	.venv/bin/jupyter lab book

NOTEBOOK ?= book/*.ipynb
refresh: .venv/extra-notebooks
	.venv/bin/jupyter nbconvert --inplace --execute --ExecutePreprocessor.record_timing=False $(NOTEBOOK)
	.venv/bin/jupyter nbconvert --inplace --coalesce-streams $(NOTEBOOK)

benchmark: .venv/extra-benchmark
	.venv/bin/python benchmarks/speed.py

studies: .venv/extra-test
	PYTHONPATH=tests .venv/bin/python benchmarks/monte_carlo.py
	.venv/bin/python benchmarks/false_alarms.py

.venv/bin/pip:
	$(PYTHON) -m venv .venv

# Each target installs only the extra of pyproject.toml that it needs.
.venv/extra-%: pyproject.toml | .venv/bin/pip
	.venv/bin/pip install --quiet --editable ".[$*]"
	touch $@
