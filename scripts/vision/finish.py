"""Post-processing in NumPy. Each function is told the kind of model, which Thole has to find out."""

import base64
from typing import Any

import cv2
import numpy as np

from scripts.vision.prepare import Config, Prepared


def softmax(x: np.ndarray) -> np.ndarray:
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def labels(kind: str, outputs: list[np.ndarray], config: Config) -> list[dict[str, Any]]:
    if kind == "argmax":
        return [{"Class": int(outputs[0][0]), "Score": 1}]
    scores, logits = outputs[0][0], kind in ("logits", "nhwc")
    [(name, args)] = config["PostProcess"].items()
    if name == "Topk":
        scores = softmax(scores) if logits else scores
        chosen = np.argsort(-scores)[: args["topk"]]
    else:
        scores = 1 / (1 + np.exp(-scores)) if logits else scores
        chosen = np.array([c for c in np.argsort(-scores) if (scores >= args["threshold"])[c]], int)
    return [{"Class": int(c), "Score": float(scores[c])} for c in chosen]


def suppressed(boxes: np.ndarray, scores: np.ndarray, threshold: float, overlap: float) -> np.ndarray:
    rows = []
    rectangles = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).tolist()
    for c, row in enumerate(scores):
        rows += [[c, row[i], *boxes[i]] for i in cv2.dnn.NMSBoxes(rectangles, row.tolist(), threshold, overlap)]
    return np.array(rows)


def decoded_heads(outputs: list[np.ndarray], shape: tuple[int, ...], strides: list[int]) -> np.ndarray:
    boxes = []
    for stride, sides in zip(strides, outputs[len(strides) :], strict=True):
        x, y = np.meshgrid(np.arange(shape[1] / stride), np.arange(shape[0] / stride))
        chances = softmax(sides.reshape(x.size, 4, -1))
        distances = chances @ np.arange(chances.shape[-1])
        boxes.append((np.stack([x.ravel(), y.ravel()] * 2, 1) + 0.5 + distances * [-1, -1, 1, 1]) * stride)
    return np.vstack(boxes)


def objects(kind: str, outputs: list[np.ndarray], config: Config, p: Prepared, h: int, w: int) -> list[dict[str, Any]]:
    threshold, overlap = config["draw_threshold"], config.get("NMS", {}).get("nms_threshold", 0.5)
    scale, rows = np.tile(p.scale_factor[::-1], 2), outputs[0].astype(float)
    if kind == "heads":
        boxes = decoded_heads(outputs, p.pixels.shape, config["fpn_stride"]) / scale
        rows = suppressed(boxes, np.hstack(outputs[: len(outputs) // 2])[0].T, threshold, overlap)
    elif kind == "no_nms":
        rows = suppressed(outputs[0][0], outputs[1][0], threshold, overlap)
    elif kind in ("fractions", "blazeface_fluid"):
        rows[:, 2:] *= [w, h, w, h]
    elif len(outputs) == 2:
        rows = rows[: outputs[1][0]]
    rows = rows[rows[:, 1] > threshold]
    rows = rows[np.lexsort((-rows[:, 7], rows[:, 6])) if kind == "ordered" else np.argsort(-rows[:, 1])]
    boxes = np.clip(rows[:, 2:6] - np.tile(p.margin[::-1], 2) / scale, 0, [w, h, w, h])
    return [
        {"Class": int(row[0]), "Score": row[1], "Box": dict(zip(("Left", "Top", "Right", "Bottom"), box, strict=True))}
        for row, box in zip(rows, boxes.round(3), strict=True)
        if box[0] < box[2] and box[1] < box[3]
    ]


def mask(kind: str, outputs: list[np.ndarray], p: Prepared) -> str:
    """Undoes the steps on the model's maps, chooses the classes, and returns them as a PNG in base 64."""
    if kind == "class_map":
        maps, method = outputs[0][0].astype(np.uint8), cv2.INTER_NEAREST_EXACT
    else:
        maps, method = outputs[0][0].transpose(1, 2, 0), cv2.INTER_LINEAR
    shape = p.pixels.shape[:2]
    for step, (h, w) in reversed(p.undo):
        if step == "pad":
            maps = cv2.resize(maps, shape[::-1], interpolation=method)[:h, :w]
        shape = h, w
    maps = cv2.resize(maps, shape[::-1], interpolation=method)
    classes = maps if kind == "class_map" else maps > 0.5 if kind == "foreground" else maps.argmax(2)
    return base64.b64encode(
        cv2.imencode(".png", classes.astype(np.uint8), [cv2.IMWRITE_PNG_COMPRESSION, 9])[1]
    ).decode()
