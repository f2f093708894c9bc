"""Renders pages as they are really scanned: any size of print, turned, skewed, and in columns.

The lines of each page are in their reading order. A file's name ends with the clockwise turn of its text.
"""

import hashlib
import json
import shutil
from collections.abc import Callable
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from scripts.ocr import forms, words
from scripts.ocr.common import BUILD
from scripts.ocr.forms import Sheet
from scripts.ocr.pages import CHINESE_FONT, COLOURS, LATIN_FONTS, LIGHT_PAPERS, wear

COUNT = 8  # of each kind
A4 = (2480, 3508)  # at 300 dots an inch
POINT = 300 / 72

Token = Callable[[Random], str]


def blank(random: Random, size: tuple[int, int]) -> Sheet:
    paper, ink = random.choice(COLOURS)
    return Sheet(Image.new("RGB", size, paper), ink)


def latin(random: Random, size: float) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(random.choice(LATIN_FONTS), round(size))


def paragraph(
    random: Random,
    sheet: Sheet,
    font: ImageFont.FreeTypeFont,
    x: float,
    y: float,
    width: float,
    rows: int,
    token: Token = words.prose,
) -> float:
    """Writes full lines and a shorter last one, and returns the height below them."""
    for row in range(rows):
        room = width * (random.uniform(0.4, 1) if 0 < row == rows - 1 else 1)
        if text := words.line(random, token, lambda text: font.getlength(text) <= room):  # noqa: B023
            sheet.write(x, y, text, font)
        y += 1.3 * font.size
    return y


def form(random: Random, seed: int) -> Sheet:
    fill = forms.table if seed % 2 else forms.receipt
    return fill(random, random.choice(LATIN_FONTS), *random.choice(COLOURS[:LIGHT_PAPERS]))


def small_print(random: Random, seed: int) -> Sheet:
    """Two or three columns in 5 to 8 points."""
    sheet, font, columns = blank(random, A4), latin(random, (5, 6, 7, 8)[seed % 4] * POINT), random.choice([2, 3])
    top, pitch = random.uniform(200, 2800), 2160 / columns
    for column in range(columns):
        paragraph(random, sheet, font, 200 + pitch * column, top, pitch - 80, 8)
    return sheet


def footnotes(random: Random, seed: int) -> Sheet:
    """A heading, ordinary print, and a few lines in 4 to 6 points."""
    sheet = blank(random, A4)
    y = paragraph(random, sheet, latin(random, random.uniform(24, 60) * POINT), 250, 250, 2000, 1)
    paragraph(random, sheet, latin(random, 12 * POINT), 250, y + 100, 2000, 8)
    paragraph(random, sheet, latin(random, (4, 5, 6)[seed % 3] * POINT), 250, 3200, 1200, 1 + seed % 4)
    return sheet


def screenshot(random: Random, seed: int) -> Sheet:
    """A large screen, with a few patches of 11 to 16 pixels."""
    width, height = [(1000, 3900), (3840, 2160), (1280, 7000), (2560, 1440)][seed % 4]
    sheet, font, patches = blank(random, (width, height)), latin(random, random.uniform(11, 16)), random.randint(1, 3)
    x = random.uniform(20, width - 420)
    for patch in range(patches):
        y = (patch + random.uniform(0.05, 0.6)) * height / patches
        paragraph(random, sheet, font, x, y, random.uniform(200, 400), random.randint(1, 6))
    return sheet


def large_print(random: Random, seed: int) -> Sheet:
    """A number or a word, 150 to 700 pixels high, with little or much room around it."""
    text = str(random.randrange(100, 10**6)) if seed % 2 else random.choice(words.ENGLISH[28:]).upper()
    return alone(random, text, latin(random, random.uniform(150, 700)), random.choice([0.04, 0.1, 0.5]))


def lone_signs(random: Random, _: int) -> Sheet:
    font = latin(random, random.choice([16, 24, 40, 90, 300]))
    return alone(random, random.choice("234578AEKR"), font, random.choice([0.15, 0.3, 1]))


def alone(random: Random, text: str, font: ImageFont.FreeTypeFont, margin: float) -> Sheet:
    left, top, right, bottom = font.getbbox(text)
    room = margin * font.size
    sheet = blank(random, (round(right - left + 2 * room), round(bottom - top + 2 * room)))
    sheet.write(room - left, room - top, text, font)
    return sheet


