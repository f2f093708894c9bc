"""Quantises an ONNX model with a peer's own tool, calibrated on the very input that is then timed.

python -m bench.peers.quantize dynamic|static|nncf MODEL OUT FEEDS
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization

from scripts.models.shared import Feeds


class OneInput(quantization.CalibrationDataReader):
    def __init__(self, feeds: Feeds) -> None:
        self.left = [feeds]

    def get_next(self) -> Feeds | None:
        return self.left.pop() if self.left else None


def dynamic(model: Path, out: Path, _: Feeds) -> None:
    # Its dynamic convolutions are slower than float32.
    options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    products = ["MatMul", "Attention"]
    quantization.quantize_dynamic(model, out / "model.onnx", op_types_to_quantize=products, extra_options=options)


def static(model: Path, out: Path, feeds: Feeds) -> None:
    prepared, unsigned = out / "prepared.onnx", quantization.QuantType.QUInt8
    quantization.quant_pre_process(model, prepared, skip_symbolic_shape=True)
    quantization.quantize_static(prepared, out / "model.onnx", OneInput(feeds), activation_type=unsigned)


def with_nncf(model: Path, out: Path, feeds: Feeds) -> None:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # Without it, no usage is reported.
    import nncf
    import openvino

    kind = nncf.ModelType.TRANSFORMER if "input_ids" in feeds else None
    read = openvino.Core().read_model(model)
    openvino.save_model(nncf.quantize(read, nncf.Dataset([feeds]), subset_size=1, model_type=kind), out / "model.xml")


if __name__ == "__main__":
    method, source, destination, files = sys.argv[1:]
    arrays = {name: np.load(path) for name, path in json.loads(files).items()}
    {"dynamic": dynamic, "static": static, "nncf": with_nncf}[method](Path(source), Path(destination), arrays)
