"""Counts PP-OCRv6's character errors at each size of the detector's input, or at each padding of a line."""

import argparse
from dataclasses import replace
from itertools import islice
from pathlib import Path
from random import Random

import cv2
import numpy as np
from PIL import Image, ImageFont

from scripts.ocr import forms, words
from scripts.ocr.common import PHOTO_FILES, Line, Models, run_thole, v6_models
from scripts.ocr.pages import LATIN_FONTS, pages, receipts, rendered, tables
from scripts.ocr.reference import Reference, crop, reading_order
from scripts.ocr.score import errors

Truth = dict[Path, list[Line]]

SIDES = [960, 1280, 1600, 2000, 2560]
PADDINGS = [320, 256, 192, 128, 96, 64]


def small_print(random: Random, seed: int) -> forms.Sheet:
    """An A4 page at 300 dots an inch. Its upper part has three columns of close lines, in 6, 7 or 9 points."""
    sheet = forms.Sheet(Image.new("RGB", (2480, 3508), "white"), (0, 0, 0))
    font = ImageFont.truetype(random.choice(LATIN_FONTS), round((6, 7, 9)[seed % 3] * 300 / 72))
    for column in range(3):
        for row in range(12):
            text = words.line(random, words.prose, lambda text: font.getlength(text) <= 620)
            sheet.write(200 + 710 * column, 250 + 1.2 * font.size * row, text, font)
    return sheet


def first(count: int, truth: Truth) -> Truth:
    return dict(islice(truth.items(), count))


def long_side(path: Path) -> int:
    with Image.open(path) as picture:
        return max(picture.size)


def heading(name: str, truth: Truth) -> None:
    print(f"{len(truth)} {name}, {sum(len(line['text']) for lines in truth.values() for line in lines)} characters")


def sweep_sides(program: Path, models: Models) -> None:
    kinds = {"prose": pages(), "receipts": receipts(), "tables": tables(), "A4": rendered("print", small_print, 6)}
    for name, every in kinds.items():
        truth = first(6, {path: lines for path, lines in every.items() if long_side(path) > SIDES[1]})
        heading(name, truth)
        for side in SIDES:
            got = run_thole(program, models, {"max-side": side}, list(truth))
            print(f"  {side}: {sum(errors(got[path], truth[path]) for path in truth)} errors", flush=True)
            if all(long_side(path) <= side for path in truth):
                break


def read_padded(reference: Reference, models: Models, path: Path) -> list[tuple[list[Line], int]]:
    """Returns a page's lines at each padding, and the columns that they took."""
    bgr = np.asarray(cv2.imread(str(path)))
    lines: list[list[Line]] = [[] for _ in PADDINGS]
    columns = [0] * len(PADDINGS)
    for box in reading_order(reference.detect(bgr)):
        line, by_width = crop(bgr, box), {}
        for i, least in enumerate(PADDINGS):
            reference.models = replace(models, least_width=least, doubt=0)
            width = reference.models.canvas(line.shape[1] / line.shape[0])
            if width not in by_width:
                by_width[width] = reference.recognise(line)
            text, score = by_width[width]
            columns[i] += width
            if score >= models.settings["min-score"] and text.strip():
                lines[i].append(Line(text=text, score=score, box=box.astype(int).tolist()))
    return list(zip(lines, columns, strict=True))


def sweep_paddings(models: Models) -> None:
    """The photos have no true text, so theirs is what the first padding reads."""
    reference = Reference(models)
    photos: Truth = {path: [] for path in PHOTO_FILES}
    kinds = {"receipts": receipts(), "tables": first(8, tables()), "prose": first(16, pages()), "photos": photos}
    for name, given in kinds.items():
        read = {path: read_padded(reference, models, path) for path in given}
        truth = {path: lines or read[path][0][0] for path, lines in given.items()}
        heading(name, truth)
        for i, least in enumerate(PADDINGS):
            wrong = sum(errors(read[path][i][0], lines) for path, lines in truth.items())
            columns = sum(page[i][1] for page in read.values())
            print(f"  at least {least}: {wrong} errors, {columns} columns", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("scripts.ocr.sweep", description=__doc__)
    parser.add_argument("size", choices=["tiny", "small"])
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--sides", type=Path, metavar="THOLE", help="vary --max-side, with this program")
    what.add_argument("--paddings", action="store_true", help="vary the padding, in the reference")
    args = parser.parse_args()
    if args.paddings:
        sweep_paddings(v6_models(args.size))
    else:
        sweep_sides(args.sides, v6_models(args.size))


if __name__ == "__main__":
    main()
