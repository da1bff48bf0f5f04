PYTHON ?= python3
INSTALL = -m pip install --quiet --disable-pip-version-check --editable

.PHONY: demo test lint

demo: .venv-demo/.installed
	.venv-demo/bin/shadeline demo

# Tests against the wall clock run alone; the rest share the cores, a thread each.
test: .venv/.installed
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 .venv/bin/pytest -q --durations=25 -n auto --dist loadscope -m "not realtime"
	.venv/bin/pytest -q -m realtime

lint: .venv/.installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

.venv-demo/.installed: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/python $(INSTALL) .
	touch $@

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/python $(INSTALL) '.[train,dev]'
	touch $@
