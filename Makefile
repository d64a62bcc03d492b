# Each target does its own set-up. To choose the interpreter: make run PYTHON=python3.12
# To choose the port: make run PORT=8081

BIN := .venv/bin
RUNNABLE := .venv/.runnable
INSTALLED := .venv/.installed
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

.PHONY: run test lint bench limits chaos voice pin

run: $(RUNNABLE)
	@$(BIN)/python -m app.db.embedded run
	$(BIN)/offhours serve --demo $(if $(PORT),--port $(PORT))

test: $(INSTALLED)
	@$(BIN)/python -m app.db.embedded test
	$(BIN)/pytest -n 2 --dist loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(INSTALLED)
	@$(BIN)/python -m app.db.embedded test
	$(BIN)/python -m benchmarks.load $(ARGS)

limits: $(INSTALLED)
	@$(BIN)/python -m app.db.embedded test
	$(BIN)/python -m benchmarks.limits $(ARGS)

chaos: $(INSTALLED)
	@$(BIN)/python -m app.db.embedded test
	$(BIN)/python -m benchmarks.chaos $(ARGS)

voice: $(INSTALLED)
	@$(BIN)/python -m app.db.embedded test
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
