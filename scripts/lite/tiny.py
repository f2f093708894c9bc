"""Tiny seeded models that draw each fusion out of Paddle Lite's optimiser. They are built under Paddle 2."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from paddle import nn, static
from paddle.nn import functional

Tensor = Any
SHAPE = [1, 4, 6, 6]


def weight(*shape: int) -> Tensor:
    return static.create_parameter(list(shape), "float32", default_initializer=nn.initializer.Uniform(-0.8, 0.8))


def biased(x: Tensor) -> Tensor:
    return legacy("elementwise_add", {"X": x, "Y": weight(x.shape[1])}, axis=1)


def conv(x: Tensor, size: int = 1, groups: int = 1) -> Tensor:
    return biased(functional.conv2d(x, weight(4, 4 // groups, size, size), padding=size // 2, groups=groups))


def legacy(kind: str, inputs: dict[str, Tensor], **attrs: object) -> Tensor:
    """Appends an operator in a form that Paddle's present functions no longer write."""
    block = static.default_main_program().current_block()
    out = block.create_var(name=paddle.utils.unique_name.generate(kind), dtype="float32")
    block.append_op(type=kind, inputs=inputs, outputs={"Out": out}, attrs=attrs)
    return out


def activations() -> list[Callable[[Tensor], Tensor]]:
    return [
        functional.relu,
        functional.relu6,
        lambda x: functional.leaky_relu(x, 0.3),
        functional.hardswish,
        lambda x: functional.hardsigmoid(x, 0.3, 0.4),
        lambda x: functional.prelu(x, weight(x.shape[1])),
        lambda x: functional.prelu(x, weight(1)),
        functional.sigmoid,
        paddle.tanh,
        functional.swish,
        paddle.abs,
        functional.gelu,
    ]


def convolutions(x: Tensor) -> list[Tensor]:
    def transposed() -> Tensor:
        return biased(functional.conv2d_transpose(x, weight(4, 3, 2, 2), stride=2))

    return [
        *(act(conv(x * 3)) for act in activations()),
        *(act(transposed()) for act in activations()[:3]),
        functional.relu(static.nn.batch_norm(conv(x, 3, 4), is_test=True)),
        functional.relu(conv(x, 3)) * 2,
        paddle.scale(conv(x), 2, 1),
        functional.relu6(paddle.scale(conv(x), 9, 1)),
    ]


def residuals(x: Tensor) -> list[Tensor]:
    y = conv(x, 3)
    return [
        y + conv(x),
        functional.relu(y + conv(x)),
        y + functional.relu(conv(x)),
        functional.relu(y + functional.hardswish(conv(x))),
    ]


def products(x: Tensor) -> list[Tensor]:
    rows, sequence = x.reshape([-1, 36]), x.reshape([-1, 8, 18])
    return [
        *(act(legacy("mul", {"X": rows, "Y": weight(36, 5)}) + weight(5)) for act in activations()[:7]),
        legacy("mul", {"X": x, "Y": weight(36, 3)}, x_num_col_dims=2) + weight(3),
        legacy("mul", {"X": rows, "Y": weight(36, 3)}),
        legacy("matmul", {"X": sequence, "Y": weight(18, 3)}) + weight(3),
        legacy("matmul", {"X": rows, "Y": weight(36, 3)}, alpha=0.5),
        functional.relu(functional.linear(sequence, weight(18, 5), weight(5))),
        paddle.matmul(rows, weight(36, 7)),
        paddle.matmul(rows, weight(7, 36), transpose_y=True),
        paddle.matmul(sequence, sequence, transpose_y=True) * 0.5,
    ]


def arithmetic(x: Tensor) -> list[Tensor]:
    y = conv(x)
    binary = (paddle.add, paddle.subtract, paddle.multiply)
    return [
        *(act(paddle.scale(x, 5, 1)) for act in activations()[:3]),
        *(paddle.scale(act(paddle.scale(x, 5, 1)), 2, -1) for act in activations()[:3]),
        *(act(operation(x, y)) for operation in binary for act in (functional.relu, paddle.tanh, paddle.abs)),
        paddle.scale(x * y, 2, 1),
        functional.relu6(paddle.scale(x * y, 9, 1)),
        functional.relu(static.nn.instance_norm(x)),
        x.argmax(1).cast("float32"),
    ]


