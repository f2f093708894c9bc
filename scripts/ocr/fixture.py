"""Records the reference's lines for the shared photos and models, which the tests of package ocr compare with."""

import json

import cv2
import paddle

from scripts.models.shared import ROOT
from scripts.ocr.common import PHOTO_FILES, SETTINGS, SHARED_MODELS
from scripts.ocr.reference import Reference


def main() -> None:
    reference = Reference(SHARED_MODELS)
    record = {
        "made_with": f"Paddle {paddle.__version__}, OpenCV {cv2.__version__}",
        "det": SHARED_MODELS.det.name,
        "rec": SHARED_MODELS.rec.name,
        "settings": SETTINGS,
        "photos": {path.name: reference.read(path) for path in PHOTO_FILES},
    }
    text = json.dumps(record, ensure_ascii=False, separators=(",", ":")).replace('{"text"', '\n{"text"')
    out = ROOT / "ocr" / "testdata" / "reference.json"
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(text + "\n")


if __name__ == "__main__":
    main()
