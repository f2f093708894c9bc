"""Scores Thole, faster-paddle and RapidOCR on the generated scans, each at its defaults with PP-OCRv6 small."""

import hashlib
import importlib.metadata
import json
from collections import Counter
from collections.abc import Callable
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from rapidfuzz.distance import Levenshtein

from scripts.ocr.common import BUILD, records, v6_models
from scripts.ocr.scans import scans, turn_of

MAX_ERRORS = 0.03  # of each kind's characters, in order

Texts = dict[Path, list[str]]


@cache
def faster_paddle_engine() -> Any:
    from faster_paddle import OcrEngine

    return OcrEngine("small")


@cache
def rapidocr_engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "error"})


def faster_paddle(path: Path) -> list[str]:
    return [bound["text"] for bound in faster_paddle_engine().ocr(path.read_bytes())["bounds"].values()]


def rapidocr(path: Path) -> list[str]:
    return list(getattr(rapidocr_engine()(str(path)), "txts", None) or [])


RIVALS: dict[str, Callable[[Path], list[str]]] = {"faster-paddle": faster_paddle, "RapidOCR": rapidocr}


def read(rival: str, path: Path) -> list[str]:
    """A rival's lines take seconds, so they are kept under the hash of its version and the page."""
    key = hashlib.sha256(f"{rival} {importlib.metadata.version(rival)}".encode() + path.read_bytes())
    kept = BUILD / "rivals" / f"{key.hexdigest()[:32]}.json"
    if not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        partial = kept.with_suffix(".partial")
        partial.write_text(json.dumps(RIVALS[rival](path)))
        partial.rename(kept)
    return json.loads(kept.read_text())


def wrong_in_order(got: Texts, truth: Texts) -> float:
    """Returns the character error rate of each page as one text, with a space between lines."""
    wrong = sum(Levenshtein.distance(" ".join(got[path]), " ".join(lines)) for path, lines in truth.items())
    return wrong / sum(len(" ".join(lines)) for lines in truth.values())


def words_lost(got: Texts, truth: Texts) -> float:
    """Returns the share of the true words that were not read, wherever on the page."""

    def words(lines: list[str]) -> Counter[str]:
        return Counter(" ".join(lines).split())

    lost = sum((words(lines) - words(got[path])).total() for path, lines in truth.items())
    return lost / sum(words(lines).total() for lines in truth.values())


def check(program: Path, most: int | None) -> list[str]:
    """Prints the table, and returns Thole's failures."""
    failures = []
    print("Wrong characters in reading order / words lost in any order\n")
    print(f"| Kind | Characters | Thole | {' | '.join(RIVALS)} |\n{'|---' * (3 + len(RIVALS))}|")
    for kind, every in scans().items():
        truth = dict(islice(every.items(), most))
        pages = records(program, v6_models("small"), {}, list(truth))
        ours = {path: [line["text"] for line in page["lines"]] for path, page in pages.items()}
        sides = [ours, *({path: read(rival, path) for path in truth} for rival in RIVALS)]
        scores = " | ".join(f"{wrong_in_order(got, truth):.1%} / {words_lost(got, truth):.1%}" for got in sides)
        characters = sum(len(" ".join(lines)) for lines in truth.values())
        print(f"| {kind.capitalize()} | {characters:,} | {scores} |", flush=True)
        if wrong_in_order(ours, truth) > MAX_ERRORS:
            failures.append(f"{kind}: more than {MAX_ERRORS:.0%} of the characters are wrong")
        failures += [f"{path.name}: the wrong angle" for path in truth if pages[path].get("angle", 0) != turn_of(path)]
    return failures
