"""Runs ONNX graphs, on CUDA where it works."""

import ctypes
import functools
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from yesbox_vision.graphs import FLOAT, Graph

# ONNX Runtime reads this when it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


def core_count() -> int:
    """The cores that this process may use; OMP_NUM_THREADS lowers it, as it does for torch."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores, int(os.environ.get("OMP_NUM_THREADS") or cores))


def images_at_once() -> int:
    """Two images on a core each finish sooner than both on two cores, and decoding overlaps.

    A GPU waits for decoding, so more threads feed it; each also holds some of its memory.
    """
    return min(core_count(), 8 if has_gpu() else 2)


@functools.cache
def has_gpu() -> bool:
    """Whether torch can use one. Where there is no driver, it answers without loading torch."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


@functools.cache
def inference_device() -> str:
    """ "cuda" or "cpu". The GPU build lists CUDA on any machine, so only a loaded model tells."""
    if _CUDA not in onnxruntime.get_available_providers() or not has_gpu():
        return "cpu"
    onnxruntime.preload_dlls()  # Finds the CUDA libraries that came with torch.
    graph = Graph()
    graph.output("y", graph.Relu(graph.input("x", FLOAT, [1])), FLOAT, [1])
    probe = onnxruntime.InferenceSession(graph.model().SerializeToString(), providers=[_CUDA, _CPU])
    return "cuda" if _CUDA in probe.get_providers() else "cpu"


def devices_in_use() -> str:
    """Torch computes features on a GPU even where ONNX Runtime cannot use it."""
    device = inference_device()
    return "cuda+cpu" if device == "cpu" and has_gpu() else device


class Session:
    """Call it with the graph's inputs, in order. Safe to share between threads."""

    def __init__(
        self, model: onnx.ModelProto | bytes | Path, *, callers: int = 1, on_cpu: bool = False
    ) -> None:
        """`callers` threads will run it side by side, and share the cores."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = max(core_count() // callers, 1)
        options.log_severity_level = 3
        # Idle threads would otherwise spin, and take cores from training.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # Planned buffers are kept for each size of input, and ours come in every size.
        options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(
            model.SerializeToString() if isinstance(model, onnx.ModelProto) else model,
            options,
            providers=[_CPU] if on_cpu or inference_device() == "cpu" else [_CUDA, _CPU],
        )
        self._input_names = [each.name for each in self._session.get_inputs()]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def __call__(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        feed = dict(zip(self._input_names, map(np.ascontiguousarray, inputs), strict=True))
        return list(self._session.run(None, feed))
