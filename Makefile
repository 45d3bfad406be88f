PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
CLIENT_VERSION := 2.1.358
CLIENT := .cache/client-$(CLIENT_VERSION)
CODEX_VERSION := 0.177.3
CODEX := .cache/codex-$(CODEX_VERSION)
OPENCODE_VERSION := 1.19.5
OPENCODE := .cache/opencode-$(OPENCODE_VERSION)
PI_VERSION := 1.10.0
PI := .cache/pi-$(PI_VERSION)
CCUSAGE_VERSION := 20.0.24
CCUSAGE := .cache/ccusage-$(CCUSAGE_VERSION)
NODE_VERSION := 24.16.0
NODE := $(if $(shell command -v micromamba),.cache/node-$(NODE_VERSION))
ACTIONLINT_VERSION := 1.7.12
ACTIONLINT := $(if $(NODE),.cache/actionlint-$(ACTIONLINT_VERSION))
DEMO := .cache/demo
INSTALLED := .cache/installed
PRICE_TOOLS := .cache/prices
SQLITE_VERSION := 3.34.0
SQLITE := .cache/sqlite-$(SQLITE_VERSION)

# Tests start thousands of processes, each of which would otherwise compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-long test-old-sqlite e2e format bench compile-prices import-prices check-prices price-tools pictures reference

# It has an environment of its own, without the development tools.
demo: $(DEMO)/.ready
	$(DEMO)/bin/tokenbook demo

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n auto --durations 10

# Many more rounds of the property, fuzz and stress tests, and the tests that are marked long.
# Some of those need Firefox.
test-long: $(READY)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[firefox]'
	EXAMPLES=300 STRESS_ROUNDS=30 $(BIN)/pytest -n auto -m '' --timeout 1800 $(ONLY)
	$(MAKE) e2e ONLY='-m long' ORIGINS='wheel git'

# The oldest SQLite that we support, from conda-forge, loaded in the place of the system's.
test-old-sqlite: $(READY)
	scripts/with-sqlite $(SQLITE_VERSION) $(SQLITE) $(BIN)/python \
		-m pytest -n auto $(or $(ONLY),tests/ledger tests/engine/test_keys_add_up.py)

# Private copies of Claude Code, Codex, OpenCode and pi, against mock APIs, and of ccusage.
# Needs Linux, npm, tmux, git and ip. pi needs Node 22.19 or later: conda-forge's if there is
# micromamba, else your own.
e2e: $(READY) $(addsuffix /.ready,$(CLIENT) $(CODEX) $(OPENCODE) $(PI) $(CCUSAGE) $(NODE) $(ACTIONLINT))
	scripts/install-copies $(BIN)/python $(INSTALLED) $(or $(ORIGINS),wheel)
	scripts/offline CLIENT_PREFIX="$(CURDIR)/$(CLIENT)" CODEX_PREFIX="$(CURDIR)/$(CODEX)" \
		OPENCODE_PREFIX="$(CURDIR)/$(OPENCODE)" PI_PREFIX="$(CURDIR)/$(PI)" \
		CCUSAGE_PREFIX="$(CURDIR)/$(CCUSAGE)" INSTALLED="$(CURDIR)/$(INSTALLED)" \
		ACTIONLINT="$(if $(ACTIONLINT),$(CURDIR)/$(ACTIONLINT)/bin/actionlint)" \
		PI_NODE="$(if $(NODE),$(CURDIR)/$(NODE)/bin/node,$$(node --print process.execPath))" \
		$(BIN)/pytest -n auto e2e $(ONLY)

format: $(READY)
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format --quiet .

bench: $(READY)
	$(BIN)/python -m benchmarks.run $(ONLY)

reference: $(READY)
	$(BIN)/python scripts/reference.py
	$(BIN)/python scripts/agents_table.py

# Needs Chromium on PATH.
pictures: $(READY)
	$(BIN)/python scripts/pictures.py

compile-prices: $(READY)
	$(BIN)/python scripts/compile_prices.py

import-prices: price-tools
	PYTHONPATH=src $(PRICE_TOOLS)/bin/python scripts/import_prices.py
	$(MAKE) compile-prices

check-prices: price-tools
	PYTHONPATH=src $(PRICE_TOOLS)/bin/python scripts/compare_prices.py

# The latest of both, apart from our own libraries. Of litellm, only its data file is read.
price-tools:
	$(PYTHON) -m venv $(PRICE_TOOLS)
	$(PRICE_TOOLS)/bin/pip install --quiet --upgrade genai-prices msgspec
	$(PRICE_TOOLS)/bin/pip install --quiet --upgrade --no-deps --no-compile litellm

$(READY): pyproject.toml constraints.txt $(wildcard bin/*)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

$(DEMO)/.ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(DEMO)
	$(DEMO)/bin/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable .
	touch $@

$(CLIENT)/.ready: PACKAGE := @anthropic-ai/claude-code@$(CLIENT_VERSION)
$(CODEX)/.ready: PACKAGE := @openai/codex@$(CODEX_VERSION)
$(OPENCODE)/.ready: PACKAGE := opencode-ai@$(OPENCODE_VERSION)
$(PI)/.ready: PACKAGE := @earendil-works/pi-coding-agent@$(PI_VERSION)
$(CCUSAGE)/.ready: PACKAGE := ccusage@$(CCUSAGE_VERSION)
$(addsuffix /.ready,$(CLIENT) $(CODEX) $(OPENCODE) $(PI) $(CCUSAGE)):
	npm install --loglevel error --no-audit --no-fund --ignore-scripts --prefix $(@D) $(PACKAGE)
	touch $@

.cache/actionlint-$(ACTIONLINT_VERSION)/.ready:
	rm -rf $(@D)
	micromamba create --yes --quiet --prefix "$(CURDIR)/$(@D)" \
		--override-channels --channel conda-forge actionlint=$(ACTIONLINT_VERSION)
	touch $@

.cache/node-$(NODE_VERSION)/.ready:
	rm -rf $(@D)
	micromamba create --yes --quiet --prefix "$(CURDIR)/$(@D)" \
		--override-channels --channel conda-forge nodejs=$(NODE_VERSION)
	touch $@
