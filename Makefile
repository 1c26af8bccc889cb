PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

# Tests and benchmarks start the product hundreds of times, and would compile it each time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench media-real

demo: $(READY)
	$(BIN)/metrale-load demo

test: $(READY)
	$(BIN)/pytest -n 6 --dist load --maxschedchunk 1 $(TESTS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/python -m benchmarks.peers

media-real: $(READY)
	tools/install llama-native llama-vision
	$(BIN)/metrale-load run examples/media.yaml

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
