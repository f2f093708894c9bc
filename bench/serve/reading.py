"""The pages that are sent, and the check of what is read on them."""

import io
import json
from collections.abc import Mapping
from pathlib import Path

from PIL import Image, ImageDraw

from bench.serve.load import ANSWERED, Attempt
from scripts.ocr import score
from scripts.ocr.common import Line
from scripts.ocr.pages import SIZES, pages

Pages = Mapping[Path, list[Line]]

# An engine that gets more of the characters wrong is not doing the work.
MAX_ERRORS = 0.05


def lines(attempt: Attempt) -> list[Line]:
    """Returns the lines in an answer of /ocr."""
    if attempt.outcome != ANSWERED:
        raise RuntimeError(f"/ocr gave {attempt.outcome}: {attempt.body[:200]!r}")
    (page,) = json.loads(attempt.body)["result"]["ocrResults"]
    columns = (page["prunedResult"][key] for key in ("rec_texts", "rec_scores", "rec_polys"))
    return [Line(text=text, score=sureness, box=box) for text, sureness, box in zip(*columns, strict=True)]


def error_rate(read: Pages) -> float:
    truth = pages()
    return score.error_rate([(got, truth[path]) for path, got in read.items()])


def encoded(image: Image.Image, kind: str) -> bytes:
    out = io.BytesIO()
    image.save(out, kind)
    return out.getvalue()


def small_picture() -> bytes:
    image = Image.new("RGB", (320, 96), "white")
    ImageDraw.Draw(image).text((24, 28), "Ash oars 84", "black", font_size=32)
    return encoded(image, "PNG")


def large_page() -> bytes:
    """Returns A4 at 300 dots an inch, made of four pages at 150."""
    width, height = SIZES[-1]
    sheet = Image.new("RGB", (2 * width, 2 * height))
    for number, path in enumerate(list(pages())[len(SIZES) - 1 :: len(SIZES)][:4]):
        with Image.open(path) as page:
            sheet.paste(page, (number % 2 * width, number // 2 * height))
    return encoded(sheet, "JPEG")


def verdict(met: bool, text: str) -> bool:
    print(f"{'met   ' if met else 'MISSED'}  {text}", flush=True)
    return met
