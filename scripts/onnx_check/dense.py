"""Random nodes that compute element by element, reduce, multiply or move data."""

import numpy as np

from scripts.onnx_check.case import Case, generator

LARGEST = 2**63 - 1
UNARY = """Abs Ceil Cos Elu Erf Exp Floor HardSigmoid HardSwish IsInf IsNaN LeakyRelu Log Neg Reciprocal Relu Round Selu
    Shrink Sigmoid Sign Softplus Sqrt Tanh ThresholdedRelu"""
BINARY = "Add Sub Mul Div Pow Max Min Sum Mean Equal Less Greater LessOrEqual GreaterOrEqual Mod"
REDUCTIONS = "Sum Mean Max Min Prod L1 L2 SumSquare LogSumExp"


@generator
def unary(c: Case) -> None:
    c.node(c.pick(*UNARY.split()), c.array(c.shape(), odd=c.chance()))


@generator
def binary(c: Case) -> None:
    kind, dtype, shape = c.pick(*BINARY.split()), c.pick(np.float32, np.float32, np.int32, np.int64), c.shape()
    x, y = (c.array([c.pick(n, n, 1) for n in shape[c.between(0, len(shape)) :]], dtype, c.chance()) for _ in "xy")
    if dtype != np.float32:
        y = np.abs(y) if kind == "Pow" else np.where(y == 0, 1, y).astype(dtype)
    c.node(kind, x, y, fmod=int(dtype == np.float32 or c.chance()) if kind == "Mod" else None)


@generator
def clip(c: Case) -> None:
    x, low, high = c.array(c.shape(), odd=c.chance()), c.maybe(c.array([])), c.maybe(c.array([]))
    if c.opset >= 11:
        c.node("Clip", x, low, high)
    else:
        c.node("Clip", x, min=c.maybe(-0.5), max=c.maybe(1.5))


@generator
def reduction(c: Case) -> None:
    kind, shape = "Reduce" + c.pick(*REDUCTIONS.split()), c.shape(1)
    if kind == "ReduceMean":  # The mean of nothing is not defined.
        shape = [max(n, 1) for n in shape]
    x = c.data(shape) if c.chance(0.8) or 0 in shape else c.array(shape, np.int32) // 3
    opset = 13 if kind == "ReduceSum" else 18
    noop = c.maybe(1, opset) if kind in ("ReduceSum", "ReduceMean", "ReduceMax") else None
    c.moved(kind, x, opset, axes=c.maybe(c.axes(len(shape), 0)), keepdims=c.maybe(0), noop_with_empty_axes=noop)


@generator
def lines(c: Case) -> None:
    shape = c.shape(2)
    axis, tied = c.axis(len(shape)), c.array(shape, np.int32).astype(np.float32) // 3
    match c.between(0, 3):
        case 0:
            c.node(c.pick("Softmax", "LogSoftmax", "Hardmax"), c.pick(tied * 40, c.data(shape)), axis=c.maybe(axis))
        case 1:
            last = c.maybe(1, 12)
            c.node(c.pick("ArgMax", "ArgMin"), tied, axis=axis, keepdims=c.maybe(0), select_last_index=last)
        case 2:
            k = c.between(min(1, shape[axis]), shape[axis])
            c.moved("TopK", tied, 10, 2, k=k if c.opset < 10 else [k], axis=axis, largest=c.maybe(0, 11))
        case _:
            c.since(11)
            c.node("CumSum", c.data(shape), axis, exclusive=c.maybe(1), reverse=c.maybe(1))


@generator
def product(c: Case) -> None:
    m, k, n = c.several(3, 1, 5)
    if c.chance():
        c.node("MatMul", c.data(c.pick([k], [m, k], [2, 1, m, k])), c.array(c.pick([k], [k, n], [3, k, n])))
        return
    a, b = c.several(2, 0, 1)
    operands = c.array([k, m] if a else [m, k]), c.array([n, k] if b else [k, n])
    bias = c.array(c.pick([], [n], [m, 1], [m, n]))
    c.node("Gemm", *operands, bias, transA=a, transB=b, alpha=c.maybe(0.5), beta=c.maybe(c.pick(0.0, 2.0)))


