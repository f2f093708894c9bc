"""Compares `thole ocr` with the reference, using PP-OCRv4, on the shared photos and the rendered pages."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from scripts.ocr.common import BUILD, PHOTO_FILES, SETTINGS, Line, Models, v4_models
from scripts.ocr.pages import pages
from scripts.ocr.reference import Reference
from scripts.ocr.score import MAX_EXTRA_ERRORS, MIN_IOU, MIN_MATCHED, Agreement, error_rate


def run_thole(program: Path, models: Models, files: list[Path]) -> dict[Path, list[Line]]:
    flags = [f"--{name}={value}" for name, value in {"det": models.det, "rec": models.rec, **SETTINGS}.items()]
    result = subprocess.run([program, "ocr", "--json", *flags, *files], stdout=subprocess.PIPE, check=False)
    if result.returncode:
        sys.exit(f"{program} failed")
    return {Path(record["file"]): record["lines"] for record in map(json.loads, result.stdout.splitlines())}


def main() -> None:
    parser = argparse.ArgumentParser("scripts.ocr", description=__doc__)
    parser.add_argument("thole", type=Path, help="the program")
    program = parser.parse_args().thole
    models, truth = v4_models(), pages()
    files = [*PHOTO_FILES, *truth]
    got = run_thole(program, models, files)
    reference = Reference(models)
    want = {path: reference.read(path) for path in files}

    passed, differences = True, []
    for title, group in ("photos", PHOTO_FILES), ("rendered pages", list(truth)):
        found = Agreement()
        for path in group:
            found.add(path.name, got[path], want[path])
        print(
            f"{len(group)} {title}: {found.matched} of {found.boxes} boxes match at IoU {MIN_IOU} ({found.share:.2%});"
            f" {found.same_box} have the same corners, and {found.same_text} the same text"
        )
        passed &= found.share >= MIN_MATCHED
        differences += found.differences
    ours, theirs = (error_rate([(side[path], lines) for path, lines in truth.items()]) for side in (got, want))
    print(f"Character error rate on the rendered pages: Thole {ours:.3%}, the reference {theirs:.3%}")

    report = BUILD / "differences.txt"
    report.write_text("".join(f"{line}\n" for line in differences))
    print(f"{len(differences)} differences are listed in {report}")
    if not passed or ours > theirs + MAX_EXTRA_ERRORS:
        sys.exit(f"failed: {MIN_MATCHED:.0%} must match, with at most {MAX_EXTRA_ERRORS:.1%} more characters wrong")


if __name__ == "__main__":
    main()
