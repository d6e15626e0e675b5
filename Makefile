PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-pretrained try-benchmarks lint

run: .venv/installed
	$(BIN)/streamlit run dashboard.py

# In the order of their files, so that the slow browser tests do not start last.
test: .venv/installed
	$(BIN)/pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder

test-pretrained: .venv/installed
	$(BIN)/pip install -c requirements-pretrained.txt -c requirements.txt -e ".[pretrained]"
	$(BIN)/pytest --numprocesses=2 --dist=loadfile tests/pretrained

try-benchmarks: .venv/installed
	for name in alignment diagnosis_speed inflection_speed page_speed rewriting_positions room scaling screenshot training_speed; do \
		$(BIN)/python -m benchmarks.$$name --tiny || exit; \
	done

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: requirements.txt requirements-dev.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -r requirements.txt -r requirements-dev.txt
	$(BIN)/pip install --no-deps -e .
	touch $@
