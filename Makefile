PYTHON ?= python3
VENV ?= .venv
DIR ?= sample_corpus
QUERY ?= Why did the press stand still, and what does its new belt cost?
CORPUS ?= sample_corpus

export PATH := $(abspath $(VENV))/bin:$(PATH)
KONTEXTUAL := $(VENV)/bin/kontextual
# The tests start thousands of processes, each of which would otherwise compile all the source.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo serve test test-all lint bench

# Status 3 means that some files failed, which the summary has just explained.
demo: $(VENV)/ready
	$(KONTEXTUAL) ingest "$(DIR)" || test $$? = 3
	$(KONTEXTUAL) status
	$(KONTEXTUAL) retrieve --budget 900 --path "$(DIR)" "$(QUERY)"

serve: $(VENV)/ready
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -e ".[server,mcp]"
	$(KONTEXTUAL) serve "$(DIR)"

test: $(VENV)/ready
	$(VENV)/bin/python3 -m pytest -n auto --dist worksteal -m "not slow"

test-all: $(VENV)/ready
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -e ".[all]"
	$(VENV)/bin/python3 -m pytest -n auto --dist worksteal

lint: $(VENV)/ready
	$(VENV)/bin/pip install --quiet -e ".[lint,all]"
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(VENV)/bin/lint-imports

bench: $(VENV)/ready .venv-peers/ready
	$(VENV)/bin/pip install --quiet -e ".[all]"
	$(VENV)/bin/python3 -m tests.benchmarks --peers .venv-peers/bin/python $(ONLY:%=--only %) $(CORPUS)
	$(if $(ONLY),,$(VENV)/bin/python3 -m tests.benchmarks.containers)

$(VENV)/ready: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -e ".[test]"
	touch $@

.venv-peers/ready:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet kreuzberg==4.10.4 "markitdown[all]==0.1.10" \
		llama-index-core==0.14.26 llama-index-readers-file==0.8.0 \
		llama-index-retrievers-bm25==0.8.0 docx2txt ebooklib html2text nbconvert
	touch $@