def recurrent(x: Tensor) -> list[Tensor]:
    sequence = x.reshape([-1, 8, 18])
    return [nn.LSTM(18, 3, direction="bidirect")(sequence)[0], nn.GRU(18, 3)(sequence)[0]]


def control(x: Tensor) -> list[Tensor]:
    count = paddle.full([1], 3, "int64")
    _, y = static.nn.while_loop(
        lambda i, _: i < count, lambda i, y: (i + 1, functional.relu(conv(y))), [paddle.full([1], 0, "int64"), conv(x)]
    )
    return [y * 2, static.nn.cond(x.mean([1, 2, 3]) > paddle.zeros([1]), lambda: conv(x), lambda: x * 2) + x]


def quantized(x: Tensor) -> list[Tensor]:
    """Is as quantisation-aware training leaves a model."""
    rng = np.random.default_rng(0)

    def constant(values: np.ndarray) -> Tensor:
        return static.create_parameter(values.shape, "float32", default_initializer=nn.initializer.Assign(values))

    def rounded(x: Tensor, most: float) -> Tensor:
        scale = constant(np.array([most], np.float32))
        block = static.default_main_program().current_block()
        out = block.create_var(name=paddle.utils.unique_name.generate("rounded"), dtype="float32")
        kind = "fake_quantize_dequantize_moving_average_abs_max"
        inputs, outputs = {"X": x, "InScale": scale}, {"Out": out, "OutScale": scale}
        block.append_op(type=kind, inputs=inputs, outputs=outputs, attrs={"is_test": True, "bit_length": 8})
        return out

    def levels(axis: int, *shape: int) -> Tensor:
        block = static.default_main_program().current_block()
        out = block.create_var(name=paddle.utils.unique_name.generate("levels"), dtype="float32")
        values = rng.uniform(-0.8, 0.8, shape).astype(np.float32)
        scale = constant(np.abs(values).max(tuple(i for i in range(len(shape)) if i != axis)))
        kind = "fake_channel_wise_quantize_dequantize_abs_max"
        inputs, outputs = {"X": constant(values)}, {"Out": out, "OutScale": scale}
        block.append_op(type=kind, inputs=inputs, outputs=outputs, attrs={"quant_axis": axis, "bit_length": 8})
        return out

    y = functional.relu(biased(functional.conv2d(rounded(x, 2), levels(0, 5, 4, 3, 3))))
    y = biased(functional.conv2d(rounded(y, 6), levels(0, 3, 5, 1, 1)))
    rows = y.reshape([-1, 48])
    z = functional.relu(legacy("mul", {"X": rounded(rows, 5), "Y": levels(1, 48, 6)}) + weight(6))
    return [legacy("mul", {"X": rounded(z, 12), "Y": levels(1, 6, 4)}) + weight(4)]


MODELS = (convolutions, residuals, products, arithmetic, recurrent, control, quantized)


def restore_defaults(graph: Path) -> None:
    """Adds the attributes that Paddle has stopped writing, and that the optimiser insists on. Drops call stacks."""
    program = static.deserialize_program(graph.read_bytes())
    for op in (op for block in program.blocks for op in block.ops):
        op.desc.remove_attr("op_callstack")
        for name, value in {"relu6": {"threshold": 6.0}, "swish": {"beta": 1.0}}.get(op.type, {}).items():
            op.desc._set_attr(name, value)
    graph.write_bytes(program.desc.serialize_to_string())


def export(build: Callable[[Tensor], list[Tensor]], folder: Path) -> tuple[np.ndarray, list[np.ndarray]]:
    """Saves a model, and returns an input with Paddle's outputs for it."""
    paddle.enable_static()
    paddle.seed(0)
    main, startup = static.Program(), static.Program()
    with static.program_guard(main, startup), paddle.utils.unique_name.guard():
        x = static.data("x", SHAPE)
        outputs = build(x)
    executor = static.Executor(paddle.CPUPlace())
    executor.run(startup)
    static.save_inference_model(str(folder / "model"), [x], outputs, executor, program=main, clip_extra=False)
    program, _, fetches = static.load_inference_model(str(folder / "model"), executor)
    restore_defaults(folder / "model.pdmodel")
    feed = np.random.default_rng(0).uniform(-2, 2, SHAPE).astype(np.float32)
    return feed, executor.run(program, {"x": feed}, fetches)
