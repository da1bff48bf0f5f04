"""The process's one CUDA context, and its buffers."""
