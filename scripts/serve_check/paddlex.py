"""Sets up PaddleX's own server, and gives Thole the same models and settings."""

import base64
import contextlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from scripts.models.published import PP_OCR_V6
from scripts.models.shared import SHARED
from scripts.ocr.common import PLAIN
from scripts.serve_check.server import LOOPBACK, Server, running

SETTINGS = {"max-side": 960, "threshold": 0.2, "box-threshold": 0.45, "unclip-ratio": 1.4, "min-score": 0.5}
THOLE_MODELS = [f"--{task}={PP_OCR_V6[f'small {task}']}" for task in ("det", "rec")]
THOLE_FLAGS = [*THOLE_MODELS, *(f"--{name}={value}" for name, value in {**SETTINGS, **PLAIN}.items())]

PDF, PICTURE = 0, 1
DEFAULT_BATCH = 6


def body(file: bytes, /, **fields: object) -> bytes:
    """Returns a request for /ocr."""
    defaults = {"file": base64.b64encode(file).decode(), "fileType": PICTURE, "visualize": False}
    return json.dumps(defaults | fields).encode()


def module(folder: Path, task: str, title: str) -> dict[str, object]:
    name = f"PP-OCRv6_small_{task}"
    (folder / task).mkdir()
    shutil.copyfile(PP_OCR_V6[f"small {task}"], folder / task / "inference.onnx")
    shutil.copyfile(SHARED / "onnx" / "configs" / f"{name}.yml", folder / task / "inference.yml")
    return {"module_name": title, "model_name": name, "model_dir": str(folder / task)}


def pipeline(folder: Path, threads: int, batch: int) -> dict[str, object]:
    detection = {
        "limit_type": "max",
        "limit_side_len": SETTINGS["max-side"],
        "max_side_limit": 4000,
        "thresh": SETTINGS["threshold"],
        "box_thresh": SETTINGS["box-threshold"],
        "unclip_ratio": SETTINGS["unclip-ratio"],
    }
    recognition = {"batch_size": batch, "score_thresh": SETTINGS["min-score"]}
    return {
        "pipeline_name": "OCR",
        "text_type": "general",
        "use_doc_preprocessor": False,
        "use_textline_orientation": False,
        "engine_config": {"intra_op_num_threads": threads},
        "SubModules": {
            "TextDetection": module(folder, "det", "text_detection") | detection,
            "TextRecognition": module(folder, "rec", "text_recognition") | recognition,
        },
    }


@contextlib.contextmanager
def server(program: Path, threads: int = 1, batch: int = DEFAULT_BATCH) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as name:
        config = Path(name, "ocr.yaml")
        config.write_text(json.dumps(pipeline(Path(name), threads, batch)))
        flags = ["--engine=onnxruntime", "--device=cpu", f"--host={LOOPBACK}", "--port=0"]
        environment = os.environ | {"PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK": "True", "PADDLE_PDX_CACHE_HOME": name}
        with running([program, "--serve", f"--pipeline={config}", *flags], environment) as started:
            yield started
