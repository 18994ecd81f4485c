# `make` and `make test` each set up all that they need, in .venv.

PYTHON ?= python3
CORES ?= all
TEST_CORES ?= 2
SEED ?= 0
COUNT ?= 1000

VENV := .venv
INSTALLED := $(VENV)/.installed
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)

.PHONY: build bundle calibrate evidence benchmark-build benchmark-calls benchmark-cpu benchmark-main-loops benchmark-models test test-rest fuzz lint format setup linker peers pytorch test-clean-install constraints clean

build: setup
	$(VENV)/bin/snakemake --cores $(CORES)

test: setup
	$(VENV)/bin/pytest --numprocesses $(TEST_CORES) --dist worksteal -m 'not long'

# The tests marked `long`, which `make test` has no time for.
test-rest: setup
	$(VENV)/bin/pytest --numprocesses $(TEST_CORES) --dist worksteal -m long

# Compiles and verifies random programs, and shrinks those that fail.
fuzz: setup
	$(VENV)/bin/python -m pip install --quiet --constraint constraints.txt jax
	$(VENV)/bin/python -m fuzz --seed $(SEED) --count $(COUNT)

# A folder to take to a GPU machine, where its script checks and times the corpus.
bundle: pytorch
	$(VENV)/bin/python -m benchmarks.make_bundle --networks

# Holds every kernel of the speed tables to its counters. `make test` takes a few of them.
evidence: setup
	GPUCODEGEN_EVIDENCE=all $(VENV)/bin/pytest --numprocesses $(TEST_CORES) tests/tools/profile/test_*_evidence.py

peers: setup
	$(VENV)/bin/python -m pip install --quiet --constraint constraints.txt --editable '.[peers]'

# Runs other compilers' kernels in the emulator.
calibrate: peers
	$(VENV)/bin/pytest --numprocesses $(TEST_CORES) calibration

# Times builds beside iree-compile.
benchmark-build: peers
	$(VENV)/bin/python -m benchmarks.build_times

# Times the cpu target beside IREE's llvm-cpu and NumPy.
benchmark-cpu: peers
	$(VENV)/bin/python -m benchmarks.cpu

pytorch: setup
	$(VENV)/bin/python -m pip install --quiet --constraint constraints.txt --editable '.[bundle,models,torch]'

# Times what a call costs on the host, beside PyTorch's add.
benchmark-calls: pytorch
	$(VENV)/bin/python -m benchmarks.calls

# Times four pretrained models and a training step on the CPU, beside eager PyTorch and Inductor. Downloads about 600 MB.
benchmark-models: pytorch
	$(VENV)/bin/python -m benchmarks.models

# Sets our matmuls' main loops beside Triton's and IREE's.
benchmark-main-loops: peers
	$(VENV)/bin/python -m benchmarks.main_loops

lint: $(INSTALLED)
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports
	$(VENV)/bin/snakefmt --check Snakefile workflow
	$(VENV)/bin/snakemake --lint

format: $(INSTALLED)
	$(VENV)/bin/ruff check --fix-only .
	$(VENV)/bin/ruff format .
	$(VENV)/bin/snakefmt Snakefile workflow

# pip compiles what it installs, but not a checkout; without bytecode, start-up takes three times as long.
setup: $(INSTALLED) linker
	@$(VENV)/bin/python -m compileall -q gpucodegen

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Needs Python 3.11 or later: make PYTHON=...")'
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --compile --constraint constraints.txt --editable '.[dev]'
	touch $@

# Only kernel.hsaco needs a linker, so carry on without one where we may not install packages.
linker: $(INSTALLED)
	@if $(VENV)/bin/python -c 'from gpucodegen.compiler.targets.tools import linker; exit(not linker())'; then :; \
	elif command -v apt-get >/dev/null && { [ "$$(id -u)" = 0 ] || { sudo -n true 2>/dev/null && sudo="sudo -n"; }; }; then \
		echo "Installing lld-19, which links AMD binaries"; \
		$$sudo apt-get update -qq; \
		$$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends lld-19 >/dev/null \
			|| echo "Could not install lld-19; AMD builds will end at kernel.o"; \
	fi

# The install tests again, but into empty environments that fetch every dependency. Takes minutes.
test-clean-install: setup
	GPUCODEGEN_CLEAN_INSTALL=1 $(VENV)/bin/pytest tests/install

# Move every pin in constraints.txt to the newest version that pyproject.toml allows.
constraints:
	scratch=$$(mktemp -d) && trap 'rm -r "$$scratch"' EXIT && $(PYTHON) -m venv "$$scratch" \
		&& "$$scratch/bin/pip" install --quiet --editable '.[dev,bundle,jax,models,torch,vulkan]' \
		&& { head -n 1 constraints.txt; "$$scratch/bin/pip" freeze --exclude-editable; } > "$$scratch/pins" \
		&& cp "$$scratch/pins" constraints.txt

clean:
	rm -rf build .snakemake
