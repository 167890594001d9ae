STUDY ?= studies/demo.toml
PYTHON_VERSION := $(shell cat .python-version)
IS_REQUIRED_PYTHON := -c 'import sys; sys.exit("%d.%d" % sys.version_info[:2] != "$(PYTHON_VERSION)")'
# The first interpreter of that version, on the PATH or managed by uv.
PYTHON ?= $(shell for python in python$(PYTHON_VERSION) python3 \
	"$$(uv python find --system $(PYTHON_VERSION) 2>/dev/null)"; do \
	"$$python" $(IS_REQUIRED_PYTHON) 2>/dev/null && echo "$$python" && break; done)
BIN := .venv/bin
VENV_STAMP := .venv/python-$(PYTHON_VERSION).stamp
DEV_STAMP := .venv/dev.stamp
LOCAL_STAMP := .venv/local.stamp
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt

# These apply to the requested target, and not to a sub-make.
MAKEOVERRIDES :=
unexport ARGS STUDY

.PHONY: demo demo-real install setup setup-local plan collect build validate stats report \
	test pytest lint bench lock

demo: $(DEV_STAMP)
	$(BIN)/storyprobe run "$(STUDY)"

demo-real: $(LOCAL_STAMP)
	$(BIN)/storyprobe run studies/real.toml

# Puts `storyprobe` and its `dbt` on the PATH, as in `make install EXTRAS=local,embed`.
install: $(VENV_STAMP)
	$(BIN)/uv tool install --quiet --python $(BIN)/python --constraints constraints.txt \
		--compile-bytecode --reinstall-package storyprobe --with-executables-from dbt-core \
		".$(if $(EXTRAS),[$(EXTRAS)])"

setup: $(DEV_STAMP)

setup-local: $(LOCAL_STAMP)

plan collect: $(DEV_STAMP)
	$(BIN)/storyprobe $@ "$(STUDY)" $(ARGS)

build: $(DEV_STAMP)
	$(BIN)/storyprobe build $(ARGS)

# Without STUDY=, these cover every study in the warehouse.
validate stats report: $(DEV_STAMP)
	$(BIN)/storyprobe $@ $(if $(filter file,$(origin STUDY)),,"$(STUDY)") $(ARGS)

test: $(DEV_STAMP)
	$(MAKE) --jobs=2 lint pytest ARGS="$(ARGS)"

pytest: $(DEV_STAMP)
	$(BIN)/pytest -n auto --dist loadgroup $(ARGS)

lint: $(DEV_STAMP)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/sqlfluff lint models dbt_project/tests

bench: $(DEV_STAMP)
	$(BIN)/python -m benchmarks $(ARGS)

# `make lock ARGS=--upgrade` takes the latest releases.
lock: $(VENV_STAMP)
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal \
		--python-version $(PYTHON_VERSION) $(ARGS) --no-header --no-annotate --quiet --output-file constraints.txt

$(VENV_STAMP):
	@"$(PYTHON)" $(IS_REQUIRED_PYTHON) 2>/dev/null || { echo "storyprobe needs Python $(PYTHON_VERSION):" \
		"get it from python.org or with 'uv python install $(PYTHON_VERSION)', then run make again." >&2; \
		exit 1; }
	"$(PYTHON)" -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv
	touch $@

$(DEV_STAMP): $(VENV_STAMP) pyproject.toml constraints.txt
	$(INSTALL) --compile-bytecode --editable ".[dev,embed]"
	$(BIN)/python -m compileall -q storyprobe collectors analysis
	touch $@

# UV_TORCH_BACKEND=cpu selects torch's smaller build for CPUs. Most of torch is never imported,
# so its bytecode is compiled on demand.
$(LOCAL_STAMP): $(DEV_STAMP)
	$(INSTALL) --editable ".[local]"
	touch $@
