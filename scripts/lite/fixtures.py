"""Writes the tiny .nb files of the tests, with Paddle's answers for the models that they were made from.

python -m scripts.lite.fixtures LITE_PYTHON LITE_2_7_PYTHON    under Paddle 2
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from scripts.lite import tiny

OUT = Path("internal/format/lite/testdata")
FLAVOURS = {
    "convolutions": "arm x86 opencl arm_fp16 arm_int8",
    "residuals": "arm opencl meta1",
    "products": "arm opencl arm_int8 arm_int16",
    "arithmetic": "arm x86 opencl",
    "recurrent": "arm arm_int8",
    "control": "arm x86",
    "quantized": "arm x86",
}


def main(lite_python: str, old_lite_python: str) -> None:
    for build in tiny.MODELS:
        folder = OUT / build.__name__
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        with tempfile.TemporaryDirectory() as source:
            feed, outputs = tiny.export(build, Path(source))
            np.save(folder / "x.npy", feed)
            np.save(folder / "outputs.npy", np.concatenate([output.ravel() for output in outputs]))
            (folder / "shapes.json").write_text(f"{[list(output.shape) for output in outputs]}\n")
            for flavour in FLAVOURS[build.__name__].split():
                python, target = (old_lite_python, "arm") if flavour == "meta1" else (lite_python, flavour)
                command = [python, "-m", "scripts.lite.convert", source, str(folder / f"{flavour}.nb"), target]
                subprocess.run(command, check=True, capture_output=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
