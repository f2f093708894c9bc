"""Writes vision/testdata: tiny models, three pictures, and the answers of Paddle with OpenCV.

THOLE_PADDLE2=<the Python of Paddle 2> python -m scripts.vision
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import paddle

from scripts.models.predictor import Predictor, reference_config
from scripts.models.shared import ROOT, SHARED
from scripts.vision import cases, finish, networks, prepare

TESTDATA = ROOT / "vision" / "testdata"
FACE = TESTDATA / "face.png"


def draw(width: int, height: int) -> np.ndarray:
    """Returns discs on blocks of colour, whose edges show a shift or the wrong filter."""
    random = np.random.default_rng(width)
    blocks = random.integers(0, 256, (4, 5, 3), np.uint8)
    picture = cv2.resize(blocks, (width, height), interpolation=cv2.INTER_NEAREST)
    for _ in range(14):
        centre, colour = random.integers(0, (width, height)).tolist(), random.integers(0, 256, 3).tolist()
        cv2.circle(picture, centre, int(random.integers(2, 12)), colour, cv2.FILLED)
    return picture


def draw_face() -> np.ndarray:
    """Returns a head and shoulders that real models take for a person."""
    picture = np.full((180, 300, 3), (190, 200, 205), np.uint8)
    skin, shade, dark = (140, 170, 220), (105, 130, 185), (35, 40, 55)
    shapes = [(0, 110, 75, 62, (120, 70, 40)), (0, 45, 15, 20, shade), (0, -10, 38, 42, dark), (0, 2, 32, 42, skin)]
    for x in -13, 13:
        shapes += [(x, -6, 9, 5, shade), (x, -5, 6, 2, (225, 225, 230)), (x, -5, 3, 3, dark), (x, -14, 8, 1, dark)]
    for x, y, width, height, colour in [*shapes, (0, 12, 6, 2, shade), (0, 25, 11, 3, (90, 90, 170))]:
        cv2.ellipse(picture, (180 + x, 75 + y), (width, height), 0, 0, 360, colour, cv2.FILLED)
    return cv2.GaussianBlur(picture, (3, 3), 0)


def predict(model: Path, p: prepare.Prepared, source: tuple[int, ...]) -> list[np.ndarray]:
    image = np.ascontiguousarray(p.pixels if model.name == "nhwc" else p.pixels.transpose(2, 0, 1), np.float32)[None]
    if (model / "__model__").exists():
        with tempfile.TemporaryDirectory() as folder:
            np.save(file := f"{folder}/x.npy", image)
            subprocess.run([os.environ["THOLE_PADDLE2"], "-m", "scripts.vision.fluid", model, file], check=True)
            return [np.load(file)]
    predictor = Predictor(reference_config(model))
    sizes = {
        "im_shape": np.array([(*source, 1) if "im_info" in predictor.inputs else p.im_shape], np.float32),
        "scale_factor": np.array([p.scale_factor], np.float32),
        "im_size": np.array([source], np.int32),
        "im_info": np.array([(*p.pixels.shape[:2], p.scale_factor[0])], np.float32),
    }
    return predictor.run({name: sizes.get(name, image) for name in predictor.inputs})


def answer(model: Path, config: prepare.Config, picture: Path) -> dict[str, Any]:
    rgb = cv2.imread(str(picture), cv2.IMREAD_COLOR_RGB)
    size, case = rgb.shape[:2], {"Model": model.name, "Picture": picture.name, "Config": config}
    if "PreProcess" in config:
        outputs = predict(model, prepare.for_classes(rgb, config), size)
        return case | {"Labels": finish.labels(model.name, outputs, config)}
    if "Preprocess" in config:
        p = prepare.for_boxes(rgb, config)
        return case | {"Objects": finish.objects(model.name, predict(model, p, size), config, p, *size)}
    p = prepare.for_masks(rgb, config)
    return case | {"Mask": finish.mask(model.name, predict(model, p, size), p)}


def main() -> None:
    networks.export(TESTDATA)
    pictures = {TESTDATA / "wide.png": draw(97, 61), TESTDATA / "tall.png": draw(50, 83)}
    for path, picture in (pictures | {FACE: draw_face()}).items():
        cv2.imwrite(str(path), picture, [cv2.IMWRITE_PNG_COMPRESSION, 9])
    tiny = [{"Name": n} | answer(TESTDATA / m, config, path) for n, m, config in cases.TINY for path in pictures]
    real = [
        answer(SHARED / "models" / m, config, FACE if picture == FACE.name else SHARED / "images" / picture)
        for picture, m, config in cases.REAL
    ]
    for name, answers in ("tiny", tiny), ("real", real):
        lines = ",\n".join(json.dumps(a, separators=(",", ":")) for a in answers)
        versions = f'"Paddle":"{paddle.__version__}","OpenCV":"{cv2.__version__}"'
        (TESTDATA / f"{name}.json").write_text(f'{{{versions},"Answers":[\n{lines}\n]}}\n')


if __name__ == "__main__":
    main()
