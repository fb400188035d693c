# Every target sets up what it needs in .venv, with uv if it is there.
# scripts/python.sh finds a Python that fits. To choose one: make PYTHON=python3.12
BIN := .venv/bin
# Some images set this. Without cached bytecode, every start takes several times as long.
unexport PYTHONDONTWRITEBYTECODE
# Harbor needs Python 3.12, so its adapter has an environment of its own, in .venv/harbor.
HARBOR := plugins/letscode-harbor
HARBOR_PYTHON ?= python3.12
PLUGINS := $(filter-out $(HARBOR),$(patsubst %/pyproject.toml,%,$(wildcard plugins/*/pyproject.toml)))
# What `make run` and `make install` put beside the core: memory, and a model that needs no account.
EVERYDAY := letscode-memory letscode-local
MANIFESTS := pyproject.toml constraints.txt $(PLUGINS:=/pyproject.toml)

ifneq ($(shell command -v uv),)
VENV := uv venv --quiet --python "$$python" .venv
INSTALL := uv pip install --quiet --compile-bytecode --python $(BIN)/python -c constraints.txt
else
VENV := "$$python" -m venv .venv
INSTALL := $(BIN)/python -m pip install --quiet -c constraints.txt
endif
WHEELS_ONLY := --only-binary :all: --no-binary letscode
UV = $(if $(shell command -v uv),uv,$(error This target needs uv on PATH))

.PHONY: run install verify-install verify-upgrade test lint format test-lowest test-live test-sdks test-harbor terminal-bench harbor-wheel soak bench eval conformance api docs dist verify-dist verify-plugin constraints verify-wheels clean

# Opens a practice project, or your own: make run PROJECT=path/to/it
PROJECT :=
run: .venv/run.stamp
	@scripts/run.sh $(ARGS)

install:
	@scripts/install.sh $(EVERYDAY)

# Many tests wait for a process or a terminal, so even two cores are better used by three workers.
test: .venv/dev.stamp
	$(BIN)/pytest -q -n 3 --dist worksteal $(ARGS)

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src examples $(PLUGINS:=/src) $(HARBOR)/src
	$(BIN)/lint-imports
	$(BIN)/python scripts/import_circles.py

format: .venv/dev.stamp
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

# The tests, with the oldest version of each dependency that the manifests allow.
test-lowest: .venv/pyvenv.cfg
	rm -rf .venv/lowest
	$(UV) venv --quiet --python $(BIN)/python .venv/lowest
	printf -- '-e %s\n' '.[cpp,test]' 'plugins/letscode-memory[semantic]' $(PLUGINS) | \
		$(UV) pip compile - --python .venv/lowest --resolution lowest-direct $(WHEELS_ONLY) \
		--quiet --no-header --no-annotate -o .venv/lowest/all.txt
	grep == .venv/lowest/all.txt > .venv/lowest/pins.txt
	$(UV) pip install --quiet --python .venv/lowest -c .venv/lowest/pins.txt -e '.[dev]' $(PLUGINS:%=-e %)
	.venv/lowest/bin/pytest -q $(or $(ARGS),-n auto --maxprocesses 4)

# docs/extending/development.md names the variables.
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
	LETSCODE_SOAK=1 $(BIN)/pytest -v -s --timeout 7200 tests/soak tests/builtin/undo/test_a_person_at_work.py tests/evals/test_jobs.py $(ARGS)

bench: .venv/dev.stamp
	$(BIN)/python -m benchmarks $(ARGS)

# The project's jobs, done by a real model: make eval MODEL=NAME ARGS='--set unseen'
eval: .venv/dev.stamp
	$(BIN)/python -m evals $(if $(MODEL),--model "$(MODEL)") $(ARGS)

# After a change to a public name, a hook, a flag or a command, or to the text that describes one.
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

# Pins every dependency for every platform. Pins that still fit stay, unless ARGS=--upgrade.
EVERYTHING := { printf -- '-e %s\n' '.[dev]' $(PLUGINS); echo zensical; }
constraints: .venv/pyvenv.cfg
	cp constraints.txt .venv/pins.txt
	$(EVERYTHING) | $(UV) pip compile - --universal --python-version 3.11 \
		--quiet --no-header --no-annotate -o .venv/pins.txt $(ARGS)
	grep == .venv/pins.txt > constraints.txt

# Checks that no supported platform needs a compiler for the pinned versions.
PLATFORMS := x86_64-manylinux_2_28 aarch64-manylinux_2_28 x86_64-apple-darwin aarch64-apple-darwin
verify-wheels:
	@for platform in $(PLATFORMS); do for python in 3.11.2 3.12 3.13; do \
		echo "$$platform, Python $$python"; \
		$(EVERYTHING) | $(UV) pip compile - --quiet -c constraints.txt $(WHEELS_ONLY) \
		--python-platform $$platform --python-version $$python >/dev/null || exit 1; done; done

clean:
	rm -rf .venv .nox dist site

# It is made anew when its Python has gone, as after an upgrade of the system's.
.venv/pyvenv.cfg: $(shell test -x $(BIN)/python || echo FORCE)
	@python=$$(scripts/python.sh) && rm -rf .venv && { $(VENV) || { rm -rf .venv; exit 1; }; }

FORCE:

.venv/run.stamp: $(MANIFESTS) .venv/pyvenv.cfg
	@echo "Installing letscode in .venv ..." >&2
	@$(INSTALL) -e . $(EVERYDAY:%=-e plugins/%) >&2
	@touch $@

.venv/dev.stamp: $(MANIFESTS) .venv/pyvenv.cfg
	$(INSTALL) -e '.[dev]' $(PLUGINS:%=-e %)
	@touch $@ .venv/run.stamp

.venv/harbor/ready: $(HARBOR)/pyproject.toml
	@$(HARBOR_PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 12))" || \
		{ echo "Harbor needs Python 3.12 or newer. Name one with HARBOR_PYTHON=PATH." >&2; exit 1; }
	$(HARBOR_PYTHON) -m venv .venv/harbor
	.venv/harbor/bin/pip install --quiet -e $(HARBOR)
	@touch $@

.venv/docs.stamp: constraints.txt .venv/pyvenv.cfg
	$(INSTALL) zensical
	@touch $@
