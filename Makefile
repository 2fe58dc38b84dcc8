# Every target does its own set-up. docs/development.md explains them.

PYTHON ?= python3
WORKERS ?= 10

BIN := .venv/bin
VENV := .venv/installed
CLUSTER := $(BIN)/python -m hack.cluster
NAMED := $(if $(CLUSTER_NAME),--name $(CLUSTER_NAME))

# uv trusts only its own certificates unless told otherwise, which fails behind a company's proxy.
export UV_SYSTEM_CERTS := true

.NOTPARALLEL:
.PHONY: help crashes soak failover demo gauntlet test bench lint unit cluster reload cluster-down tools test-tools generate format constraints

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-14s %s\n", $$1, $$2}' Makefile

demo: cluster ## Break a real CronJob and watch it recover
	@$(BIN)/python -m hack.demo

test: lint cluster test-tools ## Run every check and every test
	@$(BIN)/python -m compileall -q operator  # The tests start it often, and Python may be told to cache nothing.
	$(BIN)/pytest --numprocesses $(WORKERS) --dist worksteal $(ARGS)

bench: tools ## Measure speed and memory against the limits; ARGS=--help lists the rows and sizes
	@$(BIN)/python -m hack.bench $(ARGS)

gauntlet: cluster ## Inject faults into real programs, and print the scorecard
	@$(BIN)/python -m hack.gauntlet $(ARGS)

crashes: cluster ## Kill the operator at every write, delete at every phase, and cut it off for two minutes
	CRASH_POINTS=all OUTAGE_SECONDS=120 $(BIN)/pytest --numprocesses 3 -rP \
		tests/cluster/test_crashes.py tests/cluster/test_deletions.py tests/cluster/test_api_faults.py $(ARGS)

failover: cluster ## Time the hand-over between two replicas
	@$(BIN)/python -m hack.endurance.failover $(ARGS)

soak: cluster ## Churn for ten minutes, and check that memory, tasks and connections stay flat
	@$(BIN)/python -m hack.endurance.soak $(ARGS)

lint: tools ## Check style, types, layers and generated files
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python hack/generate.py --check

unit: tools test-tools ## Run the tests that need no cluster
	$(BIN)/pytest -m "not cluster" $(ARGS)

cluster: $(VENV) ## Start a local cluster that runs this checkout's operator
	@$(CLUSTER) up $(NAMED)

reload: cluster ## Put changed code, CRDs and chart into that cluster

cluster-down: $(VENV) ## Remove the cluster
	@$(CLUSTER) down $(NAMED)

generate: tools ## Rewrite the generated files
	$(BIN)/python hack/generate.py

format: $(VENV) ## Format the code
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

constraints: $(VENV) ## Pin new dependencies; ARGS=--upgrade moves every pin
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make constraints" --output-file constraints.txt $(ARGS)

tools: $(VENV)
	@$(CLUSTER) tools

test-tools: $(VENV)
	@$(CLUSTER) test-tools
	@bash hack/test-tools.sh

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv

$(VENV): pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraints constraints.txt --group dev --editable ".[mcp,model,profile]"
	@touch $@
