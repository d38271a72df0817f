PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m uv pip install --quiet --compile-bytecode --python $(BIN)/python
ISAACLAB ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/botrail_usd/isaaclab-3.0.0
USDVIEW ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/botrail_usd/usdview-25.11
OPCUA_CLIENT ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/botrail_usd/node-opcua-2.143.0

.PHONY: demo test test-slow test-examples test-isaaclab test-plc test-viewers lint wheel-check schemas stages docs pictures clean

## Set up, and bake the pick cell kinematically and on PyBullet.
demo: $(VENV)/.base
	$(BIN)/botrail-usd demo --engine bullet --out out/pick_cell_bake.usdc

## Set up, and run all but the slow tests, on every engine that installs here.
test: $(VENV)/.dev
	$(BIN)/python -m pytest -q -n 2 -m "not slow"

## Run the tests that `make test` leaves out, as each takes about 10 s or more.
test-slow: $(VENV)/.dev
	$(BIN)/python -m pytest -q -n 2 -m slow

## Run the palletizer and the CNC cell in full, on every engine.
test-examples: $(VENV)/.dev
	$(BIN)/python -m pytest -q -n 2 tests/quoting/whole_examples.py

## Install Isaac Lab, on the CPU and apart from all else, and run handed-off cells in it. Needs micromamba.
test-isaaclab: $(VENV)/.dev
	bash .ci/install-isaaclab "$(ISAACLAB)" $(BIN)/python
	ISAACLAB_PYTHON="$(abspath $(ISAACLAB))/bin/python" $(BIN)/python -m pytest -q tests/isaaclab/real

## Install usdview, Xvfb and Chromium, and drive the viewers in them. Needs Debian's packages and micromamba.
test-viewers: $(VENV)/.dev
	bash .ci/install-viewers "$(USDVIEW)"
	USDVIEW_PROGRAM="$(abspath $(USDVIEW))/bin/usdview" $(BIN)/python -m pytest -q tests/viewers

## Install libmodbus and node-opcua, and have each of them run a served cell. Needs Debian's packages and npm.
test-plc: $(VENV)/.dev
	bash .ci/install-plc-clients "$(OPCUA_CLIENT)"
	NODE_PATH="$(abspath $(OPCUA_CLIENT))/node_modules" $(BIN)/python -m pytest -q -n 2 tests/plc/real

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

## Run the demo from the wheel with the newest libraries, and from a git URL with the lowest that are allowed.
wheel-check: $(VENV)/.dev
	bash .ci/check-wheel $(abspath $(BIN))/python

## Write the schema plugin again, after an edit to schemas/schema.usda.
schemas: $(VENV)/.dev
	$(BIN)/python schemas/generate.py

## Write the stages of the palletizer and the CNC cell again, after an edit to their examples or to the parts.
stages: $(VENV)/.base
	$(BIN)/python tests/quoted_cells.py

## Write the schema and API references again, after an edit to a schema, a signature or a docstring.
docs: $(VENV)/.base
	$(BIN)/python docs/reference/schemas.py
	$(BIN)/python docs/reference/api.py

## Draw the README's pictures again. The one of the studio needs Chromium.
pictures: $(VENV)/.dev
	$(BIN)/python docs/pictures/make.py

clean:
	rm -rf $(VENV) out dist

$(VENV)/.base: pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=...")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv
	$(INSTALL) --editable .
	$(BIN)/python -m compileall -q botrail_usd
	touch $@

$(VENV)/.dev: $(VENV)/.base
	$(INSTALL) --editable '.[dev]'
	$(INSTALL) --editable '.[dev,physx]' || echo "PhysX does not install here, so the tests run on PyBullet alone."
	touch $@
