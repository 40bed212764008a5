PYTHON ?= python3
PYTHON314 ?= python3.14
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
LAYERS := base model matlab blocks anatomy hw codegen simulink boards sim host

.PHONY: docs demo test test-full test-slow benchmark lint typecheck compiler system clean

demo: compiler
	$(BIN)/bittrue hil estimate_inertia_tensor

test: system $(VENV)/.dev
	$(BIN)/pytest -n auto --dist worksteal

test-full: system $(VENV)/.dev
	$(BIN)/pytest -n auto --dist worksteal -m "full and not slow"

test-slow: system $(VENV)/.dev
	$(BIN)/pytest -n auto --dist worksteal -m slow

benchmark: system $(VENV)/.dev
	$(BIN)/python benchmarks/against_verilog.py
	$(BIN)/python benchmarks/against_holoso.py --python "$(PYTHON314)"
	$(BIN)/python benchmarks/tunables.py
	$(BIN)/python benchmarks/buses.py

docs: $(VENV)/.docs
	$(BIN)/mkdocs build

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# Type checkers do not follow setuptools' package-dir, so mypy gets a tree of links in the installed shape.
typecheck: $(VENV)/.dev
	@rm -rf build/typing/bittrue && mkdir -p build/typing/bittrue
	@for path in bittrue/* $(LAYERS); do ln -s "../../../$$path" build/typing/bittrue/; done
	cd build/typing && ../../$(BIN)/mypy --config-file ../../pyproject.toml -p bittrue

compiler: $(VENV)/.installed
	@$(BIN)/python -m bittrue.sim.board.compiler || { \
		echo "No C++ compiler found: installing the ziglang extra (about 400 MB)."; $(PIP) -e '.[ziglang]'; }

system:
	@sh scripts/system-packages.sh test

$(VENV)/.created:
	@PYTHON="$(PYTHON)" sh scripts/system-packages.sh venv
	$(PYTHON) -m venv $(VENV)
	@touch $@

$(VENV)/.installed: $(VENV)/.created pyproject.toml constraints.txt
	$(PIP) -e .
	@touch $@

$(VENV)/.dev: $(VENV)/.created pyproject.toml constraints.txt
	$(PIP) -e '.[dev,boards]'
	@touch $@ $(VENV)/.installed

$(VENV)/.docs: $(VENV)/.created pyproject.toml constraints.txt
	$(PIP) -e '.[docs]'
	@touch $@

clean:
	rm -rf $(VENV) build dist *.egg-info
