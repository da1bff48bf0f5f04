"""onnxruntime, or a clear word on why it would abort here."""

import subprocess
import sys

from edge.core.cores import ALL_CORES, offline_cores
from edge.core.errors import InputError

# Up to 1.23, on Arm, it ends the whole process if it meets a core that is switched off.
if (cores := offline_cores()) and subprocess.run(
    [sys.executable, "-c", "import onnxruntime; onnxruntime.SessionOptions()"], capture_output=True
).returncode:
    raise InputError(f"onnxruntime cannot start while cores {cores} are off; {ALL_CORES}")

import onnxruntime

__all__ = ["onnxruntime"]
