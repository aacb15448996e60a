PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
R_LIBRARY := $(CURDIR)/build/r-library
CONDA ?= $(CURDIR)/.conda-r

.PHONY: demo test lint r browser r-package docs papers calibrate bench test-bioc test-conda test-install

demo: $(VENV)/.core
	$(BIN)/pyaml-states demo

test: lint r browser
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# R, its packages, and the rpy2 that fits.
r: $(VENV)/.core
	$(BIN)/python scripts/install_r.py

browser: $(VENV)/.core
	$(BIN)/python scripts/install_browser.py

# One file for install.packages(), with the wheel that aml_setup() installs.
r-package: r
	rm -rf build/r
	$(BIN)/python -m pip wheel -q --no-deps -w build/r .
	$(BIN)/python -m pyaml_states.r_package build build/r/pyamlstates --wheel build/r/*.whl
	mkdir -p dist && cd dist && R CMD build ../build/r/pyamlstates

R_VIGNETTE := r_shims/pyamlstates/vignettes/from_r.Rmd
docs: $(VENV)/.test $(VENV)/.docs r
	mkdir -p docs/generated $(R_LIBRARY)
	R_LIBS="$(R_LIBRARY):$$R_LIBS" PYAMLSTATES_PYTHON="$(abspath $(BIN))/python" Rscript r_shims/pyamlstates/install.R
	cd docs/generated && R_LIBS="$(R_LIBRARY):$$R_LIBS" Rscript -e \
		'knitr::opts_chunk$$set(error = FALSE); invisible(knitr::knit("../../$(R_VIGNETTE)", quiet = TRUE))'
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/sphinx-build -q -W -b html docs docs/_build/html

papers: r
	$(BIN)/python scripts/papers.py

calibrate: $(VENV)/.test r
	$(BIN)/python -m calibration $(ONLY)

test-bioc:
	scripts/test_bioc.sh python -m pytest -q -m r

test-conda:
	[ -d $(CONDA) ] || micromamba create -q -y -p $(CONDA) -c conda-forge python=3.12 pip r-base=4.5 r-glmnet r-survival rpy2
	micromamba run -p $(CONDA) python -m pip install -q -e . pytest
	CI=true micromamba run -p $(CONDA) python -m pytest -q tests/parity/test_survival.py tests/papers/test_han2024.py tests/bridge/test_session.py

test-install: r
	scripts/test_install.sh $(abspath $(BIN))/python $(ONLY)

bench: $(VENV)/.test r
	$(BIN)/python -m benchmarks $(ONLY)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV) || { rm -f $@; echo "On Debian or Ubuntu, first run: sudo apt-get install python3-venv"; exit 1; }

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.test $(VENV)/.docs: $(VENV)/.%: $(VENV)/.core
	$(BIN)/python -m pip install -q -e '.[$*]'
	touch $@
