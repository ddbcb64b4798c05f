"""Opens a serialized network in onnxruntime."""

import mmap
from pathlib import Path
from typing import Any

METADATA_KEY = "sublid-encoder-1"


def open_session(network: Path | bytes) -> Any:
    """A single-threaded session that can reach nothing but `network`. ValueError if it would read a file.

    No operator library is registered, so only onnxruntime's own arithmetic runs. The one way for a model
    to name a file is a tensor with a "location" entry, and protobuf stores strings verbatim.
    """
    if isinstance(network, bytes):
        return _session(network, network)
    # A file is not copied into memory. Its descriptor stands for it, as onnxruntime takes only UTF-8 names.
    with network.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return _session(f"/dev/fd/{file.fileno()}", content)


def _session(network: str | bytes, content: mmap.mmap | bytes) -> Any:
    import onnxruntime

    if content.find(b"location") >= 0:
        raise ValueError("it refers to data in other files")
    onnxruntime.disable_telemetry_events()  # for a program that imported onnxruntime before sublid
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # already fused
    options.enable_mem_pattern = False  # would keep a plan for every length of window
    options.log_severity_level = 4
    options.add_session_config_entry("session.load_model_format", "ONNX")
    return onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"], enable_fallback=False)
