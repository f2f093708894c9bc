"""Makes the model and the tables, and checks records. Its arguments are the name of a function and its own."""

import json
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from bench.score import FEATURES, PERIOD

LAYERS = (FEATURES, 64, 32, 3)
TOLERANCE = 1e-5


def features() -> np.ndarray:
    return np.random.default_rng(0).normal(size=(PERIOD, FEATURES)).round(5)


def model(path: str) -> None:
    random = np.random.default_rng(1)
    nodes, weights, last = [], [], "x"
    for i, (inputs, outputs) in enumerate(pairwise(LAYERS)):
        for name, shape in ((f"w{i}", (inputs, outputs)), (f"b{i}", (outputs,))):
            weights.append(numpy_helper.from_array(random.normal(0, inputs**-0.5, shape).astype(np.float32), name))
        nodes.append(helper.make_node("Gemm", [last, f"w{i}", f"b{i}"], [f"sum{i}"]))
        activation, last = ("Softmax", "y") if i == len(LAYERS) - 2 else ("Relu", f"layer{i}")
        nodes.append(helper.make_node(activation, [f"sum{i}"], [last]))
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["rows", FEATURES])
    y = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, ["rows", LAYERS[-1]])
    graph = helper.make_graph(nodes, "mlp", [x], [y], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)


def table(path: str, rows: str) -> None:
    cells = [",".join(f"{value:.5f}" for value in row) for row in features()[: int(rows)].tolist()]
    with Path(path).open("w") as file:
        print("id", *(f"f{i}" for i in range(FEATURES)), sep=",", file=file)
        file.writelines(f"{row:08},{cells[row % PERIOD]}\n" for row in range(int(rows)))


def check(model_path: str, path: str, rows: str, stride: str) -> None:
    """Counts the records of either entrant, and compares one in every stride."""
    (expected,) = onnxruntime.InferenceSession(model_path).run(None, {"x": features().astype(np.float32)})
    numbers, got, row, step = [], [], -1, int(stride)
    with Path(path).open("rb") as file:
        for row, line in enumerate(file):
            if row % step:
                continue
            record = json.loads(line)
            if record.get("keep", record)["id"] != f"{row:08}":
                sys.exit(f"{path}: record {row} has the wrong id")
            numbers.append(row % PERIOD)
            got.append(record["outputs"]["y"] if "outputs" in record else [record[f"y{i}"] for i in range(LAYERS[-1])])
    if row + 1 != int(rows):
        sys.exit(f"{path} has {row + 1} records, not {rows}")
    np.testing.assert_allclose(got, expected[numbers], rtol=0, atol=TOLERANCE)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
