PYTHON ?= python3
BIN := .venv/bin
# Three processes on two cores, since a test often waits for a browser or a server.
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses=3 --dist=loadfile --no-loadscope-reorder

# Tests start many Python processes, and each would compile the project afresh.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo install lint quick tools test test-all

demo: install
	$(BIN)/sycoreview demo $(ARGS)

install: .venv/installed

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	SYCOREVIEW_HOME=.tools/home $(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/djlint templates --lint
	.ci/lint-scripts

quick: lint
	$(PYTEST) -m "not slow and not processes"

tools: .venv/installed-dev
	.ci/install-tools

test: lint tools
	$(PYTEST) -m "not slow"
	SYCOREVIEW_TEST_POSTGRES=1 $(PYTEST) -m "postgres and not slow" $$(grep -rl --include='*.py' mark.postgres tests)

test-all: lint tools .tools/real-model/installed .tools/llama-cpp/model.gguf .tools/loaders/installed
	$(PYTEST) --cov --cov-report=
	SYCOREVIEW_TEST_POSTGRES=1 $(PYTEST) --cov --cov-append

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock uv

# Without compiled bytecode, LiteLLM takes 20 seconds to import.
INSTALL := $(BIN)/uv pip install --python .venv --compile-bytecode --constraint requirements.lock --editable

.venv/installed: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) .
	@touch $@

.venv/installed-dev: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) ".[dev]"
	@touch $@

# A small real model's server, for the slow tests. It is large, so it has an environment of its own.
.tools/real-model/installed:
	$(PYTHON) -m venv .tools/real-model
	.tools/real-model/bin/python -m pip install --quiet torch==2.13.0 "transformers[serving]" requests
	@touch $@

# llama.cpp, which enforces a JSON schema, and the same small model in its format. Without conda, its test is skipped.
CONDA := $(shell command -v micromamba || command -v mamba || command -v conda)
.tools/llama-cpp/model.gguf: | $(BIN)/uv
ifneq ($(CONDA),)
	$(CONDA) create --yes --quiet --prefix "$(CURDIR)/$(@D)" --override-channels --channel conda-forge "llama.cpp=*=cpu*"
	$(PYTHON) -m venv .tools/gguf
	$(BIN)/uv pip install --quiet --python .tools/gguf gguf==0.19.0 huggingface-hub
	.tools/gguf/bin/python tests/to_gguf.py HuggingFaceTB/SmolLM2-135M-Instruct $@.part
	mv $@.part $@
endif

# What others load a release with. The product needs none of it.
.tools/loaders/installed:
	$(PYTHON) -m venv .tools/loaders
	.tools/loaders/bin/python -m pip install --quiet pandas==3.1.2 pyarrow==27.0.0 datasets==5.2.0 mlcroissant==1.1.1
	@touch $@

# The peer in `python -m benchmarks.batches calls`.
.tools/inspect/installed: | $(BIN)/uv
	$(PYTHON) -m venv .tools/inspect
	$(BIN)/uv pip install --quiet --python .tools/inspect --compile-bytecode inspect-ai==0.3.298 openai
	@touch $@
