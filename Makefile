# Every target sets up what it needs in .venv, with uv if it is there.
PYTHON ?= python3
BIN := .venv/bin
# Some images set this. Without cached bytecode, every start takes several times as long.
unexport PYTHONDONTWRITEBYTECODE
# Harbor needs Python 3.12, so its adapter has an environment of its own, in .venv/harbor.
HARBOR := plugins/letscode-harbor
HARBOR_PYTHON ?= python3.12
PLUGINS := $(filter-out $(HARBOR),$(patsubst %/pyproject.toml,%,$(wildcard plugins/*/pyproject.toml)))
# What `make run` and `make install` put beside the core: memory, and a model that needs no account.
EVERYDAY := plugins/letscode-memory plugins/letscode-local
MANIFESTS := pyproject.toml constraints.txt $(PLUGINS:=/pyproject.toml)

ifneq ($(shell command -v uv),)
VENV := uv venv --quiet --allow-existing --python $(PYTHON) .venv
INSTALL := uv pip install --quiet --compile-bytecode --python $(BIN)/python -c constraints.txt
else
VENV := $(PYTHON) -m venv .venv
INSTALL := $(BIN)/python -m pip install --quiet -c constraints.txt
endif

.PHONY: run install verify-install verify-upgrade test lint format test-live test-sdks test-harbor terminal-bench harbor-wheel soak bench eval conformance api docs dist verify-dist verify-plugin constraints clean

run: .venv/run.stamp
	@$(BIN)/letscode $(ARGS)

install:
	@PYTHON=$(PYTHON) scripts/install.sh $(EVERYDAY)

test: .venv/dev.stamp
	$(BIN)/pytest -q -n auto --maxprocesses 4 $(ARGS)

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src examples $(PLUGINS:=/src) $(HARBOR)/src
	$(BIN)/lint-imports
	$(BIN)/python scripts/import_circles.py

format: .venv/dev.stamp
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

# docs/tested.md names the variables. Plugins' live tests: make test-live LIVE=plugins/NAME/tests/live
LIVE ?= tests/live
test-live: .venv/dev.stamp
	$(BIN)/pytest -v --timeout 600 $(LIVE) $(ARGS)

# The newest SDKs, apart from the project's own packages: their types are what is checked.
test-sdks: .venv/dev.stamp
	$(filter-out -c constraints.txt,$(INSTALL)) --upgrade --target .venv/sdks anthropic mistralai ollama openai
	PYTHONPATH=.venv/sdks $(BIN)/pytest -v --timeout 600 tests/live/test_sdk_types.py $(ARGS)

# The dependencies are fetched first, because the tests have no network.
test-harbor: harbor-wheel
	.venv/harbor/bin/pip install --quiet -e '$(HARBOR)[test]' .venv/harbor/wheel/*.whl
	.venv/harbor/bin/pip install --quiet --force-reinstall --no-deps .venv/harbor/wheel/*.whl
	.venv/harbor/bin/pip wheel --quiet -c constraints.txt -w .venv/harbor/dependencies .venv/harbor/wheel/*.whl
	$(HARBOR)/tests/isolated.sh .venv/harbor/bin/pytest -v $(HARBOR)/tests $(ARGS)

# A public score, at your expense: make terminal-bench MODEL=PROVIDER/MODEL
DATASET ?= terminal-bench@2.0
terminal-bench: harbor-wheel
	$(if $(MODEL),,$(error Name the model, as in: make terminal-bench MODEL=anthropic/claude-sonnet-5-6))
	.venv/harbor/bin/harbor run --dataset $(DATASET) --agent letscode_harbor:Letscode --model "$(MODEL)" \
		--ak wheel="$$(echo .venv/harbor/wheel/*.whl)" --ak constraints=constraints.txt $(ARGS)

harbor-wheel: .venv/harbor/ready
	rm -rf .venv/harbor/wheel
	.venv/harbor/bin/pip wheel --quiet --no-deps -w .venv/harbor/wheel .

soak: .venv/dev.stamp
	LETSCODE_SOAK=1 $(BIN)/pytest -v -s --timeout 7200 tests/soak $(ARGS)

bench: .venv/dev.stamp
	$(BIN)/python -m benchmarks $(ARGS)

# The project's jobs, done by a real model: make eval MODEL=NAME ARGS=--no-guided
eval: .venv/dev.stamp
	$(BIN)/python -m evals $(if $(MODEL),--model "$(MODEL)") $(ARGS)

# After a change to a public name, a signature or its docstring.
api: .venv/dev.stamp
	$(BIN)/python -m tests.test_public_api > .venv/public_api.txt
	mv .venv/public_api.txt tests/fixtures/public_api.txt
	$(BIN)/python scripts/api_reference.py

# The Model Context Protocol's own client scenarios. It needs npm and Node.js 20.6 or newer.
conformance: .venv/dev.stamp
	@$(BIN)/python -m tests.conformance $(ARGS)

docs: .venv/docs.stamp
	$(BIN)/zensical build --strict

dist: .venv/dev.stamp
	rm -rf dist
	for package in . $(PLUGINS); do \
		$(BIN)/python -m build --quiet --wheel --no-isolation --outdir dist $$package || exit 1; done

verify-dist: dist
	$(BIN)/pytest -v --timeout 900 tests/packaging/test_core_wheel.py

verify-plugin: dist
	$(BIN)/pytest -v --timeout 900 tests/packaging/test_plugin_wheels.py

verify-install: dist
	$(BIN)/pytest -v --timeout 900 tests/packaging/test_installing.py $(ARGS)

# Needs the whole git history, from which it installs releases 1.0 and 1.1.
verify-upgrade: dist
	$(BIN)/pytest -v --timeout 900 tests/packaging/test_upgrade.py $(ARGS)

# Pins what .venv holds now.
constraints: .venv/dev.stamp .venv/docs.stamp
	$(BIN)/python -c "import importlib.metadata as m; \
		print(*sorted({f'{d.name}=={d.version}'.lower() for d in m.distributions() \
		if not d.name.startswith(('letscode', 'pip', 'setuptools'))}), sep='\n')" > constraints.txt

clean:
	rm -rf .venv .nox dist site

$(BIN)/python:
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and \
		'letscode needs Python 3.11 or newer. Name one with: make PYTHON=python3.12')"
	@$(VENV) || { rm -f $@; exit 1; }

.venv/run.stamp: $(MANIFESTS) | $(BIN)/python
	@echo "Installing letscode in .venv ..." >&2
	@$(INSTALL) -e . $(EVERYDAY:%=-e %) >&2
	@touch $@

.venv/dev.stamp: $(MANIFESTS) | $(BIN)/python
	$(INSTALL) -e '.[dev]' $(PLUGINS:%=-e %)
	@touch $@ .venv/run.stamp

.venv/harbor/ready: $(HARBOR)/pyproject.toml
	@$(HARBOR_PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 12))" || \
		{ echo "Harbor needs Python 3.12 or newer. Name one with HARBOR_PYTHON=PATH." >&2; exit 1; }
	$(HARBOR_PYTHON) -m venv .venv/harbor
	.venv/harbor/bin/pip install --quiet -e $(HARBOR)
	@touch $@

.venv/docs.stamp: constraints.txt | $(BIN)/python
	$(INSTALL) zensical
	@touch $@
