"""The models that the server is given, with requests and the answers of Paddle or ONNX Runtime."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx.parser
import onnxruntime

from scripts.models.shared import ROOT, Feeds

DIGITS = ROOT / "examples" / "digits"

# The protocol's names for NumPy's types.
DATATYPES = {
    "bool": "BOOL",
    "int8": "INT8",
    "uint8": "UINT8",
    "int16": "INT16",
    "uint16": "UINT16",
    "int32": "INT32",
    "int64": "INT64",
    "float32": "FP32",
    "float64": "FP64",
}

RANKER = """
ranker (int64[N, T] ids, bool[N, T] mask, float[N, 3] features, float gain)
    => (float[N, 3] scores, int64[N] best, bool[N, 3] positive, int32[N, T] kept)
    <float[4, 3] table = {0.5, -1, 2, 0.25, 3, -2, -0.75, 0.125, 1, 4, -3, 0.1},
     int64 nothing = {0}, float zero = {0}, int64[1] axis = {1}>
{
    masked = Where(mask, ids, nothing)
    rows = Gather(table, masked)
    bag = ReduceSum<keepdims = 0>(rows, axis)
    both = Add(bag, features)
    scores = Mul(both, gain)
    best = ArgMax<axis = 1, keepdims = 0>(scores)
    positive = Greater(scores, zero)
    kept = Cast<to = 6>(masked)
}
"""


@dataclass(frozen=True)
class Case:
    feeds: Feeds
    want: Feeds


@dataclass(frozen=True)
class Model:
    path: Path
    shapes: dict[str, list[int]]  # of each input and output, as declared
    case: Callable[[int], Case]  # gives a batch of that many samples; the digits are ten
    tolerance: float  # a share of an output's largest magnitude


def digits() -> Model:
    images, scores = np.load(DIGITS / "digits.npy"), np.load(DIGITS / "testdata" / "paddle.npy")
    shapes = {"x": [-1, 1, 8, 8], "fetch_name_0": [-1, 10]}
    return Model(DIGITS / "model", shapes, lambda n: Case({"x": images[-n:]}, {"fetch_name_0": scores[-n:]}), 1e-3)


def from_text(path: Path, text: str, make: Callable[[int], Feeds], tolerance: float) -> Model:
    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 17]>' + text)
    onnx.save(model, path)
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    names = [value.name for value in model.graph.output]
    values = [*model.graph.input, *model.graph.output]
    shapes = {value.name: [axis.dim_value or -1 for axis in value.type.tensor_type.shape.dim] for value in values}

    def case(samples: int) -> Case:
        feeds = make(samples)
        return Case(feeds, dict(zip(names, session.run(names, feeds), strict=True)))

    return Model(path, shapes, case, tolerance)


def ranker(folder: Path) -> Model:
    """Has several inputs and outputs of different types, and a scalar."""

    def feeds(samples: int) -> Feeds:
        random = np.random.default_rng(samples)
        return {
            "ids": random.integers(0, 4, (samples, 5)),
            "mask": random.random((samples, 5)) < 0.7,
            "features": random.standard_normal((samples, 3), np.float32),
            "gain": np.array(1.5, np.float32),
        }

    return from_text(folder / "ranker.onnx", RANKER, feeds, 1e-5)


def extremes(dtype: str) -> np.ndarray:
    if dtype == "bool":
        return np.array([True, False, False, True])
    if dtype.startswith("float"):
        limits = np.finfo(dtype)
        return np.array([limits.min, limits.smallest_normal, 1 / 3, limits.max], dtype)
    whole = np.iinfo(dtype)
    return np.array([whole.min, 1, whole.max - 1, whole.max], dtype)


def transposer(folder: Path) -> Model:
    """Moves the extreme values of every type, which must come back exactly."""
    types = {name: {"float32": "float", "float64": "double"}.get(name, name) for name in DATATYPES}
    inputs = ", ".join(f"{kind}[N, 4] x_{name}" for name, kind in types.items())
    outputs = ", ".join(f"{kind}[4, N] y_{name}" for name, kind in types.items())
    nodes = "\n".join(f"y_{name} = Transpose<perm = [1, 0]>(x_{name})" for name in types)

    def feeds(samples: int) -> Feeds:
        return {f"x_{name}": np.stack([np.roll(extremes(name), i) for i in range(samples)]) for name in types}

    return from_text(folder / "transposer.onnx", f"transposer ({inputs}) => ({outputs}) {{ {nodes} }}", feeds, 0)


def build(folder: Path) -> dict[str, Model]:
    return {"digits": digits(), "ranker": ranker(folder), "every-type_v1.0": transposer(folder)}