@generator
def slicing(c: Case) -> None:
    shape = c.shape(1)
    axes = c.maybe(c.axes(len(shape)))
    count = len(axes) if axes else c.between(1, len(shape))
    starts = [c.pick(c.between(-6, 6), 0, -1) for _ in range(count)]
    steps = c.maybe([c.pick(1, 1, 2, -1, -2) for _ in range(count)], 10)
    ends = [c.pick(c.between(-6, 6), LARGEST if step > 0 else -LARGEST) for step in steps or [1] * count]
    if c.opset < 10:
        c.node("Slice", c.data(shape), starts=starts, ends=ends, axes=axes)
    else:
        c.node("Slice", c.data(shape), starts, ends, axes, steps)


@generator
def padding(c: Case) -> None:
    shape = c.several(c.between(1, 4), 3, 5)
    mode = c.pick("constant", "reflect", "edge", "wrap" if c.opset >= 19 else "constant")
    axes = c.maybe(c.axes(len(shape)), 18)
    pads = c.several(2 * len(axes or shape), c.pick(0, 0, -1), 2)
    if c.opset < 11:
        c.node("Pad", c.data(shape), pads=pads, mode=mode, value=c.maybe(1.5))
    else:
        c.node("Pad", c.data(shape), pads, c.maybe(c.array([])), axes, mode=mode)


@generator
def reshaping(c: Case) -> None:
    shape = c.shape()
    x, rank = c.data(shape), len(shape)
    match c.between(0, 7):
        case 0:
            c.node("Reshape", x, [*[0] * c.between(0, rank), *c.pick([-1], [1, -1], [])], allowzero=c.maybe(1, 14))
        case 1:
            c.node("Flatten", x, axis=c.between(-rank if c.opset >= 11 else 0, rank))
        case 2:
            c.moved("Squeeze", x, 13, axes=[i for i, n in enumerate(shape) if n == 1 and c.chance(0.7)] or None)
        case 3:
            c.moved("Unsqueeze", x, 13, axes=c.axes(rank + 2, 2)[:2])
        case 4:
            target = [c.pick(1, 3 if n == 1 else n) for n in [1, *shape]]
            c.node("Expand", x, target[c.between(0, rank) :])
        case 5:
            c.node("Tile", x, c.several(rank, 1, 2))
        case 6:
            c.node("Transpose", x, perm=c.maybe(c.random.sample(range(rank), rank)))
        case _:
            c.node("Shape", x, start=c.maybe(c.between(-5, 5), 15), end=c.maybe(c.between(-5, 5), 15))


@generator
def parts(c: Case) -> None:
    shape = c.shape(1)
    axis, sections = c.axis(len(shape)), c.several(c.between(1, 3), 0, 3)
    shape[axis] = sum(sections)
    if c.chance(0.3):
        c.node("Concat", c.data(shape), c.array(shape), axis=axis)
    elif c.opset >= 18 and c.chance():
        c.node("Split", c.data(shape), outputs=len(sections), axis=axis, num_outputs=len(sections))
    else:
        c.moved("Split", c.data(shape), 13, len(sections), split=c.maybe(sections), axis=axis)


@generator
def indexing(c: Case) -> None:
    c.since(11)
    shape = c.several(c.between(1, 4), 1, 4)
    x, axis = c.data(shape), c.axis(len(shape))
    along = c.numbers.integers(-shape[axis], shape[axis], shape)
    match c.between(0, 6):
        case 0:
            c.node("Gather", x, np.asarray(c.numbers.integers(-shape[axis], shape[axis], c.shape(0, 3))), axis=axis)
        case 1:
            c.node("GatherElements", x, along, axis=axis)
        case 2:
            c.node("ScatterElements", x, along, c.array(shape), axis=axis, reduction=c.maybe(c.pick("add", "max"), 18))
        case 3:
            batch = c.between(0, len(shape) - 1) if c.opset >= 12 else 0
            sizes = shape[batch : c.between(batch + 1, len(shape))]
            index = np.stack([c.numbers.integers(-n, n, [*shape[:batch], 3]) for n in sizes], -1)
            c.node("GatherND", x, index, batch_dims=batch or None)
        case 4:
            c.node("ScatterND", x, [[-1]], c.array([1, *shape[1:]]), reduction=c.maybe("add", 16))
        case 5:
            c.node("OneHot", along * 2, np.asarray(c.between(1, 5)), c.array([2]), axis=c.maybe(c.axis(len(shape) + 1)))
        case _:
            c.node("NonZero", along)
