"""PaddleOCR 2's pipeline, on Paddle or ONNX Runtime, OpenCV and Clipper. Each line is recognised alone."""

import hashlib
import json
import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import pyclipper
from paddle import inference

from scripts.models.predictor import Predictor
from scripts.models.shared import model_files
from scripts.ocr.common import BUILD, DET_MEAN, DET_STD, USUAL_CANVAS, Line, Models

MIN_SIDE = 3
SAME_ROW = 10  # pixels

Network = Callable[[np.ndarray], np.ndarray]


class Reference:
    def __init__(self, models: Models) -> None:
        self.models = models
        self.classes = ["", *dictionary(models.rec).removesuffix("\n").split("\n"), " "]
        settings = replace(models, det=Path(), rec=Path())
        self.version = hashlib.sha256(repr((settings, DET_MEAN, DET_STD, cv2.__version__)).encode())
        for source in Path(__file__), models.det, models.rec:
            for path in sorted(source.iterdir()) if source.is_dir() else [source]:
                self.version.update(path.read_bytes())

    @cached_property
    def detector(self) -> Network:
        return load(self.models.det)

    @cached_property
    def recogniser(self) -> Network:
        return load(self.models.rec)

    def read(self, path: Path) -> list[Line]:
        """Returns a file's lines. They take seconds, so they are kept under the hash of all that they depend on."""
        key = self.version.copy()
        key.update(path.read_bytes())
        kept = BUILD / "reference" / f"{key.hexdigest()[:32]}.json"
        if not kept.exists():
            print(f"reading {path.name} with the reference", file=sys.stderr)
            kept.parent.mkdir(parents=True, exist_ok=True)
            partial = kept.with_suffix(".partial")
            partial.write_text(json.dumps(list(self.lines(np.asarray(cv2.imread(str(path)))))))
            partial.rename(kept)
        return json.loads(kept.read_text())

    def lines(self, bgr: np.ndarray) -> Iterator[Line]:
        for box in reading_order(self.detect(bgr)):
            text, score = self.recognise(crop(bgr, box))
            if score >= self.models.settings["min-score"]:
                yield Line(text=text, score=round(score, 4), box=box.astype(int).tolist())

    def detect(self, bgr: np.ndarray) -> Iterator[np.ndarray]:
        height, width = bgr.shape[:2]
        ratio = min(self.models.settings["max-side"] / max(height, width), 1)
        size = [max(round(int(side * ratio) / 32) * 32, 32) for side in (width, height)]
        scaled = cv2.resize(bgr, size).astype(np.float32) * np.float32(1 / 255)
        probability = infer(self.detector, (scaled - np.array(DET_MEAN, np.float32)) / np.array(DET_STD, np.float32))[0]
        for found in text_regions(probability, self.models):
            source = np.array([width, height], np.float32)
            box = corners((found / np.array(size, np.float32) * source).round().clip(0, source))
            box = box.clip(0, source - 1)
            if min(int(np.linalg.norm(box[0] - box[corner])) for corner in (1, 3)) > MIN_SIDE:
                yield box

    def scan(self, bgr: np.ndarray, columns: int) -> np.ndarray:
        height, aspect = self.models.height, bgr.shape[1] / bgr.shape[0]
        canvas = np.zeros((height, columns, 3), np.float32)
        width = min(math.ceil(height * aspect), columns)
        canvas[:, :width] = (cv2.resize(bgr, (width, height)).astype(np.float32) / 255 - 0.5) / 0.5
        steps = infer(self.recogniser, canvas)
        assert steps.shape[1] == len(self.classes)
        return steps

    def recognise(self, bgr: np.ndarray) -> tuple[str, float]:
        columns = self.models.canvas(bgr.shape[1] / bgr.shape[0])
        steps = self.scan(bgr, columns)
        runs = np.flatnonzero(np.diff(steps.argmax(1), prepend=-1))
        if columns < USUAL_CANVAS and np.maximum.reduceat(steps.max(1), runs).min() < self.models.doubt:
            steps = self.scan(bgr, USUAL_CANVAS)
        best = steps.argmax(1)
        kept = (best != 0) & (np.diff(best, prepend=0) != 0)
        return "".join(self.classes[c] for c in best[kept]), float(steps.max(1)[kept].mean()) if kept.any() else 0


