"""Records Paddle's answers to the inputs of internal/e2e/modeltest, which it has Go write out.

    python -m scripts.models.answers

Run it under both Paddles: 2 answers for the Fluid models, whose operators 3 has dropped, and 3 for the others.
"""

import io
import json
import os
import subprocess
import tempfile
import zipfile
import zlib
from pathlib import Path

import numpy as np
import paddle

from scripts.models.predictor import Predictor, reference_config
from scripts.models.shared import ROOT, SHARED, model_files

PACKAGE = ROOT / "internal/e2e/modeltest"

# An output is sampled at random places, and at its largest elements, since probabilities are mostly near 0.
RANDOM_PLACES, LARGEST_PLACES = 2500, 500
# A fake-quantised detector is compared by the mask of its text.
TEXT_THRESHOLD = 0.3


def places_for(output: np.ndarray) -> np.ndarray:
    random = np.random.RandomState(0).permutation(output.size)[:RANDOM_PLACES]
    return np.union1d(random, np.argsort(-np.abs(output.ravel()), kind="stable")[:LARGEST_PLACES])


def record(model: Path, inputs: Path) -> None:
    predictor = Predictor(reference_config(model))
    quantised = b"fake_quantize" in model_files(model)[0].read_bytes()
    [name] = predictor.inputs
    with zipfile.ZipFile(PACKAGE / "testdata" / f"{model.name}.zip", "w") as archive:
        archive.comment = f"Computed by Paddle {paddle.__version__}".encode()
        for path in sorted(inputs.glob("*.npy")):
            x, lod = np.load(path), path.with_suffix(".lod")
            [y] = predictor.run({name: x}, {name: json.loads(lod.read_text())} if lod.exists() else None)
            places = [] if quantised else places_for(y).tolist()
            facts = {"inputCRC": zlib.crc32(x), "shape": y.shape, "lod": predictor.outputs[0].lod(), "places": places}
            samples = io.BytesIO()
            np.save(samples, y > TEXT_THRESHOLD if quantised else y.ravel()[places])
            archive.writestr(zipfile.ZipInfo(f"{path.stem}.json"), json.dumps(facts), zipfile.ZIP_DEFLATED)
            archive.writestr(zipfile.ZipInfo(path.name), samples.getvalue(), zipfile.ZIP_DEFLATED)
            print(f"{model.name} {path.stem}: {y.shape}, from {y.min():.3g} to {y.max():.3g}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = ["go", "test", "-run", "TestWriteInputs", "-inputs", folder]
        environment = os.environ | {"THOLE_TESTDATA": str(SHARED), "THOLE_REQUIRE_TESTDATA": "1"}
        subprocess.run(command, cwd=PACKAGE, env=environment, check=True)
        for inputs in sorted(Path(folder).iterdir()):
            model = SHARED / "models" / inputs.name
            if (model / "__model__").exists() == paddle.__version__.startswith("2."):
                record(model, inputs)


if __name__ == "__main__":
    main()
