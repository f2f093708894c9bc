"""Typesets receipts and tables: pages of many short lines, where prose has few long ones."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from PIL import Image, ImageDraw, ImageFont

from scripts.ocr import words
from scripts.ocr.common import Line

Colour = tuple[int, int, int]


@dataclass
class Sheet:
    """A page, and the lines that have been written on it."""

    page: Image.Image
    ink: Colour
    lines: list[Line] = field(default_factory=list)

    def write(self, x: float, y: float, text: str, font: ImageFont.FreeTypeFont, anchor: str = "la") -> None:
        draw = ImageDraw.Draw(self.page)
        draw.text((x, y), text, self.ink, font, anchor)
        x0, y0, x1, y1 = draw.textbbox((x, y), text, font, anchor)
        self.lines.append(Line(text=text, score=1, box=[[x0, y0], [x1, y0], [x1, y1], [x0, y1]]))

    def rule(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        ImageDraw.Draw(self.page).line([start, end], self.ink, max(self.page.width // 1200, 1))


def receipt(random: Random, face: Path, paper: Colour, ink: Colour) -> Sheet:
    """A till roll, 80 mm wide at 140 to 300 dots an inch: a heading, items with counts and prices, and totals."""
    width = random.choice([440, 576, 640, 940])
    font = ImageFont.truetype(face, round(width / random.uniform(24, 30)))
    leading, items = font.size * random.uniform(1.35, 1.7), random.randint(8, 24)
    sheet = Sheet(Image.new("RGB", (width, round((items + 14) * leading)), paper), ink)
    left, right, y = 0.07 * width, 0.93 * width, 1.5 * leading

    def name(room: float) -> str:
        return words.line(random, words.goods, lambda text: font.getlength(text) <= room) or "ITEM"

    for text in name(0.6 * width), f"{random.randrange(1, 300)} {name(0.5 * width)}", words.moment(random):
        sheet.write(width / 2, y, text, font, "ma")
        y += leading
    for totals in False, True:
        sheet.rule((left, y + leading / 2), (right, y + leading / 2))
        y += leading
        for label in ["SUBTOTAL", "TAX 7%", "TOTAL", "CASH", "CHANGE"] if totals else [""] * items:
            sheet.write(left, y, label or name(random.uniform(0.25, 0.5) * width), font)
            if not totals:
                sheet.write(0.69 * width, y, str(random.choice([1, 1, 2, 3, 6, 12])), font, "ra")
            sheet.write(right, y, words.price(random), font, "ra")
            y += leading
    return sheet


def table(random: Random, face: Path, paper: Colour, ink: Colour) -> Sheet:
    """An A4 page at 100 to 200 dots an inch, with a table in type of 8 to 11 points."""
    dpi = random.choice([100, 150, 200])
    sheet = Sheet(Image.new("RGB", (round(8.27 * dpi), round(11.69 * dpi)), paper), ink)
    font = ImageFont.truetype(face, round(random.uniform(8, 11) * dpi / 72))
    kinds: list[Callable[[Random], str]] = [words.price, words.price, words.count, words.figures, words.prose]
    columns = [words.prose, *random.choices(kinds, k=random.randint(3, 5))]
    rows, ruled = random.randint(12, 24), random.random() < 0.6
    margin, leading = 0.8 * dpi, font.size * random.uniform(1.7, 2.3)
    pitch = (sheet.page.width - 2 * margin) / len(columns)

    for row in range(rows):
        y = margin + (row + 0.5) * leading
        for column, kind in enumerate(columns):
            x = margin + column * pitch
            text = (kind(random) if row else random.choice(words.ENGLISH).capitalize()).strip()
            if kind in (words.price, words.count):
                sheet.write(x + pitch - font.size, y, text, font, "rm")
            else:
                sheet.write(x + font.size, y, text, font, "lm")
    for row in range(rows + 1) if ruled else (0, 1, rows):
        sheet.rule((margin, margin + row * leading), (sheet.page.width - margin, margin + row * leading))
    for column in range(len(columns) + 1) if ruled else ():
        sheet.rule((margin + column * pitch, margin), (margin + column * pitch, margin + rows * leading))
    return sheet
