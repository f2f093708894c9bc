"""The models, conversions, inputs and reference outputs of the benchmark, each made once and then kept."""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from bench.peers.process import last_error
from bench.peers.shapes import common_shapes
from scripts.models import published, recipe
from scripts.models.shared import ROOT, SHARED, Feeds, model_files

FeedFiles = list[dict[str, str]]

LITE_PYTHON = ROOT / "build/venv/lite/bin/python"


class PreparationError(Exception):
    """A model could not be fetched, exported, converted or run."""


@dataclass
class Assets:
    cache: Path
    paddle2: str  # a Python that has Paddle 2; this one has Paddle 3
    thole: Path  # the command, which downloads models

    def cached(self, name: str, make: Callable[[Path], None]) -> Path:
        """Returns a folder of the cache, which make fills unless an earlier run completed it."""
        folder = self.cache / name
        if not folder.exists():
            print(f"preparing {name}", file=sys.stderr)
            partial = folder.with_name(f"{folder.name}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            make(partial)
            partial.rename(folder)
        return folder

    def model(self, source: str) -> Path:
        """Returns a model's folder, or for the last two its ONNX file.

        The source is "models/NAME", "graphs/FILE", "legacy/NETWORK", "pir/NETWORK", "onnx/SIZE TASK" or "hub/MiniLM".
        """
        kind, name = source.split("/")
        if kind == "onnx":
            return published.PP_OCR_V6[name]
        if kind == "hub":
            try:
                return published.pull(self.thole, published.MINILM) / "model.onnx"
            except published.PullError as error:
                raise PreparationError(error) from None
        if kind == "models":
            return SHARED / source
        if kind == "graphs":
            return self.cached(source, lambda out: recipe.write_model(SHARED / source, recipe.load(name), out))
        return self.cached(source, lambda out: self.python(kind == "legacy", "scripts.models.export", name, out))

    def feeds(self, key: str, make: Callable[[], list[Feeds]]) -> FeedFiles:
        def save(out: Path) -> None:
            for index, feeds in enumerate(make()):
                (out / f"{index:03}").mkdir()
                for name, value in feeds.items():
                    np.save(out / f"{index:03}" / name, value)

        calls = sorted(self.cached(f"{key}/inputs", save).iterdir())
        return [{path.stem: str(path) for path in call.iterdir()} for call in calls]

    def for_peers(self, key: str, model: Path, feeds: FeedFiles) -> Path:
        """Returns the Paddle model that the peers get. Thole gets the original."""
        if not is_legacy(model):
            return model
        return self.cached(f"{key}/paddle", lambda out: self.convert(True, "redeclare", model, out, feeds))

    def onnx(self, key: str, model: Path, feeds: FeedFiles) -> Path:
        def make(out: Path) -> None:
            self.convert(is_legacy(model), "onnx", model, out, feeds)
            fix_shapes(out / "model.onnx", common_shapes([load(files) for files in feeds]))

        return self.cached(f"{key}/onnx", make) / "model.onnx"

    def converted(self, source: str, model: Path) -> Path:
        """Returns a Paddle model as paddle2onnx leaves it, with its free sizes."""
        folder = self.cached(f"converted/{source}", lambda out: self.convert(is_legacy(model), "onnx", model, out, []))
        return folder / "model.onnx"

    def lite(self, source: str, model: Path) -> Path:
        """Returns a legacy model as Paddle Lite optimises it for ARM."""

        def make(out: Path) -> None:
            if not LITE_PYTHON.exists():
                raise PreparationError("Paddle Lite is not installed: run make build/venv/lite/installed")
            run_module(str(LITE_PYTHON), "scripts.lite.convert", model, out / "model.nb", "arm")

        return self.cached(f"lite/{source}", make) / "model.nb"

    def fixed(self, key: str, file: Path, feeds: FeedFiles) -> Path:
        def make(out: Path) -> None:
            fix_shapes(shutil.copyfile(file, out / "model.onnx"), common_shapes([load(files) for files in feeds]))

        return self.cached(f"{key}/onnx", make) / "model.onnx"

    def fused_bert(self, source: str, file: Path) -> Path:
        def make(out: Path) -> None:
            options = ["--input", file, "--output", out / "model.onnx", "--model_type", "bert", "--opt_level", 0]
            self.python(False, "onnxruntime.transformers.optimizer", *options)

        return self.cached(f"fused/{source}", make) / "model.onnx"

    def quantized(self, key: str, file: Path, method: str, feeds: FeedFiles) -> Path:
        def make(out: Path) -> None:
            self.python(False, "bench.peers.quantize", method, file, out, json.dumps(feeds[0]))

        return self.cached(f"{key}/{method}", make) / ("model.xml" if method == "nncf" else "model.onnx")

    def onnx_answers(self, key: str, file: Path, feeds: FeedFiles) -> dict[int, list[np.ndarray]]:
        """Returns the outputs of ONNX Runtime, with no optimisation, for the first input."""

        def make(out: Path) -> None:
            options = onnxruntime.SessionOptions()
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
            np.savez(out / "0.npz", *onnxruntime.InferenceSession(file, options).run(None, load(feeds[0])))

        return {0: list(np.load(self.cached(f"{key}/answers", make) / "0.npz").values())}

    def answers(self, key: str, model: Path, feeds: FeedFiles) -> dict[int, list[np.ndarray]]:
        """Returns Paddle's outputs by the index of the input."""
        folder = self.cached(f"{key}/answers", lambda out: self.convert(False, "answer", model, out, feeds))
        return {int(path.stem): list(np.load(path).values()) for path in folder.iterdir()}

    def operator_onnx(self, key: str, kind: str, shape: tuple[int, ...], axis: int) -> Path:
        def make(out: Path) -> None:
            helper, types = onnx.helper, onnx.TensorProto
            if kind == "softmax":
                node, result = helper.make_node("Softmax", ["x"], ["y"], axis=axis), types.FLOAT
            else:
                node, result = helper.make_node("ArgMin", ["x"], ["y"], axis=axis, keepdims=0), types.INT64
            x, y = (
                helper.make_tensor_value_info("x", types.FLOAT, shape),
                helper.make_tensor_value_info("y", result, None),
            )
            onnx.save(helper.make_model(helper.make_graph([node], kind, [x], [y])), out / "model.onnx")

        return self.cached(f"{key}/onnx", make) / "model.onnx"

    def convert(self, legacy: bool, step: str, model: Path, out: Path, feeds: FeedFiles) -> None:
        self.python(legacy, "bench.peers.convert", step, model, out, json.dumps(feeds))

    def python(self, legacy: bool, module: str, *args: object) -> None:
        run_module(self.paddle2 if legacy else sys.executable, module, *args)


def run_module(python: str, module: str, *args: object) -> None:
    command = [python, "-m", module, *map(str, args)]
    result = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    if result.returncode:
        raise PreparationError(f"{module} {args[0]}: {last_error(result.stdout)}")


def is_legacy(model: Path) -> bool:
    return model_files(model)[0].suffix != ".json"


def load(files: dict[str, str]) -> Feeds:
    return {name: np.load(path) for name, path in files.items()}


def fix_shapes(path: Path, shapes: dict[str, list[int]]) -> None:
    """Declares the inputs' sizes in an ONNX file, and leaves all other shapes to be inferred from them."""
    model = onnx.load(path)
    for info in model.graph.input:
        for dim, size in zip(info.type.tensor_type.shape.dim, shapes[info.name], strict=True):
            if size >= 0:
                dim.dim_value = size
    for info in model.graph.output:
        info.type.tensor_type.ClearField("shape")
    del model.graph.value_info[:]
    onnx.save(model, path)
