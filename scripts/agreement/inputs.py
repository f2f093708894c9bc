"""Real inputs for the models, prepared as their own packages prepare them."""

import io
import subprocess
import wave
from pathlib import Path

import numpy as np
from PIL import Image

from scripts.models.published import bert_feeds, word_pieces
from scripts.models.shared import SHARED, Feeds

MEAN, DEVIATION = np.array([0.485, 0.456, 0.406], np.float32), np.array([0.229, 0.224, 0.225], np.float32)


def picture(name: str) -> Image.Image:
    with Image.open(SHARED / name) as image:
        return image.convert("RGB")


def planes(image: Image.Image, width: int, height: int) -> np.ndarray:
    """Returns a picture in BGR from 0 to 1, stretched to a size."""
    pixels = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR), np.float32)
    return pixels[..., ::-1].transpose(2, 0, 1) / 255


def standardised(images: list[Image.Image], width: int, height: int) -> np.ndarray:
    batch = np.stack([planes(image, width, height) for image in images])
    return (batch - MEAN[:, None, None]) / DEVIATION[:, None, None]


def pictures(names: list[str], width: int, height: int) -> np.ndarray:
    return standardised([picture(name) for name in names], width, height)


def turns(name: str) -> np.ndarray:
    """Returns the middle of a page in its four turns."""
    page = picture(name)
    x, y, half = page.width // 2, page.height // 2, min(page.size) * 7 // 16
    middle = page.crop((x - half, y - half, x + half, y + half))
    return standardised([middle.rotate(90 * turn) for turn in range(4)], 224, 224)


def table(name: str, side: int = 488) -> np.ndarray:
    image = picture(name)
    width, height = (n * side // max(image.size) for n in image.size)
    return np.pad(standardised([image], width, height), [(0, 0), (0, 0), (0, side - height), (0, side - width)])


def rows_of(page: Image.Image) -> list[Image.Image]:
    """Cuts a clean page at its blank rows."""
    inked = np.asarray(page.convert("L")).min(axis=1) < 128
    edges = np.flatnonzero(np.diff(inked, prepend=False, append=False)).reshape(-1, 2).tolist()
    return [page.crop((0, max(top - 4, 0), page.width, min(bottom + 4, page.height))) for top, bottom in edges]


def lines(images: list[Image.Image], width: int) -> np.ndarray:
    """Returns lines that are 48 high, from -1 to 1, and padded or squeezed to a width."""
    batch = np.zeros((len(images), 3, 48, width), np.float32)
    for line, image in zip(batch, images, strict=True):
        own = min(width, round(48 * image.width / image.height))
        line[..., :own] = planes(image, own, 48) * 2 - 1
    return batch


def file_ends(paths: list[Path]) -> np.ndarray:
    """Returns magika's view of each file: its first and last 1,024 bytes, with 256 for padding between them."""
    batch = np.full((len(paths), 2048), 256, np.int32)
    for row, path in zip(batch, paths, strict=True):
        content = path.read_bytes()
        first, last = content[:4096].lstrip()[:1024], content[-4096:].rstrip()[-1024:]
        row[: len(first)], row[2048 - len(last) :] = list(first), list(last)
    return batch


def speech(text: str, rate: int) -> list[Feeds]:
    """Returns silero-vad's steps of 32 ms over faint noise with a spoken text in it. Each repeats 4 ms of the last."""
    with wave.open(io.BytesIO(subprocess.check_output(["espeak-ng", "--stdout", text]))) as sound:
        samples, step = np.frombuffer(sound.readframes(1 << 24), "<i2") / 32768, sound.getframerate() / rate
    spoken = np.pad(np.interp(np.arange(0, len(samples), step), np.arange(len(samples)), samples), rate // 5)
    heard = (spoken + np.random.default_rng(0).normal(0, 0.002, len(spoken))).astype(np.float32)
    length, context = rate * 32 // 1000, rate * 4 // 1000
    return [
        {"input": heard[None, start - context : start + length], "sr": np.array(rate, np.int64)}
        for start in range(context, len(heard) - length, length)
    ]


def sentences(texts: list[str], vocabulary_file: Path) -> Feeds:
    vocabulary = {piece: index for index, piece in enumerate(vocabulary_file.read_text("utf-8").split("\n"))}
    rows = [word_pieces(text, vocabulary) for text in texts]
    longest = max(map(len, rows))
    return bert_feeds(np.array([row + [0] * (longest - len(row)) for row in rows], np.int64))
