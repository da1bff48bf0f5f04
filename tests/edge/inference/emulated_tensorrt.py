"""The TensorRT calls that the runner makes, answered by onnxruntime on the CPU.

This exercises the runner's buffers and its cache. It shows nothing about TensorRT itself.
"""

import ctypes
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime

__version__ = "10.3.0"

NetworkDefinitionCreationFlag = SimpleNamespace(STRONGLY_TYPED=1)
MemoryPoolType = SimpleNamespace(WORKSPACE=0)
TensorIOMode = SimpleNamespace(INPUT=1, OUTPUT=2)


def _stamp():
    """Stands for what a plan depends on beyond the version and the GPU, such as the driver."""
    return os.environ.get("EMULATED_DRIVER", "1").encode()


def _session(model):
    return onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])


def nptype(dtype):
    return dtype


class Logger:
    ERROR = 1

    def __init__(self, severity):
        pass


class Builder:
    def __init__(self, logger):
        pass

    def create_network(self, flags):
        assert flags == 2
        return SimpleNamespace()

    def create_builder_config(self):
        return SimpleNamespace(set_memory_pool_limit=lambda pool, size: None)

    def build_serialized_network(self, network, config):
        with Path(os.environ["EMULATED_BUILDS"]).open("a") as builds:
            print(os.getpid(), file=builds)
        return _stamp() + network.model


class OnnxParser:
    def __init__(self, network, logger):
        self.network = network

    def parse_from_file(self, path):
        self.network.model = Path(path).read_bytes()
        return True


class Runtime:
    def __init__(self, logger):
        pass

    def deserialize_cuda_engine(self, plan):
        return ICudaEngine(plan[1:]) if plan[:1] == _stamp() else None


class ICudaEngine:
    num_io_tensors = 2

    def __init__(self, model):
        self._session = _session(model)
        self._tensors = [*self._session.get_outputs(), *self._session.get_inputs()]

    def get_tensor_name(self, index):
        return self._tensors[index].name

    def get_tensor_mode(self, name):
        return TensorIOMode.OUTPUT if name == self._tensors[0].name else TensorIOMode.INPUT

    def get_tensor_shape(self, name):
        return next(tensor.shape for tensor in self._tensors if tensor.name == name)

    def get_tensor_dtype(self, name):
        kind = next(tensor.type for tensor in self._tensors if tensor.name == name)
        return np.uint8 if kind == "tensor(uint8)" else np.float32

    def create_execution_context(self):
        return IExecutionContext(self)


class IExecutionContext:
    def __init__(self, engine):
        self._engine, self._arrays = engine, {}

    def set_tensor_address(self, name, memory):
        element = np.ctypeslib.as_ctypes_type(self._engine.get_tensor_dtype(name))
        pointer = ctypes.cast(memory, ctypes.POINTER(element))
        self._arrays[name] = np.ctypeslib.as_array(pointer, self._engine.get_tensor_shape(name))
        return True

    def execute_async_v3(self, stream_handle):
        target, source = (tensor.name for tensor in self._engine._tensors)
        self._arrays[target][:] = self._engine._session.run(None, {source: self._arrays[source]})[0]
        return True
