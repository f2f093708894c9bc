"""Random nodes that change the type of their elements."""

import numpy as np
from onnx import TensorProto

from scripts.onnx_check.case import Case, generator


@generator
def quantized(c: Case) -> None:
    c.since(13)
    dtype, shape = c.pick(np.uint8, np.int8), c.several(4, 2, 4)
    axis = c.axis(4)
    each = c.pick([], [shape[axis]])
    scale, point = np.asarray(np.abs(c.array(each)) / 20 + 0.01, np.float32), c.array(each, dtype)
    x, weights, zero = c.array([1, 2, 5, 4], np.uint8), c.array([3, 2, 4, 3], dtype), c.array([], dtype)
    one, sixty = np.asarray(c.pick(0.25, 0.0625), np.float32), np.asarray(60, np.uint8)
    match c.between(0, 6):
        case 0:
            c.node("QuantizeLinear", c.array(shape), scale, c.maybe(point), axis=axis)
        case 1:
            c.node("DequantizeLinear", c.array(shape, dtype), scale, c.maybe(point), axis=axis)
        case 2:
            c.node("DynamicQuantizeLinear", c.array(shape) * np.float32(c.pick(0, 1, 1, 1)), outputs=3)
        case 3:
            c.node("MatMulInteger", x, weights, c.maybe(sixty), c.maybe(c.pick(zero, c.array([3], dtype))))
        case 4:
            c.node("ConvInteger", x, weights, c.maybe(sixty), c.maybe(zero), pads=c.maybe([1, 0, 1, 2]))
        case 5:
            scales, bias = np.array([1 / 64, 1 / 128, 1 / 32], np.float32), c.maybe(c.array([3], np.int32))
            c.node("QLinearConv", x, one, sixty, weights, scales, zero, one * 16, sixty, bias, pads=[1, 1, 1, 1])
        case _:
            c.node("QLinearMatMul", x, one, sixty, weights, one, zero, one * 64, sixty)


@generator
def cast(c: Case) -> None:
    c.since(13)
    x = c.array(c.shape(), c.pick(np.float32, np.float64, np.int64, np.uint8))
    to = c.pick(*[getattr(TensorProto, name) for name in ("FLOAT", "DOUBLE", "INT32", "INT64", "BOOL", "FLOAT16")])
    if to == TensorProto.FLOAT16 and x.dtype == np.float32:
        x = np.asarray(x * c.pick(1, 1e-6, 1e5), np.float32)
    c.node("Cast", x, to=to)
