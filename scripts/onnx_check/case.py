"""A random model of one node, and the draws that its generators share."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Case:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.opset = self.between(7, 22)
        self.inputs: dict[str, np.ndarray] = {}
        self.declared: list[onnx.ValueInfoProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.nodes: list[onnx.NodeProto] = []
        self.results: list[str] = []
        self.names = 0

    def between(self, least: int, most: int) -> int:
        return self.random.randint(least, most)

    def several(self, count: int, least: int, most: int) -> list[int]:
        return [self.between(least, most) for _ in range(count)]

    def chance(self, share: float = 0.5) -> bool:
        return self.random.random() < share

    def pick(self, *choices: Any) -> Any:
        return self.random.choice(choices)

    def maybe(self, value: Any, since: int = 0) -> Any:
        """An optional attribute or input, which opsets have from one on."""
        return value if self.opset >= since and self.chance(0.6) else None

    def since(self, opset: int) -> None:
        if self.opset < opset:
            self.opset = self.between(opset, 22)

    def shape(self, least: int = 0, most: int = 4) -> list[int]:
        return [0 if self.chance(0.02) else self.between(1, 4) for _ in range(self.between(least, most))]

    def axis(self, rank: int) -> int:
        return self.between(-rank if self.opset >= 11 else 0, rank - 1)

    def axes(self, rank: int, least: int = 1) -> list[int]:
        chosen = self.random.sample(range(rank), self.between(least, rank))
        return [axis - rank if self.opset >= 11 and self.chance() else axis for axis in chosen]

    def array(self, shape: Sequence[int], dtype: Any = np.float32, odd: bool = False) -> np.ndarray:
        """With odd, it has ties, zeros, and numbers that are huge or not finite."""
        if np.dtype(dtype).kind != "f":
            return np.asarray(self.numbers.integers(-9, 10, shape)).astype(dtype)
        if odd:
            return np.asarray(
                self.numbers.choice([0, 1, -1, 2.5, -0.5, 3, 200, -200, np.nan, np.inf, -np.inf], shape), dtype
            )
        return np.asarray(self.numbers.normal(0, 1, shape), dtype)

    def name(self) -> str:
        self.names += 1
        return f"v{self.names}"

    def operand(self, value: Any, constant: bool) -> str:
        if value is None or isinstance(value, str):
            return value or ""
        name = self.name()
        array = np.asarray(value, np.int64) if isinstance(value, list | int) else np.asarray(value)
        if constant:
            self.constants.append(numpy_helper.from_array(array, name))
            return name
        shape = self.pick(array.shape, array.shape, array.shape, ["?" + self.name() for _ in array.shape], None)
        self.inputs[name] = array
        self.declared.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape))
        return name

    def node(self, kind: str, *operands: Any, outputs: int = 1, **attributes: Any) -> str:
        """Adds a node. Each operand but the first may be a constant. None is an absent one, or attribute."""
        names = [self.operand(value, i > 0 and self.chance(0.6)) for i, value in enumerate(operands)]
        while names and not names[-1]:
            names.pop()
        self.results = [self.name() for _ in range(outputs)]
        given = {key: value for key, value in attributes.items() if value is not None and value != []}
        self.nodes.append(helper.make_node(kind, names, self.results, **given))
        return self.results[0]

    def moved(self, kind: str, x: Any, opset: int, outputs: int = 1, **arguments: Any) -> None:
        """Adds a node whose first argument is an attribute before an opset, and an input from then on."""
        if self.opset < opset:
            self.node(kind, x, outputs=outputs, **arguments)
        else:
            self.node(kind, x, arguments.pop(next(iter(arguments))), outputs=outputs, **arguments)

    def data(self, shape: Sequence[int]) -> Any:
        """Floats. Those of rank 4 may come from a convolution, after which Thole holds them channels-last."""
        if len(shape) != 4 or 0 in shape or self.chance(0.4):
            return self.array(shape)
        return self.node("Conv", self.array(shape), self.operand(self.array([shape[1], shape[1], 1, 1]), True))

    def model(self) -> onnx.ModelProto:
        outputs = [helper.make_empty_tensor_value_info(name) for name in self.results]
        graph = helper.make_graph(self.nodes, "case", self.declared, outputs, self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=10)


GENERATORS: list[Callable[[Case], None]] = []


def generator(function: Callable[[Case], None]) -> Callable[[Case], None]:
    GENERATORS.append(function)
    return function
