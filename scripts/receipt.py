"""Makes docs/ocr.png: a receipt that is rendered here, beside what `thole ocr --draw` finds in it.

    python -m scripts.receipt THOLE --det MODEL --rec MODEL

THOLE is the command, and the rest are its flags.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

PICTURE = Path(__file__).resolve().parents[1] / "docs/ocr.png"
PAPER, SCENE = (420, 540), (480, 600)
CORNERS = [(52, 26), (446, 44), (458, 578), (20, 566)]
TABLE = (70, 84, 96)
ITEMS = [("Ash oars", "84.00"), ("Thole pins", "12.50"), ("Hemp rope", "23.75"), ("Boat varnish", "18.20")]


def receipt() -> Image.Image:
    """Return the receipt, lying flat."""
    paper = Image.new("RGB", PAPER, (250, 248, 240))
    pen = ImageDraw.Draw(paper)

    def write(x: int, y: int, text: str, anchor: str, size: int = 24, weight: str = "normal") -> None:
        font = font_manager.findfont(font_manager.FontProperties(family="DejaVu Sans", weight=weight))
        pen.text((x, y), text, (40, 40, 48), ImageFont.truetype(font, size), anchor)

    write(210, 72, "HARBOUR STORES", "ms", 32, "bold")
    write(210, 134, "Receipt 20481", "ms")
    for row, (item, price) in enumerate(ITEMS):
        write(36, 216 + 62 * row, item, "ls")
        write(384, 216 + 62 * row, price, "rs")
    pen.line((36, 430, 384, 430), (150, 150, 150), 2)
    write(36, 496, "TOTAL", "ls", 28, "bold")
    write(384, 496, f"{sum(float(price) for _, price in ITEMS):.2f}", "rs", 28, "bold")
    return paper


def photograph(paper: Image.Image) -> Image.Image:
    """Return the paper on a table, in perspective."""
    flat = np.array([(0, 0), (paper.width, 0), paper.size, (0, paper.height)], np.float32)
    matrix = cv2.getPerspectiveTransform(flat, np.array(CORNERS, np.float32))
    return Image.fromarray(cv2.warpPerspective(np.asarray(paper), matrix, SCENE, borderValue=TABLE))


def main() -> None:
    """Write the picture."""
    photo = photograph(receipt())
    both = Image.new("RGB", (2 * photo.width, photo.height))
    both.paste(photo)
    with tempfile.TemporaryDirectory() as folder:
        source, drawn = Path(folder, "receipt.png"), Path(folder, "drawn")
        photo.save(source)
        subprocess.run([sys.argv[1], "ocr", *sys.argv[2:], "--draw", drawn, source], check=True)
        both.paste(Image.open(next(drawn.rglob("*.png"))), (photo.width, 0))
    both.quantize(256, Image.Quantize.FASTOCTREE).save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
