# Each target sets up what it needs, under .venv and build/. All need Python 3.11 or later, and Java 17 or 21.
PYTHON ?= python3
VENV ?= .venv
BUILD ?= build
OUT ?= demo
ARGS ?=

BIN := $(VENV)/bin
PYTEST = AFFINITY_BUILD=$(abspath $(BUILD)) $(1)/bin/python -m pytest $(ARGS)
# pip would take minutes for each of the further environments.
UV := $(BIN)/uv
ARCHIVE := $(BUILD)/affinity-env.tar.gz
PACKAGE := pyproject.toml $(shell find affinity -type f -not -name '*.pyc')

.DELETE_ON_ERROR:
.PHONY: help demo test lint test-spark35 test-cluster test-airflow test-wheel test-all cluster demo-cluster pack clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "%-14s %s\n", $$1, $$2}' Makefile

demo: $(VENV)/.runtime ## Find the communities planted in a synthetic capture
	$(BIN)/affinity demo --out '$(OUT)'

test: $(VENV)/.dev ## Run the tests that need no cluster; ARGS goes to pytest
	$(call PYTEST,$(VENV))

lint: $(VENV)/.dev ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-spark35: $(BUILD)/spark35/.ready ## Run the Spark tests on Spark 3.5, which needs Python 3.11 and Java 17
	$(call PYTEST,$(BUILD)/spark35) -m 'spark and not cluster and not airflow'

test-cluster: $(VENV)/.dev $(ARCHIVE) ## Run on throw-away HDFS and YARN daemons
	$(call PYTEST,$(VENV)) -m cluster tests/cluster

test-airflow: $(VENV)/.dev $(ARCHIVE) $(BUILD)/airflow/.ready ## Run the DAGs in Airflow, against those daemons
	$(call PYTEST,$(VENV)) -m airflow tests/airflow

test-wheel: $(UV) ## Build the wheel, and use it outside the checkout
	bash .ci/wheel.sh $(abspath $(UV)) $(abspath $(BIN)/python)

test-all: lint test test-spark35 test-cluster test-airflow test-wheel ## All of the above

cluster: $(VENV)/.dev ## Keep the throw-away cluster running until Ctrl-C
	AFFINITY_BUILD=$(abspath $(BUILD)) $(BIN)/python -m tests.cluster.daemons $(ARGS)

demo-cluster: $(VENV)/.dev $(ARCHIVE) ## Submit a synthetic capture to the throw-away cluster
	AFFINITY_BUILD=$(abspath $(BUILD)) PATH="$(abspath $(BIN)):$$PATH" \
		$(BIN)/python -m tests.cluster.daemons -- bash conf/docker/yarn-demo.sh $(ARCHIVE) '$(OUT)'

pack: $(ARCHIVE) ## Pack Python, affinity and its libraries for spark-submit --archives

clean: ## Remove the environments and archives
	rm -rf '$(BUILD)' '$(VENV)'

$(UV):
	@$(PYTHON) -c 'import sys; sys.exit("affinity needs Python 3.11 or later: try make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv

# pip, not uv, so that a first run follows the index and proxy that pip is set up for.
$(VENV)/.runtime: pyproject.toml | $(UV)
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml | $(UV)
	$(BIN)/python -m pip install --quiet --editable '.[dev,toolbox]'
	@touch $@

$(BUILD)/spark35/.ready: pyproject.toml conf/requirements-spark35.txt | $(UV)
	$(UV) venv --quiet --clear --python $(BIN)/python $(@D)
	$(UV) pip install --quiet --python $(@D) --editable '.[dev,toolbox]' -r conf/requirements-spark35.txt
	@touch $@

$(BUILD)/airflow/.ready: conf/airflow/requirements.txt | $(UV)
	$(UV) venv --quiet --clear --python $(BIN)/python $(@D)
	$(UV) pip install --quiet --python $(@D) -r $<
	@touch $@

$(ARCHIVE): $(PACKAGE) conf/pack.sh | $(UV)
	bash conf/pack.sh $(UV) $(BIN)/python $@
