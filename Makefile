# Each target sets up what it needs, in .venv and .cache.

PYTHON ?= python3
PORT ?= 9092
SEED ?= 1
FUZZ_SECONDS ?= 600

BIN := .venv/bin
TYPED := guardrail streams scripts deploy/grafana deploy/kafka/broker.py

.DEFAULT_GOAL := help
.PHONY: help demo test lint kafka kafka-demo chaos bench fuzz generated picture

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-11s %s\n", $$1, $$2 }' Makefile

# Exit status 1 says that an answer was blocked, which is the point here.
demo: .venv/installed ## Stream the example answers through the gate
	@$(BIN)/guardrail check examples/answers.jsonl || [ $$? -eq 1 ]

test: lint ## Run the linters and the tests (ONLY=tests/guardrail for some)
	$(BIN)/pytest $(ONLY)

lint: .venv/installed-dev ## Run ruff, mypy and the import rules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict $(TYPED)
	$(BIN)/lint-imports

kafka: $(BIN)/python ## Run a local broker until Ctrl-C (PORT=9092; needs Java 17)
	$(BIN)/python deploy/kafka/broker.py --port $(PORT)

kafka-demo: .venv/installed ## Send the examples through a broker and a worker
	$(BIN)/python -m deploy.kafka.demo

chaos: .venv/installed-dev ## Break workers and the broker under load, and check for loss (SEED=1)
	$(BIN)/python -m tests.chaos --seed $(SEED)

bench: .venv/installed-dev ## Measure speed beside other tools (ONLY="streaming scaling" for some)
	$(BIN)/python -m benchmarks $(ONLY)

fuzz: .venv/installed-fuzz ## Fuzz the segmenter and the event reader (FUZZ_SECONDS=600 each)
	for name in $(or $(ONLY),segmenter events); do \
	  mkdir -p .cache/fuzz/$$name && \
	  $(BIN)/python -m tests.fuzz.$$name .cache/fuzz/$$name -artifact_prefix=.cache/fuzz/ \
	    -max_total_time=$(FUZZ_SECONDS) -max_len=600 -timeout=20 -print_final_stats=1 || exit; \
	done

generated: .venv/installed-dev ## Write config/default.yaml, the schemas and the dashboard again
	$(BIN)/python -m scripts.generate
	$(BIN)/python deploy/grafana/dashboard.py > deploy/grafana/dashboards/guardrail.json

picture: .venv/installed ## Draw docs/images/demo.svg again, from a real run
	$(BIN)/python -m scripts.draw_demo

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
	  { echo 'Python 3.11 or later is needed; name it: make PYTHON=python3.12 ...'; exit 2; }
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 2; }

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch .venv/installed $@

# Not in the dev extra: it has no wheel for some platforms, where `make test` must still run.
.venv/installed-fuzz: .venv/installed-dev
	$(BIN)/python -m pip install --quiet --disable-pip-version-check atheris
	@touch $@
