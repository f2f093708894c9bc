"""Compares the lines of one pipeline with another's, and with the truth."""

from dataclasses import dataclass, field

import numpy as np
from rapidfuzz.distance import Levenshtein
from shapely import MultiPoint, Polygon

from scripts.ocr.common import Line

MIN_IOU = 0.9
# The bars that a pipeline must clear.
MIN_MATCHED = 0.98
MAX_EXTRA_ERRORS = 0.002


@dataclass
class Agreement:
    """Counts the boxes of both sides, a matching pair as one: a missed box and an extra box both count against."""

    boxes: int = 0
    matched: int = 0
    same_box: int = 0
    same_text: int = 0
    differences: list[str] = field(default_factory=list)

    def add(self, name: str, got: list[Line], want: list[Line]) -> None:
        spare = [(line, outline(line)) for line in got]
        places = []
        for line in want:
            shape = outline(line)
            overlaps = [iou(shape, other) for _, other in spare]
            if max(overlaps, default=0) < MIN_IOU:
                self.differences.append(f"{name}: missing {line}; the best IoU is {max(overlaps, default=0):.2f}")
                continue
            twin, _ = spare.pop(int(np.argmax(overlaps)))
            places.append(got.index(twin))
            self.same_box += twin["box"] == line["box"]
            self.same_text += twin["text"] == line["text"]
            if twin["text"] != line["text"]:
                self.differences.append(f"{name}: reads {twin} for {line}")
        self.boxes += len(want) + len(spare)
        self.matched += len(places)
        self.differences += [f"{name}: extra {line}" for line, _ in spare]
        if places != sorted(places):
            self.differences.append(f"{name}: the lines come in the order {places}")

    @property
    def share(self) -> float:
        return self.matched / self.boxes if self.boxes else 1


def outline(line: Line) -> Polygon:
    return MultiPoint(line["box"]).convex_hull


def iou(a: Polygon, b: Polygon) -> float:
    shared = a.intersection(b).area
    return shared and shared / (a.area + b.area - shared)


def error_rate(pages: list[tuple[list[Line], list[Line]]]) -> float:
    """Returns the character error rate of what was read on each page, against its true lines. Spaces count."""
    characters = sum(len(line["text"]) for _, truth in pages for line in truth)
    return sum(errors(got, truth) for got, truth in pages) / characters


def errors(got: list[Line], truth: list[Line]) -> int:
    """Each box adds its text to the true line that it covers most, so the order of columns does not matter.

    The pieces of a line are joined by a space, unless the true line has none. Text that is on no line is all wrong.
    """
    shapes = [outline(line) for line in truth]
    pieces: list[list[str]] = [[] for _ in truth]
    wrong = 0
    for line in sorted(got, key=lambda line: line["box"][0][0]):
        shape = outline(line)
        overlaps = [shape.intersection(other).area for other in shapes]
        if any(overlaps):
            pieces[int(np.argmax(overlaps))].append(line["text"])
        else:
            wrong += len(line["text"])
    for read, line in zip(pieces, truth, strict=True):
        wrong += Levenshtein.distance((" " if " " in line["text"] else "").join(read), line["text"])
    return wrong
