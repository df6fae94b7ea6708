# `make demo` and `make test` set up whatever they need, inside this folder: uv, a suitable Python and the locked packages.
UV := $(or $(shell command -v uv 2>/dev/null),.tools/bin/uv)

# pyenv shows uv only its default Python, which may be another, so offer it pyenv's builds of the one we need.
PYENV_PYTHONS := $(wildcard $(shell pyenv root 2>/dev/null)/versions/$(shell cat .python-version)*/bin)
export PATH := $(PATH)$(subst $() :,:,$(addprefix :,$(PYENV_PYTHONS)))

.PHONY: setup demo test lint docs

setup: $(UV)
	$(UV) sync --locked --compile-bytecode --quiet

demo: setup
	.venv/bin/itemfair demo

test: setup
	OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses auto --dist worksteal --quiet

lint: setup
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

docs: setup
	.venv/bin/python -m docs.build

.tools/bin/uv:
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv
