"""Writes the toy OCR models as .nb files, for the command's tests.

python -m scripts.lite.toy_ocr LITE_PYTHON    under Paddle 2, whose graphs Paddle Lite reads
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import paddle

from scripts import toy_ocr

OUT = Path("cmd/thole/testdata/lite")


def recognizer() -> toy_ocr.Recognizer:
    """Return the recogniser with its trained weights. Their file has no names, and is in the order of those."""
    model = toy_ocr.Recognizer()
    with (toy_ocr.FOLDER / "rec/inference.pdiparams").open("rb") as file:
        for weight in sorted(model.parameters(), key=lambda weight: weight.name):
            description_bytes = np.fromfile(file, "<i4", 5)[-1]  # After two versions and an empty LoD.
            values = np.fromfile(file, "<f4", np.prod(weight.shape), offset=description_bytes)
            weight.set_value(values.reshape(weight.shape))
    return model


def main(lite_python: str) -> None:
    for name, model, height, beside in (
        ("det", toy_ocr.Detector(), None, "inference.yml"),
        ("rec", recognizer(), toy_ocr.HEIGHT, "dict.txt"),
    ):
        (OUT / name).mkdir(parents=True, exist_ok=True)
        shutil.copy(toy_ocr.FOLDER / name / beside, OUT / name)
        model.eval()
        spec = paddle.static.InputSpec([None, 3, height, None], "float32", "x")
        with tempfile.TemporaryDirectory() as source:
            paddle.jit.save(paddle.jit.to_static(model, [spec], full_graph=True), f"{source}/inference")
            Path(source, "inference.pdiparams").touch()  # The detector has no weights, but Paddle Lite wants the file.
            command = [lite_python, "-m", "scripts.lite.convert", source, str(OUT / name / "model.nb"), "arm"]
            subprocess.run(command, check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
