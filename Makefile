PYTHON ?= python3
INSTALL = -m pip install --quiet --disable-pip-version-check --editable

.PHONY: demo test lint gpu-check system-check

demo: .venv-demo/.installed
	.venv-demo/bin/shadeline demo

# Tests against the wall clock run alone; the rest share the cores, a thread each.
test: .venv/.installed
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 .venv/bin/pytest -q --durations=25 -n auto --dist loadscope -m "not realtime"
	.venv/bin/pytest -q -m realtime

lint: .venv/.installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

# As root, on Debian: the Arm wheels under qemu, and a guest with a live systemd whose power is cut
system-check: .venv/.installed
	bash tests/system/roots.sh
	.venv/bin/pytest -v -s tests/system/check_arm.py tests/system/check_guest.py

gpu-check: .venv-gpu/.installed
	PYTHONPATH=.venv-gpu/mealpy .venv-gpu/bin/python -m benchmarks.gpu_check

# JetPack's TensorRT is a system package. mealpy pins an old numpy, so it is kept apart.
.venv-gpu/.installed: pyproject.toml
	@command -v nvidia-smi >/dev/null || { echo "this needs a machine with a CUDA driver"; exit 1; }
	$(PYTHON) -m venv --system-site-packages .venv-gpu
	.venv-gpu/bin/python $(INSTALL) '.[train,dev,gpu]'
	.venv-gpu/bin/pip install --quiet --no-deps --target .venv-gpu/mealpy mealpy==3.0.3 pandas
	[ "$$(uname -m)" = aarch64 ] || { .venv-gpu/bin/pip uninstall --quiet --yes onnxruntime && \
		.venv-gpu/bin/pip install --quiet onnxruntime-gpu; }
	touch $@

.venv-demo/.installed: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/python $(INSTALL) .
	touch $@

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/python $(INSTALL) '.[train,dev]'
	touch $@
