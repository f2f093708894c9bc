"""Tiny untrained networks, with the inputs and outputs of each kind of export."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import paddle
from paddle import nn, static
from paddle.nn import functional
from paddle.static import InputSpec

CLASSES, BINS = 3, 4
IMAGE = InputSpec([None, 3, None, None], name="image")
IM_SHAPE, SCALE_FACTOR = InputSpec([None, 2], name="im_shape"), InputSpec([None, 2], name="scale_factor")


class Body(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2D(3, CLASSES + 4 * BINS, 3, stride=2, padding=1)
        self.linear = nn.Linear(CLASSES * 9, 7)

    def maps(self, image: Any) -> Any:
        return self.conv(image)[:, :CLASSES]

    def logits(self, image: Any) -> Any:
        return self.linear(functional.adaptive_avg_pool2d(self.maps(image), 3).flatten(1))

    def proposals(self, image: Any) -> tuple[Any, Any]:
        """Returns nine boxes [9, 4] as fractions of the input, and their scores [CLASSES, 9]."""
        cells = functional.sigmoid(functional.adaptive_avg_pool2d(self.conv(image), 3)).flatten(2)[0]
        centres = paddle.to_tensor([[(i % 3 + 1) / 4, (i // 3 + 1) / 4] for i in range(9)])
        sides = cells[CLASSES : CLASSES + 4].t() * 0.7
        return paddle.concat([centres - sides[:, :2], centres + sides[:, 2:]], 1), cells[:CLASSES]

    def rows(self, image: Any, size: Any) -> Any:
        boxes, scores = self.proposals(image)
        return paddle.concat([scores.argmax(0).astype("float32")[:, None], scores.max(0)[:, None], boxes * size], 1)


def corners(height_width: Any) -> Any:
    return paddle.tile(height_width.astype("float32").flatten()[:2].flip(0), [2])


def unsuppressed(body: Body, image: Any, scale_factor: Any) -> Any:
    boxes, scores = body.proposals(image)
    return (boxes * corners(paddle.shape(image)[2:]) / corners(scale_factor))[None], scores[None]


def suppressed(body: Body, image: Any, scale_factor: Any) -> Any:
    boxes, scores = unsuppressed(body, image, scale_factor)
    rows, _, count = paddle._C_ops.multiclass_nms3(boxes, scores, None, 0.3, 100, 20, 0.5, True, 1.0, -1)
    return rows, count


def ordered(body: Body, im_shape: Any, image: Any, scale_factor: Any) -> Any:
    order = paddle.to_tensor([[float(i * 4 % 5), float(i)] for i in range(9)])
    rows = paddle.concat([body.rows(image, corners(im_shape / scale_factor)), order], 1)
    return rows, paddle.full([1], 8, "int32")


def heads(body: Body, image: Any) -> Any:
    levels = [
        functional.avg_pool2d(body.conv(image), n, ceil_mode=True).flatten(2).transpose([0, 2, 1]) for n in (4, 8)
    ]
    return [functional.sigmoid(x[:, :, :CLASSES]) for x in levels] + [x[:, :, CLASSES:] for x in levels]


def class_map(body: Body, image: Any) -> Any:
    return functional.interpolate(body.maps(image), paddle.shape(image)[2:], mode="bilinear").argmax(1, dtype="int32")


NETWORKS: dict[str, tuple[Callable[..., Any], list[Any]]] = {
    "logits": (Body.logits, [IMAGE]),
    "softmax": (lambda body, x: functional.softmax(body.logits(x)), [IMAGE]),
    "sigmoid": (lambda body, x: functional.sigmoid(body.logits(x)), [IMAGE]),
    "argmax": (lambda body, x: body.logits(x).argmax(1), [IMAGE]),
    "nhwc": (lambda body, x: body.logits(x.transpose([0, 3, 1, 2])), [InputSpec([None, 20, 24, 3], name="x")]),
    "nms": (suppressed, [IMAGE, SCALE_FACTOR]),
    "no_nms": (unsuppressed, [IMAGE, SCALE_FACTOR]),
    "ordered": (ordered, [IM_SHAPE, IMAGE, SCALE_FACTOR]),
    "heads": (heads, [IMAGE]),
    "fractions": (lambda body, x: body.rows(x, 1.0), [IMAGE]),
    "im_size": (
        lambda body, x, size: body.rows(x, corners(size)),
        [IMAGE, InputSpec([None, 2], "int32", name="im_size")],
    ),
    "im_info": (
        lambda body, x, info, source: body.rows(x, corners(info) / info[0, 2] / 2 + corners(source) / 2),
        [IMAGE, InputSpec([None, 3], name="im_info"), InputSpec([None, 3], name="im_shape")],
    ),
    "score_maps": (Body.maps, [IMAGE]),
    "class_map": (class_map, [IMAGE]),
    "foreground": (lambda body, x: functional.sigmoid(body.maps(x)[:, :1]), [IMAGE]),
}


def export(folder: Path) -> None:
    paddle.enable_static()
    executor = static.Executor(paddle.CPUPlace())
    for name, (function, specs) in NETWORKS.items():
        paddle.seed(1)
        main, startup = static.Program(), static.Program()
        with static.program_guard(main, startup), paddle.utils.unique_name.guard():
            inputs = [static.data(spec.name, spec.shape, spec.dtype) for spec in specs]
            outputs = paddle.utils.flatten(function(Body(), *inputs))
        executor.run(startup)
        static.save_inference_model(str(folder / name / "inference"), inputs, outputs, executor, program=main)
