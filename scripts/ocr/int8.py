"""Compares the character errors of `thole ocr` in int8 with those in float32."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from scripts.ocr.common import PHOTO_FILES, Line, run_thole, v6_models
from scripts.ocr.pages import pages, receipts, tables
from scripts.ocr.score import error_rate

MAX_RISE = 0.001


def is_chinese(lines: list[Line]) -> bool:
    return any("\u4e00" <= sign <= "\u9fff" for line in lines for sign in line["text"])


def check(program: Path, size: str, most: int | None) -> Iterator[str]:
    """Prints a row for each kind of page, and yields the faults. Photos have no true text, so float32's stands in."""
    models, prose = v6_models(size), pages()
    kinds: dict[str, dict[Path, list[Line]]] = {
        "prose": {path: lines for path, lines in prose.items() if not is_chinese(lines)},
        "Chinese": {path: lines for path, lines in prose.items() if is_chinese(lines)},
        "receipts": receipts(),
        "tables": tables(),
        "photos": {path: [] for path in PHOTO_FILES},
    }
    for kind, every in kinds.items():
        truth = dict(islice(every.items(), most))
        plain, rounded = (run_thole(program, models, {"precision": p}, list(truth)) for p in ("float32", "int8"))
        truth = plain if kind == "photos" else truth
        before, after = (error_rate([(got[path], lines) for path, lines in truth.items()]) for got in (plain, rounded))
        characters = sum(len(line["text"]) for lines in truth.values() for line in lines)
        print(f"{size}, {len(truth)} of {kind}, {characters} characters: float32 {before:.3%}, int8 {after:.3%}")
        if kind != "photos" and after > before + MAX_RISE:
            yield f"{size} in int8 has {after - before:.2%} more errors on {kind}"
