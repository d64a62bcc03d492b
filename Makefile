# Each target does its own set-up. To choose the interpreter: make run PYTHON=python3.12
# To choose the port: make run PORT=8081

BIN := .venv/bin
RUNNABLE := .venv/.runnable
INSTALLED := .venv/.installed
NODE_MODULES := node_modules/.installed
JS_BUILT := client-js/dist/index.js
HAS_NODE := $(shell command -v npm >/dev/null && node -p 'process.features.require_module || ""')
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate
PYTEST := $(BIN)/pytest --dist loadfile --no-loadscope-reorder --durations 10

.PHONY: run test test-slow test-tools postgres lint lint-python lint-js js types village village-phone bench limits crowd chaos rooms channels cost voice pin

run: $(RUNNABLE)
	@$(BIN)/offhours install-postgres
	$(BIN)/offhours serve --demo $(if $(PORT),--port $(PORT))

test: test-tools
	$(PYTEST) -n 4 -m "not slow"

test-slow: test-tools
	$(PYTEST) -n 3 -m slow

test-tools:
	@$(MAKE) --silent --jobs 2 postgres js

postgres: $(INSTALLED)
	@$(BIN)/offhours install-postgres --for-tests

lint: lint-python lint-js

lint-python: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-js: js
	$(if $(HAS_NODE),npm run --silent lint)

# Building the TypeScript package is also its strict type check.
js: $(if $(HAS_NODE),$(JS_BUILT))
	$(if $(HAS_NODE),,@echo "There is no Node.js 20.19 or later, so the TypeScript package is left out.")

$(JS_BUILT): $(NODE_MODULES) client-js/tsconfig.json $(shell find client-js/src)
	npm run --silent build --workspace client-js
	@touch $@

types: $(INSTALLED) $(NODE_MODULES)
	$(BIN)/python scripts/print_openapi.py | npm run --silent types > client-js/src/rest/schema.ts
	$(BIN)/python scripts/print_openapi.py | $(BIN)/python scripts/write_client_types.py > client/offhours_client/types.py

village: js
	npm start --workspace examples/village/web

village-phone: js
	npm run phone --workspace examples/village/web

bench: postgres
	$(BIN)/python -m benchmarks.load $(ARGS)

limits: postgres
	$(BIN)/python -m benchmarks.limits $(ARGS)

crowd: postgres
	$(BIN)/python -m benchmarks.crowd $(ARGS)

chaos: postgres
	$(BIN)/python -m benchmarks.chaos $(ARGS)

rooms: postgres
	$(BIN)/python -m benchmarks.rooms $(ARGS)

channels: postgres
	$(BIN)/python -m benchmarks.channels $(ARGS)

cost: postgres
	$(BIN)/python -m benchmarks.cost $(ARGS)

voice: postgres
	$(BIN)/python -m benchmarks.voice $(ARGS)

# Versions that still fit pyproject.toml stay. To move them all: make pin UPGRADE=1
pin:
	@sh scripts/make-venv.sh
	$(COMPILE) $(if $(UPGRADE),--upgrade) --extra dev pyproject.toml -o requirements-dev.txt
	$(COMPILE) --constraint requirements-dev.txt pyproject.toml -o requirements.txt

$(RUNNABLE): pyproject.toml requirements.txt
	@sh scripts/make-venv.sh
	$(BIN)/uv pip install --python $(BIN)/python --requirement requirements.txt --editable .
	@touch $@

$(INSTALLED): pyproject.toml client/pyproject.toml requirements-dev.txt
	@sh scripts/make-venv.sh
	$(BIN)/uv pip install --python $(BIN)/python --compile-bytecode --requirement requirements-dev.txt --editable . --editable client
	@touch $@

# The engines' install scripts only fetch GPU binaries, which nothing here needs.
$(NODE_MODULES): package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund --loglevel error
	@touch $@
