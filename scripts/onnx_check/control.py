"""Random branches, loops and scans, whose bodies also read a value from outside."""

import numpy as np
import onnx
from onnx import TensorProto, helper

from scripts.onnx_check.case import Case, generator

FLOAT, INT64, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL
node = helper.make_node


def body(nodes: list[onnx.NodeProto], inputs: dict[str, int], outputs: dict[str, int]) -> onnx.GraphProto:
    def declare(types: dict[str, int]) -> list[onnx.ValueInfoProto]:
        return [
            helper.make_tensor_value_info(name, kind, None if kind == FLOAT else []) for name, kind in types.items()
        ]

    return helper.make_graph(nodes, "body", declare(inputs), declare(outputs))


@generator
def control(c: Case) -> None:
    c.since(11)
    shape = c.several(c.between(1, 4), 1, 3)
    outer = c.node("Tanh", c.data(shape))
    match c.between(0, 2):
        case 0:
            branches = {
                f"{name}_branch": body([node(c.pick("Neg", "Flatten", "Identity"), [outer], [name])], {}, {name: FLOAT})
                for name in ("then", "else")
            }
            c.node("Softmax", c.node("If", np.asarray(c.chance()), **branches), axis=c.pick(0, -1))
        case 1:
            stop = c.operand(c.between(0, 4), c.chance())
            step = c.pick(node("Mul", ["x", outer], ["y"]), node("Concat", ["x", "x"], ["y"], axis=0))
            step = c.pick(step, step, node("Flatten", ["x"], ["y"]))
            nodes = [node("Less", ["i", stop], ["again"]), step, node("ReduceMax", ["x"], ["item"], keepdims=0)]
            loop = body(nodes, {"i": INT64, "on": BOOL, "x": FLOAT}, {"again": BOOL, "y": FLOAT, "item": FLOAT})
            c.node("Loop", c.maybe(c.between(1, 4)), c.maybe(np.asarray(True)), c.data(shape), outputs=2, body=loop)
        case _:
            nodes = [node("Add", ["sum", "x"], ["next"]), node("Mul", ["next", outer], ["item"])]
            scan = body(nodes, {"sum": FLOAT, "x": FLOAT}, {"next": FLOAT, "item": FLOAT})
            axis = c.between(0, len(shape))
            attributes = {f"scan_{side}_directions": c.maybe([1]) for side in ("input", "output")}
            attributes |= {"scan_input_axes": [axis], "scan_output_axes": c.maybe([c.axis(len(shape) + 1)])}
            sequence = c.array([*shape[:axis], 3, *shape[axis:]])
            c.node("Scan", c.array(shape), sequence, outputs=2, body=scan, num_scan_inputs=1, **attributes)