def turned(random: Random, seed: int) -> Sheet:
    """Prose, Chinese, a form or a label. TURNS has the turn."""
    if seed % 4 == 0:
        return form(random, seed // 4)
    if seed % 4 == 1:
        text = f"{random.choice(words.ENGLISH[28:]).capitalize()} {random.randrange(10**5)}"
        return alone(random, text, latin(random, random.uniform(20, 50)), 1)
    sheet, size = blank(random, (827, 1169)), random.randint(18, 28)
    if seed % 4 == 2:
        paragraph(random, sheet, latin(random, size), 80, 100, 660, 10)
    else:
        paragraph(random, sheet, ImageFont.truetype(CHINESE_FONT, size), 80, 100, 660, 8, words.chinese)
    return sheet


def turned_lines(random: Random, _: int) -> Sheet:
    """An upright page on which two lines are upside down."""
    sheet, font = blank(random, (900, 600)), latin(random, random.uniform(20, 28))
    for row in range(8):
        paragraph(random, sheet, font, 60, 50 + 62 * row, random.uniform(400, 780), 1)
    for line in random.sample(sheet.lines, 2):
        (left, top), (right, bottom) = line["box"][::2]
        box = (round(left) - 4, round(top) - 4, round(right) + 4, round(bottom) + 4)
        sheet.page.paste(sheet.page.crop(box).rotate(180), box)
    return sheet


def columns(random: Random, seed: int) -> Sheet:
    """Two sections of two or three columns, each under a heading, and a page number. Paragraphs may end level."""
    sheet, font = blank(random, (1240, 1754)), latin(random, random.uniform(19, 23))
    y = 120.0
    for count in random.choice([2, 3]), 2:
        y = paragraph(random, sheet, latin(random, 36), 100, y, random.choice([500, 1040]), 1) + font.size
        pitch, ends, level = (1040 + 45) / count, [], [random.randint(3, 5) for _ in range(2)]
        for column in range(count):
            end = y
            for rows in level if seed % 2 else [random.randint(2, 6) for _ in range(2)]:
                end = paragraph(random, sheet, font, 100 + pitch * column, end, pitch - 45, rows) + font.size
            ends.append(end)
        y = max(ends) + 3 * font.size
    sheet.write(620, 1650, str(random.randrange(10, 400)), font, "ma")
    return sheet


def mixed_sizes(random: Random, _: int) -> Sheet:
    """Labels and amounts of different sizes, on one baseline."""
    sheet = blank(random, (900, 700))
    for row in range(5):
        sizes = random.sample([random.uniform(18, 26), random.uniform(40, 70)], 2)
        for x, text, size in zip(
            (40, 560), (random.choice(words.ENGLISH[28:]), words.price(random)), sizes, strict=True
        ):
            sheet.write(x, 110 + 125 * row, text, latin(random, size), "ls")
    return sheet


def vertical(random: Random, _: int) -> Sheet:
    """Columns of Chinese, from right to left."""
    size, count, length = random.randint(24, 44), random.randint(1, 6), random.randint(6, 18)
    pitch, font = size * random.uniform(1.6, 2.4), ImageFont.truetype(CHINESE_FONT, size)
    sheet = blank(random, (round(pitch * count + 4 * size), round(1.1 * size * (length + 3))))
    for column in range(count):
        text = "".join(random.choices(words.CHINESE, k=length))[: random.randint(length - 3, length)]
        x = sheet.page.width - 2 * size - pitch * (column + 0.5)
        for row, character in enumerate(text):
            ImageDraw.Draw(sheet.page).text((x, 1.1 * size * (row + 1.5)), character, sheet.ink, font, "ma")
        sheet.lines.append({"text": text, "score": 1, "box": []})
    return sheet


# Each kind has its greatest skew in degrees.
KINDS: dict[str, tuple[Callable[[Random, int], Sheet], float]] = {
    "small print": (small_print, 1),
    "footnotes": (footnotes, 1),
    "screenshots": (screenshot, 0),
    "large print": (large_print, 0),
    "lone signs": (lone_signs, 0),
    "turned pages": (turned, 3),
    "turned lines": (turned_lines, 1),
    "skewed forms": (form, 6),
    "columns": (columns, 4),
    "mixed sizes": (mixed_sizes, 2),
    "vertical": (vertical, 5),
}
TURNS = [90, 180, 270]


def render(kind: str, seed: int, folder: Path) -> tuple[str, list[str]]:
    (make, most_skew), random = KINDS[kind], Random(f"{kind} {seed}")
    sheet = make(random, seed)
    skew, turn = random.uniform(-most_skew, most_skew), TURNS[seed % 3] if make is turned else 0
    page = sheet.page.rotate(skew, Image.Resampling.BICUBIC, expand=True, fillcolor=sheet.page.getpixel((0, 0)))
    page = page.rotate(-turn, expand=True)
    worn = most_skew > 0 and random.random() < 0.4
    name = f"{kind.replace(' ', '-')}-{seed}-{turn}.{'jpg' if worn else 'png'}"
    (Image.fromarray(wear(random, np.asarray(page))) if worn else page).save(folder / name, compress_level=1)
    return name, [line["text"] for line in sheet.lines]


def turn_of(path: Path) -> int:
    return int(path.stem.rpartition("-")[2])


def scans() -> dict[str, dict[Path, list[str]]]:
    """Returns the files of each kind, with their lines. They are rendered anew when the scripts have changed."""
    sources = b"".join(path.read_bytes() for path in map(Path, (__file__, words.__file__, forms.__file__)))
    version, folder = hashlib.sha256(sources).hexdigest(), BUILD / "scans"
    index = folder / "index.json"
    if not (index.exists() and json.loads(index.read_text())["version"] == version):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        made = {kind: dict(render(kind, seed, folder) for seed in range(COUNT)) for kind in KINDS}
        index.write_text(json.dumps({"version": version, "kinds": made}))
    kinds = json.loads(index.read_text())["kinds"]
    return {kind: {folder / name: lines for name, lines in files.items()} for kind, files in kinds.items()}
