"""Records what OpenCV and pyclipper make of seeded maps and polygons, for package textbox's tests.

    python -m scripts.textbox

A map's values are bytes, which stand for 255ths.
"""

import base64
import gzip
import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pyclipper
from numpy.typing import NDArray

FIXTURE = Path(__file__).resolve().parents[1] / "internal/pipeline/textbox/testdata/opencv.json.gz"
THRESHOLD, BOX_THRESHOLD, UNCLIP_RATIO = 0.3, 0.6, 1.5

Array = NDArray[Any]


def random_rectangle(rng: np.random.Generator, width: int, height: int) -> Array:
    """Return the corners of something like a line of text, which may cross the border."""
    angle = rng.choice([0, rng.normal(0, 4), rng.uniform(-90, 90)])
    centre = rng.uniform(0, width), rng.uniform(0, height)
    return np.asarray(cv2.boxPoints((centre, (rng.uniform(4, 70), rng.uniform(2, 12)), float(angle))))


def blurred_lines(rng: np.random.Generator) -> Array:
    """Return a map like a detector's."""
    values = np.zeros((96, 160), np.uint8)
    for _ in range(7):
        cv2.fillPoly(values, [random_rectangle(rng, 160, 96).astype(np.int32)], int(rng.integers(150, 256)))
    return np.asarray(cv2.GaussianBlur(values, (0, 0), 0.8)) & 0xF8


def speckles(rng: np.random.Generator) -> Array:
    """Return a map with holes, islands within them, and regions that touch at corners."""
    return (rng.random(rng.integers(1, 28, 2)) < rng.uniform(0.05, 0.9)).astype(np.uint8) * 255


def outlines(values: Array, dilate: bool) -> list[Array]:
    """Return the contours of the pixels above the threshold."""
    mask: Array = (values / 255 > THRESHOLD).astype(np.uint8)
    if dilate:
        mask = cv2.dilate(mask, np.ones((2, 2), np.uint8))
    return list(cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0])


def rectangle(points: Array) -> tuple[Array, float]:
    """Return the least rectangle's corners, from the top left, and its short side."""
    least = cv2.minAreaRect(points)
    by_x = sorted(cv2.boxPoints(least).tolist(), key=lambda p: p[0])
    left, right = (sorted(pair, key=lambda p: p[1]) for pair in (by_x[:2], by_x[2:]))
    return np.array([left[0], right[0], right[1], left[1]], np.float32), min(least[1])


def filled(corners: Array, width: int, height: int) -> Array:
    """Return the mask of a polygon."""
    return np.asarray(cv2.fillPoly(np.zeros((height, width), np.uint8), [corners.astype(np.int32)], 1))


def grown(corners: Array, distance: float) -> Array:
    """Return the offset of a polygon, with round joins."""
    offset = pyclipper.PyclipperOffset()
    offset.AddPath(corners.astype(int).tolist(), pyclipper.JT_ROUND, pyclipper.ET_CLOSEDPOLYGON)
    return np.array(offset.Execute(distance)[0], np.int32)


def boxes(values: Array, dilate: bool) -> list[Any]:
    """Return the boxes of a map that stands for a picture of its own size."""
    found = []
    size = np.array(values.shape[::-1])
    for outline in outlines(values, dilate):
        corners, short = rectangle(outline)
        if short < 3:
            continue
        low = np.floor(corners.min(0)).clip(0, size - 1).astype(int)
        high = np.ceil(corners.max(0)).clip(0, size - 1).astype(int) + 1
        inside = values[low[1] : high[1], low[0] : high[0]][filled(corners - low, *(high - low)) > 0]
        if inside.mean() / 255 < BOX_THRESHOLD:
            continue
        distance = cv2.contourArea(corners) * UNCLIP_RATIO / cv2.arcLength(corners, True)
        corners, short = rectangle(grown(corners, distance))
        if short >= 5:
            found.append(points(corners.round().clip(0, size)))
    return found


def points(array: Array) -> list[dict[str, int]]:
    """Return points as Go's image.Point reads them."""
    return [{"X": int(x), "Y": int(y)} for x, y in array.reshape(-1, 2)]


def speckled_case(values: Array, dilate: bool) -> dict[str, Any]:
    """Return a map with its contours' hulls."""
    return {
        "Width": values.shape[1],
        "Height": values.shape[0],
        "Values": base64.b64encode(values.tobytes()).decode(),
        "Dilate": dilate,
        "Hulls": [points(cv2.convexHull(outline)) for outline in outlines(values, dilate)],
    }


def text_case(values: Array, dilate: bool) -> dict[str, Any]:
    """Return a map with its contours' hulls and rectangles, and its boxes."""
    return speckled_case(values, dilate) | {
        "Rectangles": [cv2.boxPoints(cv2.minAreaRect(outline)).tolist() for outline in outlines(values, dilate)],
        "Boxes": boxes(values, dilate),
    }


def polygon_case(rng: np.random.Generator) -> dict[str, Any]:
    """Return a quadrilateral with its offset, and the pixels in each row that it fills."""
    corners = random_rectangle(rng, 1, 1)
    corners = (corners - corners.min(0)).astype(np.int32)
    distance = rng.uniform(1, 20)
    rows = filled(corners, *(corners.max(0) + 1))
    return {
        "Corners": points(corners),
        "Distance": distance,
        "Grown": points(cv2.convexHull(grown(corners, distance))),
        "Spans": [{"Start": int(row.argmax()), "End": int(row.argmax() + row.sum())} for row in rows],
    }


def main() -> None:
    """Write the fixture."""
    rng = np.random.default_rng(0)
    fixture = {
        "Versions": f"OpenCV {cv2.__version__}, pyclipper {pyclipper.__version__}",
        "Maps": [text_case(blurred_lines(rng), i % 4 == 0) for i in range(40)]
        + [speckled_case(speckles(rng), i % 4 == 0) for i in range(60)],
        "Polygons": [polygon_case(rng) for _ in range(100)],
    }
    FIXTURE.write_bytes(gzip.compress(json.dumps(fixture, separators=(",", ":")).encode(), mtime=0))


if __name__ == "__main__":
    main()
