PYTHON ?= python$(file < .python-version)
BIN := .venv/bin
LIGHT := .venv/.light
FULL := .venv/.full

.PHONY: demo lint test-fast test install-gpu benchmark reproduce

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(LIGHT): pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(FULL): pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[tables,jax,formats,raw,dev]"
	touch $@ $(LIGHT)

demo: $(LIGHT)
	$(BIN)/mjgan-fuse --ir=experiments/samples/radiometric.jpg \
		--output=outputs/demo/heat.png --overwrite
	$(BIN)/mjgan-fuse --ir=experiments/samples/ir.png --visible=experiments/samples/visible.jpg \
		--output=outputs/demo/thermal.png --report=outputs/demo/thermal.html --overwrite
	$(BIN)/msgan-fuse experiments/samples/stack \
		--output=outputs/demo/focus.png --report=outputs/demo/focus.html --overwrite
	@echo "The results are in outputs/demo. Open heat.png, thermal.html and focus.html there."

lint: $(FULL)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-fast: $(FULL)
	$(BIN)/pytest --numprocesses=2 --dist=loadfile -m "not slow"

test: lint
	$(BIN)/pytest --numprocesses=2 --dist=loadfile

# The two builds of ONNX Runtime share one folder, so the first must go before the second comes.
# So do the two of cuDNN. TensorFlow takes CUDA 12, and ONNX Runtime took 13 with release 1.27.
install-gpu: $(FULL)
	$(BIN)/pip uninstall --yes onnxruntime onnxruntime-gpu nvidia-cudnn-cu12 nvidia-cudnn-cu13
	$(BIN)/pip install "tensorflow[and-cuda]~=2.22.0" "onnxruntime-gpu[cuda,cudnn]~=1.26.0"

# FLAGS go to the command, as in: make reproduce-table1 FLAGS="--row=Mine=results/tno"
$(addprefix reproduce-table,1 2 3 4 5 6 7): $(FULL)
	$(BIN)/python -m experiments.tables mjgan_$(@:reproduce-%=%) $(FLAGS)

reproduce-msgan-table1 reproduce-msgan-table2: $(FULL)
	$(BIN)/python -m experiments.tables msgan_$(@:reproduce-msgan-%=%) $(FLAGS)

reproduce: $(FULL)
	$(BIN)/python -m experiments.tables $(FLAGS)

benchmark: $(FULL)
	$(BIN)/python -m experiments.benchmark $(FLAGS)
