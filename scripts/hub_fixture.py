"""Makes the ONNX model with external data that package hub's tests download: python -m scripts.hub_fixture

It adds 1, 2 and 4 to its input. They are an initializer, a constant node, and an initializer in a branch.
"""

import numpy as np
import onnx
from onnx import TensorProto, external_data_helper, helper, numpy_helper

from scripts.models.shared import ROOT

FOLDER = ROOT / "hub" / "testdata" / "external"


def stored(name: str, value: float, location: str) -> TensorProto:
    tensor = numpy_helper.from_array(np.full(2, value, np.float32), name)
    (FOLDER / location).parent.mkdir(parents=True, exist_ok=True)
    (FOLDER / location).write_bytes(tensor.raw_data)
    external_data_helper.set_external_data(tensor, location)
    tensor.ClearField("raw_data")
    return tensor


def pair(name: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, [2])


def main() -> None:
    four = stored("four", 4, "./weights/four")
    branch = helper.make_graph([helper.make_node("Add", ["b", "four"], ["c"])], "branch", [], [pair("c")], [four])
    nodes = [
        helper.make_node("Constant", [], ["two"], value=stored("two", 2, "two.bin")),
        helper.make_node("Constant", [], ["yes"], value=numpy_helper.from_array(np.array(True))),
        helper.make_node("Add", ["x", "one"], ["a"]),
        helper.make_node("Add", ["a", "two"], ["b"]),
        helper.make_node("If", ["yes"], ["y"], then_branch=branch, else_branch=branch),
    ]
    graph = helper.make_graph(nodes, "main", [pair("x")], [pair("y")], [stored("one", 1, "model.onnx_data")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    (FOLDER / "model.onnx").write_bytes(model.SerializeToString())


if __name__ == "__main__":
    main()
