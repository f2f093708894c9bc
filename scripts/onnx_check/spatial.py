"""Random nodes that slide, resize, normalise or recur."""

from typing import Any

import numpy as np

from scripts.onnx_check.case import Case, generator


def window(c: Case, kernel: list[int], dilations_since: int) -> dict[str, Any]:
    attributes = {"strides": c.maybe(c.several(len(kernel), 1, 3))}
    if c.chance(0.35):
        return {**attributes, "auto_pad": c.pick("SAME_UPPER", "SAME_LOWER", "VALID")}
    pads = [c.between(0, size - 1) for size in kernel * 2]
    return {**attributes, "pads": c.maybe(pads), "dilations": c.maybe(c.several(len(kernel), 1, 2), dilations_since)}


@generator
def convolution(c: Case) -> None:
    sides, groups = c.pick(1, 2, 2, 2, 3), c.pick(1, 1, 2, 3)
    kernel, (inputs, outputs) = c.several(sides, 1, 3), c.several(2, 1, 3)
    x = c.data([c.between(1, 2), groups * inputs, *c.several(sides, 5, 9)])
    attributes = {**window(c, kernel, 0), "group": groups, "kernel_shape": c.maybe(kernel)}
    bias = c.maybe(c.array([groups * outputs]))
    if c.chance():
        c.node("Conv", x, c.array([groups * outputs, inputs, *kernel]), bias, **attributes)
        return
    extra = c.maybe([c.between(0, stride - 1) for stride in attributes["strides"] or [1] * sides])
    target = c.several(sides, 6, 12) if c.chance(0.2) else None
    weights = c.array([groups * inputs, outputs, *kernel])
    c.node("ConvTranspose", x, weights, bias, output_padding=extra, output_shape=target, **attributes)


@generator
def pooling(c: Case) -> None:
    sides = c.pick(1, 2, 2, 2, 3)
    kernel, x = c.several(sides, 1, 3), c.data([2, 3, *c.several(sides, 5, 9)])
    ceil = c.maybe(1, 10)
    match c.pick("max", "max", "average", "average", "lp", "global"):
        case "max":
            outputs = 2 if c.opset >= 8 and c.chance(0.3) else 1
            order, placed = c.maybe(1, 8), window(c, kernel, 10)
            c.node("MaxPool", x, outputs=outputs, kernel_shape=kernel, ceil_mode=ceil, storage_order=order, **placed)
        case "average":
            placed = window(c, kernel, 19)
            c.node("AveragePool", x, kernel_shape=kernel, ceil_mode=ceil, count_include_pad=c.maybe(1), **placed)
        case "lp":
            c.node("LpPool", x, kernel_shape=kernel, p=c.maybe(c.between(1, 3)), **window(c, kernel, 18))
        case _:
            c.node(c.pick("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"), x)


@generator
def resize(c: Case) -> None:
    shape = [*c.pick([], [2], [2, 3], [2, 3], [2, 3]), *c.several(2, 1, 9)]
    x, kept, mode = c.data(shape), len(shape) - 2, c.pick("nearest", "linear")
    factors = [1, 1.5, 2, 3, 4] if c.opset < 10 else [0.4, 0.5, 0.75, 1, 1.5, 2, 2, 3]
    scales = np.array([1] * kept + [c.pick(*factors), c.pick(*factors)], np.float32)
    if c.opset < 9:
        c.node("Upsample", x, mode=mode, scales=scales.tolist())
        return
    if c.opset < 11:
        c.node("Upsample" if c.opset == 9 else "Resize", x, scales, mode=mode)
        return
    rules = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_crop_and_resize"]
    rules += ["half_pixel_symmetric"] * (c.opset >= 19) + ["tf_half_pixel_for_nn"] * (c.opset < 13)
    rule, mode = c.pick(*rules), c.pick(mode, mode, "cubic")
    region = np.array([0] * kept + [0.1, -0.2] + [1] * kept + [0.9, 1.1], np.float32)
    sizes = shape[:kept] + c.several(2, 1, 12)
    absent = None if c.opset >= 13 else np.zeros(0, np.float32)
    operands = [scales] if c.chance() else [absent, sizes]
    c.node(
        "Resize",
        x,
        region if rule == "tf_crop_and_resize" else absent,
        *operands,
        mode=mode,
        coordinate_transformation_mode=rule,
        nearest_mode=c.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
        cubic_coeff_a=c.maybe(-0.5),
        exclude_outside=c.maybe(1) if mode == "cubic" else None,
        antialias=c.maybe(1, 18) if mode != "nearest" and rule != "tf_crop_and_resize" else None,
        extrapolation_value=c.maybe(7.0),
    )


