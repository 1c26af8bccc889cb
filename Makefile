PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: demo test lint bench media-real

demo: $(READY)
	$(BIN)/metrale-load demo

test: $(READY)
	$(BIN)/pytest -n 4 --dist worksteal $(TESTS)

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
