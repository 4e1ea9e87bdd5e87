PYTHON ?= python3
BIN := .venv/bin

DATA ?= data
PEER := --peer-python .peers/bin/python

.PHONY: install demo space test lint reference benchmark

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@

demo: install
	$(BIN)/hf-kg build examples/news -o demo-graph
	$(BIN)/hf-kg query demo-graph
	@echo "Open demo-graph/index.html in a browser."

space: install
	$(BIN)/python spaces/assemble.py

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: install
	$(BIN)/python docs/generate_reference.py

.peers/installed: benchmarks/peers.txt
	$(PYTHON) -m venv .peers
	.peers/bin/pip install --quiet -r $<
	touch $@

benchmark: install .peers/installed
	$(BIN)/python benchmarks/reading.py $(DATA)/msra-ner/train_data.gz $(PEER)
	$(BIN)/python benchmarks/encoders.py $(DATA)
	$(BIN)/python benchmarks/schemas.py $(DATA)/cec-raw-news
	$(BIN)/python benchmarks/fine_tuning.py $(DATA)/conll04
	$(BIN)/python benchmarks/tagging.py $(DATA)/msra-ner $(PEER)
	$(BIN)/python benchmarks/link_prediction.py $(DATA) --models all $(PEER)
	$(BIN)/python benchmarks/link_prediction.py $(DATA) --race $(PEER)
	$(BIN)/python benchmarks/link_prediction_memory.py
	$(BIN)/python benchmarks/graph_scale.py
	$(BIN)/python benchmarks/commands.py $(DATA)/duie-sample/dev.json.gz
	$(BIN)/python benchmarks/commands.py $(DATA)/duie-sample/dev.json.gz --memory
