"""Records the reference's lines for the shared photos and models, which the tests of package ocr compare with."""

import json
from pathlib import Path

import cv2
import onnxruntime
import paddle

from scripts.models.shared import ROOT
from scripts.ocr.common import PHOTO_FILES, SHARED_MODELS, Models, v6_models
from scripts.ocr.reference import Reference


def write(name: str, models: Models, engine: str, photos: list[Path]) -> None:
    reference = Reference(models)
    record = {
        "made_with": f"{engine}, OpenCV {cv2.__version__}",
        "det": models.det.name,
        "rec": models.rec.name,
        "settings": models.settings,
        "photos": {path.name: reference.read(path) for path in photos},
    }
    text = json.dumps(record, ensure_ascii=False, separators=(",", ":")).replace('{"text"', '\n{"text"')
    (ROOT / "ocr" / "testdata" / name).write_text(text + "\n")


def main() -> None:
    write("reference.json", SHARED_MODELS, f"Paddle {paddle.__version__}", PHOTO_FILES)
    few = [path for path in PHOTO_FILES if path.name in ("254.jpg", "french_0.jpg")]
    for size in "tiny", "small":
        write(f"reference_v6_{size}.json", v6_models(size), f"ONNX Runtime {onnxruntime.__version__}", few)


if __name__ == "__main__":
    main()
