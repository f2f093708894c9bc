"""Compares `thole ocr` with the reference, with its rivals on scans, and in int8 with itself."""

import argparse
import sys
from itertools import islice
from pathlib import Path

from scripts.ocr import int8, rivals
from scripts.ocr.common import BUILD, PHOTO_FILES, Line, run_thole, v4_models, v6_models
from scripts.ocr.pages import pages, receipts, tables
from scripts.ocr.reference import Reference
from scripts.ocr.score import MAX_EXTRA_ERRORS, MIN_IOU, MIN_MATCHED, Agreement, error_rate

PAIRS = ["v4", "tiny", "small"]


def check(program: Path, pair: str, most: int | None, differences: list[str]) -> bool:
    models = v4_models() if pair == "v4" else v6_models(pair)
    settings = models.settings if pair == "v4" else {}  # Thole must find the thresholds of PP-OCRv6 itself.
    reference, passed = Reference(models), True
    photos: dict[Path, list[Line]] = {path: [] for path in PHOTO_FILES}
    for title, every in ("photos", photos), ("pages of prose", pages()), ("receipts", receipts()), ("tables", tables()):
        truth = dict(islice(every.items(), most))
        got = run_thole(program, models, settings, list(truth))
        want = {path: reference.read(path) for path in truth}
        found = Agreement()
        for path in truth:
            found.add(f"{pair} {path.parent.name}/{path.name}", got[path], want[path])
        print(
            f"{pair}, {len(truth)} {title}: {found.matched} of {found.boxes} boxes match at IoU {MIN_IOU};"
            f" {found.same_box} have the same corners, and {found.same_text} the same text"
        )
        passed &= found.share >= MIN_MATCHED
        differences += found.differences
        if any(truth.values()):
            ours, theirs = (error_rate([(side[path], lines) for path, lines in truth.items()]) for side in (got, want))
            print(f"  character error rate: Thole {ours:.3%}, the reference {theirs:.3%}", flush=True)
            passed &= ours <= theirs + MAX_EXTRA_ERRORS
    return passed


def main() -> None:
    parser = argparse.ArgumentParser("scripts.ocr", description=__doc__)
    parser.add_argument("thole", type=Path, help="the program")
    parser.add_argument("--models", nargs="+", choices=PAIRS, default=PAIRS, help="PP-OCRv4, or a size of PP-OCRv6")
    parser.add_argument("--pages", type=int, help="the most pages of each kind")
    parser.add_argument("--only", choices=["reference", "scans", "int8"], help="make one of the comparisons")
    args = parser.parse_args()
    differences: list[str] = []
    failures = []
    if args.only in (None, "reference"):
        failed = [pair for pair in args.models if not check(args.thole, pair, args.pages, differences)]
        report = BUILD / "differences.txt"
        report.write_text("".join(f"{line}\n" for line in differences))
        print(f"{len(differences)} differences are listed in {report}")
        bars = f"{MIN_MATCHED:.0%} must match, with at most {MAX_EXTRA_ERRORS:.1%} more characters wrong"
        failures += [f"{pair} failed: {bars}" for pair in failed]
    if args.only == "scans" or (args.only is None and "small" in args.models):
        failures += rivals.check(args.thole, args.pages)
    if args.only in (None, "int8"):
        failures += [
            fault for size in args.models if size != "v4" for fault in int8.check(args.thole, size, args.pages)
        ]
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