def dictionary(rec: Path) -> str:
    if rec.is_dir():
        return (rec / "dict.txt").read_text()
    return session(rec).get_modelmeta().custom_metadata_map.get("character") or rec.with_name("dict.txt").read_text()


@cache
def session(file: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])


def load(model: Path) -> Network:
    return load_paddle(model) if model.is_dir() else lambda x: session(model).run(None, {"x": x})[0]


def load_paddle(folder: Path) -> Network:
    """Turns oneDNN on, as PaddleOCR does. Without it a page takes several times as long."""
    config = inference.Config(*map(str, model_files(folder)))
    config.disable_gpu()
    config.disable_glog_info()
    config.enable_mkldnn()
    config.set_mkldnn_cache_capacity(10)
    predictor = Predictor(config)
    return lambda x: predictor.run({"x": x})[0]


def infer(model: Network, pixels: np.ndarray) -> np.ndarray:
    return model(np.ascontiguousarray(pixels.transpose(2, 0, 1)[None]))[0]


def text_regions(probability: np.ndarray, models: Models) -> Iterator[np.ndarray]:
    """The post-processing of Differentiable Binarization."""
    mask = (probability > models.settings["threshold"]).astype(np.uint8)
    for contour in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0][: models.max_contours]:
        box, short_side = rectangle(contour)
        if short_side < MIN_SIDE or mean_inside(probability, box) < models.settings["box-threshold"]:
            continue
        offset = pyclipper.PyclipperOffset()
        offset.AddPath(box, pyclipper.JT_ROUND, pyclipper.ET_CLOSEDPOLYGON)
        grown = offset.Execute(cv2.contourArea(box) * models.settings["unclip-ratio"] / cv2.arcLength(box, True))
        if len(grown) == 1:
            box, short_side = rectangle(np.array(grown[0], np.int32))
            if short_side >= MIN_SIDE + 2:
                yield box


def rectangle(points: np.ndarray) -> tuple[np.ndarray, float]:
    """Returns the corners and the short side of the least rectangle around the points."""
    least = cv2.minAreaRect(points)
    return corners(cv2.boxPoints(least)), min(least[1])


def corners(points: np.ndarray) -> np.ndarray:
    """Orders four points clockwise, from the upper of the two leftmost."""
    across = sorted(points, key=lambda point: point[0])
    left, right = (pair if pair[1][1] > pair[0][1] else pair[::-1] for pair in (across[:2], across[2:]))
    return np.array([left[0], right[0], right[1], left[1]])


def mean_inside(probability: np.ndarray, box: np.ndarray) -> float:
    last = np.array(probability.shape[::-1]) - 1
    (x0, y0), (x1, y1) = (edge.astype(int).clip(0, last) for edge in (np.floor(box.min(0)), np.ceil(box.max(0))))
    mask = np.zeros((y1 - y0 + 1, x1 - x0 + 1), np.uint8)
    cv2.fillPoly(mask, [(box - np.array([x0, y0], np.float32)).astype(np.int32)], [1])
    return cv2.mean(probability[y0 : y1 + 1, x0 : x1 + 1], mask)[0]


def reading_order(found: Iterator[np.ndarray]) -> list[np.ndarray]:
    boxes = sorted(found, key=lambda box: (box[0][1], box[0][0]))
    for start in range(1, len(boxes)):
        for i in range(start, 0, -1):
            (x, y), (previous_x, previous_y) = boxes[i][0], boxes[i - 1][0]
            if abs(y - previous_y) >= SAME_ROW or x >= previous_x:
                break
            boxes[i - 1], boxes[i] = boxes[i], boxes[i - 1]
    return boxes


def crop(bgr: np.ndarray, box: np.ndarray) -> np.ndarray:
    top, right, bottom, left = np.linalg.norm(box - np.roll(box, -1, 0), axis=1)
    width, height = int(max(top, bottom)), int(max(left, right))
    matrix = cv2.getPerspectiveTransform(box, np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32))
    line = cv2.warpPerspective(bgr, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return np.rot90(line) if height / width >= 1.5 else line
