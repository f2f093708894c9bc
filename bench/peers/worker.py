"""A peer's worker process. job.py describes the protocol."""

import ctypes
import itertools
import json
import os
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bench.peers.job import Job, replier
from bench.peers.process import memory
from scripts.models.shared import Feeds, model_files

Run = Callable[[Feeds], Sequence[np.ndarray]]
Load = Callable[[Job, Feeds], Run]


def openvino_settings(threads: int) -> dict[str, Any]:
    return {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,  # or it would leave one of two sibling CPUs idle
    }


def import_openvino() -> Load:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # Without it, OpenVINO reports no usage.
    import openvino

    def load(job: Job, first: Feeds) -> Run:
        request = openvino.Core().compile_model(job.model, "CPU", openvino_settings(job.threads)).create_infer_request()
        if len(job.feeds) > 1:
            return lambda feeds: request.infer(feeds, share_inputs=True, share_outputs=True).to_tuple()

        # Binding the buffers once and calling the base class skips the wrapper's conversions.
        for name, value in first.items():
            request.set_tensor(name, openvino.Tensor(value, shared_memory=True))
        infer = super(openvino.InferRequest, request).infer
        return lambda _: list(infer({}, True, False).values())

    return load


def import_onnxruntime() -> Load:
    import onnxruntime

    def load(job: Job, first: Feeds) -> Run:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.intra_op_num_threads = job.threads
        options.inter_op_num_threads = 1
        session = onnxruntime.InferenceSession(job.model, options, providers=["CPUExecutionProvider"])
        if len(job.feeds) > 1:
            return lambda feeds: session.run(None, feeds)

        # The first run's outputs become the destination of the later ones.
        binding = session.io_binding()
        outputs: list[np.ndarray] = []

        def run(feeds: Feeds) -> list[np.ndarray]:
            if outputs:
                session.run_with_iobinding(binding)
                return outputs
            outputs.extend(session.run(None, feeds))
            for name, value in feeds.items():
                binding.bind_cpu_input(name, value)
            for info, y in zip(session.get_outputs(), outputs, strict=True):
                binding.bind_output(info.name, "cpu", 0, y.dtype.type, y.shape, y.ctypes.data)
            return outputs

        return run

    return load


def import_paddle() -> Load:
    from paddle import inference

    from scripts.models.predictor import Predictor

    def load(job: Job, first: Feeds) -> Run:
        config = inference.Config(*map(str, model_files(Path(job.model))))
        config.disable_gpu()
        config.disable_glog_info()
        config.set_cpu_math_library_num_threads(job.threads)
        if job.option == "oneDNN":
            config.enable_mkldnn()
        else:
            config.disable_mkldnn()
        return Predictor(config).run

    return load


def load_numpy(job: Job, first: Feeds) -> Run:
    """For conj and fill, this is the plain copy and the memset that they are measured against."""
    x = first["x"]
    y = np.empty((len(x), first["y"].shape[1]), x.dtype) if job.kind == "sgemm" else np.empty_like(x)
    address = y.ctypes.data

    def softmax(_: Feeds) -> list[np.ndarray]:
        np.exp(np.subtract(x, x.max(job.axis, keepdims=True), out=y), out=y)
        return [np.multiply(y, 1 / y.sum(job.axis, keepdims=True), out=y)]

    def copy(_: Feeds) -> list[np.ndarray]:
        np.copyto(y, x)
        return [y]

    def memset(_: Feeds) -> list[np.ndarray]:
        ctypes.memset(address, 0, y.nbytes)
        return [y]

    runs: dict[str, Run] = {
        "softmax": softmax,
        "argmin": lambda _: [x.argmin(job.axis)],
        "sgemm": lambda feeds: [np.matmul(x, feeds["y"], out=y)],
        "conj": copy,
        "fill": memset,
    }
    return runs[job.kind]


# Importing an engine is not part of its start-up time.
ENGINES: dict[str, Callable[[], Load]] = {
    "OpenVINO": import_openvino,
    "ONNX Runtime": import_onnxruntime,
    "Paddle": import_paddle,
    "NumPy": lambda: load_numpy,
}


def main() -> None:
    reply = replier()
    job = Job(**json.loads(sys.argv[1]))
    baseline = memory(os.getpid(), "VmRSS")
    load = ENGINES[job.engine]()
    inputs = itertools.cycle([{name: np.load(path) for name, path in files.items()} for files in job.feeds])

    first = next(inputs)
    start = time.perf_counter()
    run = load(job, first)
    outputs = run(first)
    reply(startup=time.perf_counter() - start, baseline=baseline)

    for line in sys.stdin:
        command = json.loads(line)
        if "save" in command:
            for index, output in enumerate(outputs):
                np.save(Path(command["save"], f"{index}.npy"), output)
            reply()
            continue
        seconds = []
        for _ in range(command["samples"]):
            group = list(itertools.islice(inputs, command["calls"]))
            start = time.perf_counter()
            for feeds in group:
                outputs = run(feeds)
            seconds.append((time.perf_counter() - start) / len(group))
        reply(seconds=seconds)


if __name__ == "__main__":
    main()
