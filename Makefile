# Each target installs what it needs, and says so on stderr: stdout is the result alone.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
COMPILE := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.10 --upgrade --no-header --no-annotate
WITH_TOOLS := PATH="$(CURDIR)/.tools/node_modules/.bin:$$PATH"
FORGE_TOOLS := .tools/forge
PYTEST := $(WITH_TOOLS) $(BIN)/pytest -n 4 --dist worksteal
HEAVY_TOOLS := .venv/.dev agents system-packages $(FORGE_TOOLS)/.gitlab .tools/wheels/.done
REAL := .tools/real-model
REAL_MODEL := $(REAL)/SmolLM2-360M-Instruct.gguf
REAL_REVIEW := $(WITH_TOOLS) AGENTS="$(AGENTS)" $(BIN)/pytest --quiet --capture=no tests/real_model/real_review.py
WORKFLOWS := $(wildcard .github/workflows/*.yml examples/workflows/*.yml)
MAKEFLAGS += --no-print-directory

.PHONY: demo test test-heavy test-all image-test install-test real-model real-proxy random-trees fuzz lint benchmarks soak pins schema agents system-packages
.NOTPARALLEL:

demo: .venv/.runtime
	@$(BIN)/rerunner install --dir .tools
	@$(WITH_TOOLS) $(BIN)/rerunner demo $(ARGS)

test: .venv/.dev
	@$(BIN)/rerunner install --dir .tools
	@$(PYTEST) -m "not heavy" $(ARGS)

test-heavy: $(HEAVY_TOOLS)
	@$(PYTEST) -m heavy $(ARGS)

test-all: $(HEAVY_TOOLS)
	@$(PYTEST) $(ARGS)

image-test: .venv/.dev
	@tests/image/run $(BIN)/pytest $(ARGS)

install-test: .venv/.dev agents
	@$(BIN)/pytest tests/install/real_install.py --capture=no $(ARGS)

real-model: .venv/.dev agents $(REAL)/llama/.done $(REAL_MODEL)
	@$(REAL_REVIEW) -k test_direct $(ARGS)

real-proxy: .venv/.dev agents $(REAL)/llama/.done $(REAL_MODEL) $(REAL)/litellm/.done
	@$(REAL_REVIEW) -k test_proxied $(ARGS)

random-trees: .venv/.dev agents system-packages
	@$(WITH_TOOLS) RERUNNER_SEEDS=$${RERUNNER_SEEDS:-0-149} $(BIN)/pytest -n 2 tests/agents/test_claude_code_random_trees.py $(ARGS)
	@$(WITH_TOOLS) RERUNNER_SEEDS=$${RERUNNER_SEEDS:-0-24} $(BIN)/pytest -n 2 tests/agents -k "random_trees and not claude_code" $(ARGS)

fuzz: .venv/.dev
	@$(PIP) atheris==3.0.0 >&2
	@for target in $(or $(TARGETS),$$($(BIN)/python -c 'from tests.fuzz.targets import TARGETS; print(*TARGETS)')); do $(BIN)/python -m tests.fuzz.run $$target $(or $(FUZZ_SECONDS),600) || exit; done

lint: .venv/.dev $(FORGE_TOOLS)/.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(FORGE_TOOLS)/bin/actionlint $(WORKFLOWS)
	$(BIN)/zizmor --offline --quiet --config .github/zizmor.yml action.yml $(WORKFLOWS)
	$(BIN)/check-jsonschema --builtin-schema vendor.github-actions action.yml
	$(BIN)/check-jsonschema --builtin-schema vendor.github-workflows $(WORKFLOWS)
	$(BIN)/check-jsonschema --builtin-schema vendor.gitlab-ci templates/gitlab/*.yml

benchmarks: .venv/.dev agents system-packages
	$(BIN)/python -m compileall -q rerunner
	$(WITH_TOOLS) $(BIN)/python benchmarks/run_overhead.py
	$(BIN)/python benchmarks/check_speed.py
	$(BIN)/python benchmarks/page_speed.py
	$(BIN)/python benchmarks/reading_speed.py
	$(BIN)/python benchmarks/root_cause.py
	$(BIN)/python benchmarks/action_start.py
	$(BIN)/python benchmarks/stopping_rule.py
	$(BIN)/python benchmarks/false_flags.py
	$(BIN)/python benchmarks/behaviour_speed.py
	$(BIN)/python benchmarks/behaviour_power.py
	$(BIN)/python benchmarks/ablation.py

soak: .venv/.dev system-packages
	$(BIN)/python benchmarks/soak.py
	$(BIN)/python benchmarks/null_reviews.py

pins: | $(BIN)/python
	$(PIP) uv
	$(COMPILE) --output-file requirements.txt
	$(COMPILE) --extra dev --constraint requirements.txt --output-file requirements-dev.txt

schema: .venv/.runtime
	$(BIN)/python -c 'from rerunner.report.render.json_format import schema; print(schema(), end="")' > docs/schemas/report.schema.json

agents: .venv/.runtime
	@$(BIN)/rerunner install --dir .tools --agent all

system-packages:
	@.ci/system-packages bwrap:bubblewrap rg:ripgrep pg_ctlcluster:postgresql rsync:rsync go:golang-go cargo:cargo \
		chromium:chromium fish:fish zsh:zsh >&2

$(FORGE_TOOLS)/.done: .ci/forge-tools
	@.ci/forge-tools "$(CURDIR)/$(FORGE_TOOLS)" >&2
	@touch $@

$(FORGE_TOOLS)/.gitlab: $(FORGE_TOOLS)/.done
	@echo "Installing gitlab-ci-local into $(FORGE_TOOLS)" >&2
	@PATH="$(CURDIR)/$(FORGE_TOOLS)/bin:$$PATH" npm install --prefix $(FORGE_TOOLS) --loglevel error --no-audit --no-fund --ignore-scripts gitlab-ci-local@4.75.1 >&2
	@touch $@

$(REAL)/llama/.done: tests/real_model/install-llama
	@$< "$(CURDIR)/$(@D)" >&2
	@touch $@

# Each has its own environment, so that its dependencies cannot move ours.
$(REAL)/%/.done: tests/real_model/requirements-%.txt | $(BIN)/python
	@echo "Installing $< into $(@D)" >&2
	@$(BIN)/python -m venv --clear $(@D) >&2
	@$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --requirement $< >&2
	@touch $@

$(REAL_MODEL): tests/real_model/fetch_model.py $(REAL)/convert/.done
	@echo "Downloading the model into $@" >&2
	@$(REAL)/convert/bin/python $< HuggingFaceTB/$(basename $(@F)) $@ >&2

# The action's tests have no network, so the action installs from here.
.tools/wheels/.done: requirements.txt | $(BIN)/python
	@echo "Downloading Rerunner's dependencies into $(@D)" >&2
	@$(BIN)/python -m pip download --quiet --disable-pip-version-check --no-deps --requirement $< --dest $(@D) >&2
	@touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10) and "Python 3.10 or later is needed: make PYTHON=...")'
	@$(PYTHON) -m venv .venv >&2 || { rm -f $@; exit 1; }

.venv/.runtime: requirements.txt pyproject.toml | $(BIN)/python
	@echo "Installing Rerunner into .venv" >&2
	@$(PIP) --requirement requirements.txt --editable . >&2
	@touch $@

.venv/.dev: requirements-dev.txt pyproject.toml | $(BIN)/python
	@echo "Installing Rerunner and its development tools into .venv" >&2
	@$(PIP) --requirement requirements-dev.txt --editable '.[dev]' >&2
	@touch $@ .venv/.runtime