@generator
def normalization(c: Case) -> None:
    shape = [c.between(1, 3), 4, *c.several(c.between(1, 3), 2, 4)]
    x, (scale, bias, mean) = c.data(shape), c.array([3, 4])
    match c.between(0, 6):
        case 0:
            c.node("BatchNormalization", x, scale, bias, mean, np.abs(mean) + 0.1, epsilon=c.maybe(0.1))
        case 1:
            c.node("InstanceNormalization", x, scale, bias, epsilon=0.1)
        case 2:
            c.since(17)
            axis = c.axis(len(shape))
            weights = [c.array(shape[axis:]), c.maybe(c.array(shape[axis:]))]
            c.node("LayerNormalization", x, *weights, outputs=c.pick(1, 3), axis=axis, epsilon=0.1)
        case 3:
            c.since(18)
            count = 4 if c.opset >= 21 else 2
            c.node("GroupNormalization", x, scale[:count], bias[:count], num_groups=2, epsilon=0.1)
        case 4:
            c.node("LpNormalization", x, axis=c.axis(len(shape)), p=c.between(1, 2))
        case 5:
            c.node("LRN", x, size=3, alpha=0.3, beta=0.6, bias=1.5)
        case _:
            c.node("PRelu", x, c.array(c.pick([1], shape[-1:], [4] + [1] * (len(shape) - 2), shape)))


@generator
def recurrence(c: Case) -> None:
    kind, gates = c.pick(("RNN", 1), ("GRU", 3), ("LSTM", 4))
    direction = c.pick("forward", "reverse", "bidirectional")
    units, (steps, batch, features, hidden) = 1 + (direction == "bidirectional"), c.several(4, 1, 5)
    states = [c.maybe(c.array([units, batch, hidden])) for _ in range(1 + (kind == "LSTM"))]
    c.node(
        kind,
        c.array([steps, batch, features]),
        c.array([units, gates * hidden, features]),
        c.array([units, gates * hidden, hidden]),
        c.maybe(c.array([units, 2 * gates * hidden])),
        c.maybe(np.array(c.several(batch, 1, steps), np.int32)),
        *states,
        outputs=1 + c.pick(0, len(states)),
        hidden_size=hidden,
        direction=direction,
        linear_before_reset=c.maybe(1) if kind == "GRU" else None,
    )


@generator
def sampling(c: Case) -> None:
    c.since(10)
    match c.between(0, 3):
        case 0:
            limits = [[c.between(0, 9)], np.array([0.2], np.float32), c.maybe(np.array([-0.3], np.float32))]
            boxes = np.abs(c.array([2, 12, 4]))
            c.node("NonMaxSuppression", boxes, c.array([2, 3, 12]), *limits, center_point_box=c.maybe(1))
        case 1:
            corner = np.abs(c.array([5, 2])) * 3
            boxes = np.hstack([corner, corner + np.abs(c.array([5, 2])) * 4])
            rule = c.pick("half_pixel", "output_half_pixel") if c.opset >= 16 else None
            attributes: dict[str, Any] = {
                "output_height": 2,
                "sampling_ratio": c.between(0, 2),
                "coordinate_transformation_mode": rule,
            }
            c.node("RoiAlign", c.data([3, 2, 7, 8]), boxes, c.several(5, 0, 2), **attributes)
        case 2:
            c.since(16)
            attributes = {"padding_mode": c.pick("zeros", "border", "reflection"), "align_corners": c.maybe(1)}
            c.node("GridSample", c.data([2, 3, 4, 5]), c.array([2, 3, 3, 2]), mode=c.maybe("nearest"), **attributes)
        case _ if c.chance():
            c.node("DepthToSpace", c.data([2, 12, 2, 3]), blocksize=2, mode=c.maybe("CRD", 11))
        case _:
            c.node("SpaceToDepth", c.data([2, 3, 4, 6]), blocksize=2)
