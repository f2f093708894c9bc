"""Renders seeded pages whose text is known: python -m scripts.ocr.pages"""

import hashlib
import json
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from scripts.ocr import forms, words
from scripts.ocr.common import BUILD, Line

COUNT = 100
FORM_COUNT = 12  # receipts, and as many tables

# A receipt, a label, a card, screens, and A5 and A4 at 100 and 150 dots an inch.
SIZES = [
    (420, 900),
    (640, 360),
    (1000, 600),
    (800, 600),
    (1280, 720),
    (1600, 900),
    (583, 827),
    (827, 1169),
    (1240, 1754),
]
LATIN_FONTS = [
    Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf")
    for name in (
        *("DejaVuSans", "DejaVuSans-Bold", "DejaVuSans-Oblique", "DejaVuSansMono", "DejaVuSerif", "DejaVuSerif-Bold"),
        *("STIXGeneral", "STIXGeneralBol", "STIXGeneralItalic"),
    )
]
CHINESE_FONT = Path("/usr/share/fonts/truetype/wqy/wqy-microhei.ttc")

# The paper and the ink.
COLOURS = [
    *[((255, 255, 255), (0, 0, 0))] * 3,
    ((244, 238, 220), (50, 40, 35)),
    ((215, 225, 240), (20, 40, 130)),
    ((200, 200, 195), (85, 85, 85)),
    ((25, 30, 40), (235, 235, 225)),
    ((170, 30, 35), (255, 240, 160)),
]
LIGHT_PAPERS = 6


def pages() -> dict[Path, list[Line]]:
    """Returns the file and the true lines of each page of prose."""
    return rendered("pages", prose, COUNT)


def receipts() -> dict[Path, list[Line]]:
    return rendered("receipts", partial(form, forms.receipt), FORM_COUNT)


def tables() -> dict[Path, list[Line]]:
    return rendered("tables", partial(form, forms.table), FORM_COUNT)


def rendered(kind: str, make: Callable[[Random, int], forms.Sheet], count: int) -> dict[Path, list[Line]]:
    """Renders the pages anew when the scripts have changed."""
    scripts = (__file__, words.__file__, forms.__file__)
    version = hashlib.sha256(b"".join(Path(script).read_bytes() for script in scripts)).hexdigest()
    folder, index = BUILD / kind, BUILD / f"{kind}.json"
    if not (folder.exists() and index.exists() and json.loads(index.read_text())["version"] == version):
        index.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        made = dict(render(make, seed, folder) for seed in range(count))
        index.write_text(json.dumps({"version": version, "pages": made}))
    return {folder / name: lines for name, lines in json.loads(index.read_text())["pages"].items()}


def prose(random: Random, seed: int) -> forms.Sheet:
    if not CHINESE_FONT.exists():
        sys.exit(f"{CHINESE_FONT} is missing: install the package fonts-wqy-microhei")
    paper, ink = random.choice(COLOURS)
    page = Image.new("RGB", SIZES[seed % len(SIZES)], paper)
    return forms.Sheet(page, ink, typeset(random, page, ink, chinese=seed % 4 == 3))


def form(
    fill: Callable[[Random, Path, forms.Colour, forms.Colour], forms.Sheet], random: Random, _: int
) -> forms.Sheet:
    return fill(random, random.choice(LATIN_FONTS), *random.choice(COLOURS[:LIGHT_PAPERS]))


def render(make: Callable[[Random, int], forms.Sheet], seed: int, folder: Path) -> tuple[str, list[Line]]:
    random = Random(seed)
    sheet = make(random, seed)
    page, lines = sheet.page, sheet.lines
    pixels = np.asarray(page)
    if random.random() < 0.6:
        pixels = skew(random, pixels, lines)
    if random.random() < 0.5:
        pixels = wear(random, pixels)
    page = Image.fromarray(pixels).convert("L" if random.random() < 0.15 else "RGB")
    if random.random() < 0.5:
        name = f"{seed:03}.png"
        page.save(folder / name)
    else:
        name = f"{seed:03}.jpg"
        quality, subsampling = random.randrange(50, 96), random.choice(["4:4:4", "4:2:2", "4:2:0", "4:2:0"])
        page.save(folder / name, quality=quality, subsampling=subsampling, progressive=random.random() < 0.2)
    return name, lines


def typeset(random: Random, page: Image.Image, ink: tuple[int, int, int], chinese: bool) -> list[Line]:
    """Fills one to three columns with paragraphs, each in a font and size of its own."""
    draw, lines = ImageDraw.Draw(page), []
    margin = 0.07 * max(page.size)
    columns = random.choice([1, 1, 2, 3]) if page.width >= 800 else 1
    pitch = (page.width - margin) / columns
    body = max(*page.size, 800) / 960 * random.uniform(14, 28)
    for left in (margin + column * pitch for column in range(columns)):
        y, bottom = margin, (page.height - margin) * random.uniform(0.55, 1)
        while y < bottom:
            hanzi = chinese and random.random() < 0.8
            token = words.chinese if hanzi else random.choice([words.prose, words.prose, words.figures])
            size = round(body * random.choice([0.8, 1, 1, 1, 1.3, 1.8]))
            font = ImageFont.truetype(CHINESE_FONT if hanzi else random.choice(LATIN_FONTS), size)
            leading = size * random.uniform(1.4, 2)
            for _ in range(random.randint(1, 5)):
                room = min((pitch - margin) * random.uniform(0.5, 1), 36 * size)
                text = words.line(random, token, lambda text: font.getlength(text) <= room)  # noqa: B023
                if text and y + size < page.height - margin:
                    draw.text((left, y), text, ink, font)
                    x0, y0, x1, y1 = draw.textbbox((left, y), text, font)
                    lines.append(Line(text=text, score=1, box=[[x0, y0], [x1, y0], [x1, y1], [x0, y1]]))
                y += leading
            if random.random() < 0.2:
                draw.line([(left, y), (left + pitch - margin, y)], ink, 2)
            y += body * random.uniform(1, 2.5)
    return lines


def skew(random: Random, pixels: np.ndarray, lines: list[Line]) -> np.ndarray:
    """Turns the page and its boxes by a few degrees, in slight perspective."""
    height, width = pixels.shape[:2]
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), random.uniform(-4, 4), 1)
    matrix = np.vstack([turn, [random.uniform(0, 0.04) / width, random.uniform(0, 0.04) / height, 1]])
    for line in lines:
        line["box"] = cv2.perspectiveTransform(np.array([line["box"]], float), matrix)[0].round(1).tolist()
    return cv2.warpPerspective(pixels, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def wear(random: Random, pixels: np.ndarray) -> np.ndarray:
    """Adds a camera's blur, uneven light and noise."""
    noise = np.random.default_rng(random.getrandbits(32))
    height, width = pixels.shape[:2]
    light = cv2.resize(noise.uniform(0.75, 1, (3, 3)), (width, height), interpolation=cv2.INTER_CUBIC)
    blurred = cv2.GaussianBlur(pixels, (0, 0), random.uniform(0.4, 1.1))
    grain = noise.normal(0, random.uniform(1, 10), (height, width, 1))
    return (blurred * light[..., None] + grain).round().clip(0, 255).astype(np.uint8)


if __name__ == "__main__":
    for truth in receipts(), tables(), pages():
        print(f"{len(truth)} pages of {sum(map(len, truth.values()))} lines are in {next(iter(truth)).parent}")
