# Needs Python 3.11 or later and a C compiler. Choose another interpreter with `make test PYTHON=python3.13`.
PYTHON ?= python3
DEV := .venv
DEMO := .venv-demo
BENCH := .venv-bench
ISPC := benchmarks/build/ispc

.PHONY: test test-rigs lint demo bench clean

test: $(DEV)/ready
	$(DEV)/bin/python -m pytest -n 2 --dist loadfile -m "not rig" $(PYTEST_ARGS)

# The slow tests, and those that need other systems or a package index.
test-rigs: $(DEV)/ready
	$(DEV)/bin/python -m pytest -n 2 --dist loadfile -m rig $(PYTEST_ARGS)

lint: $(DEV)/ready
	$(DEV)/bin/ruff check
	$(DEV)/bin/ruff format --check
	$(DEV)/bin/mypy

# The example is built in isolation, from our wheel, and runs where msimd-build is not installed.
demo: $(DEMO)/created
	rm -rf $(DEMO)/wheels
	$(DEMO)/bin/python -m pip install --quiet build numpy
	$(DEMO)/bin/python -m pip wheel --quiet --no-deps --wheel-dir $(DEMO)/wheels .
	cd $(DEMO) && PIP_FIND_LINKS="$$(bin/python -c 'import pathlib; print(pathlib.Path("wheels").resolve().as_uri())') $$PIP_FIND_LINKS" \
		bin/python -m build --quiet --outdir wheels ../example_project
	$(DEMO)/bin/python -m pip install --quiet --force-reinstall --no-deps $(DEMO)/wheels/lookalike-*.whl
	$(DEMO)/bin/python example_project/demo.py

# Pass options and the names of parts or kernels in BENCH_ARGS. The benchmark reports a missing ISPC itself.
bench: $(BENCH)/ready
	-@[ -d $(ISPC) ] || command -v ispc >/dev/null || ! command -v micromamba >/dev/null || \
		micromamba create --quiet --yes --prefix "$(CURDIR)/$(ISPC)" --channel conda-forge ispc
	$(BENCH)/bin/python -m benchmarks $(BENCH_ARGS)

clean:
	rm -rf $(DEV) $(DEMO) $(BENCH) benchmarks/build

$(DEV)/ready: $(DEV)/created pyproject.toml
	$(DEV)/bin/python -m pip install --quiet --editable ".[kernels,check]" --group test --group lint
	touch $@

$(BENCH)/ready: $(BENCH)/created pyproject.toml
	$(BENCH)/bin/python -m pip install --quiet --editable ".[kernels]" --group bench
	touch $@

# Dependency groups need pip 25.1.
$(DEV)/created $(DEMO)/created $(BENCH)/created:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: set PYTHON=")'
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet "pip>=25.1"
	touch $@
