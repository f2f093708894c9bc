"""Converts the real models and graphs to .nb files, and compares Thole on those with Paddle on the originals.

It also counts the steps of each plan, since a file should fuse as well as its source.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from scripts.models import recipe
from scripts.models.predictor import Predictor, reference_config
from scripts.models.seed import GRAPHS
from scripts.models.shared import SHARED, Feeds, photos

FLAVOURS = "arm x86 opencl arm_fp16 arm_int16"
TOLERANCE = 1e-3
MODELS = {
    "ch_PP-OCRv3_det": ("x", (1, 3, 160, 160)),
    "ch_ppocr_mobile_v2.0_cls": ("x", (2, 3, 48, 192)),
    "en_number_mobile_v2.0_rec": ("x", (2, 3, 32, 160)),
    "portrait_pp_humansegv2_lite": ("x", (1, 3, 144, 256)),
    "shufflenet_v2_imagenet": ("image", (1, 3, 224, 224)),
    "blazeface_fluid": ("image", (1, 3, 128, 128)),
}


def sources(only: str, work: Path) -> Iterator[tuple[Path, Feeds]]:
    for name, (feed, shape) in MODELS.items():
        if re.search(only, name):
            yield SHARED / "models" / name, {feed: photos(shape)}
    for name, sample in GRAPHS.items():
        if name.endswith(".pdmodel") and "int8" not in name and re.search(only, name):
            recipe.write_model(SHARED / "graphs" / name, recipe.load(name), work / name)
            yield work / name, sample.feeds()


def call(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


def count_steps(thole: str, model: Path, inputs: list[str]) -> int:
    return len(json.loads(call(thole, "bench", model, *inputs, "--runs=1", "--profile", "--json"))["profile"])


def difference(want: np.ndarray, got: np.ndarray) -> float:
    """Returns the largest error, as a share of the largest magnitude; or the share of labels that differ."""
    if want.shape != got.shape:
        return np.inf
    if want.dtype.kind != "f":
        return float(np.mean(want != got))
    return float(np.abs(want - got).max(initial=0) / np.abs(want).max(initial=1e-30))


def check(args: argparse.Namespace, source: Path, feeds: Feeds, work: Path) -> bool:
    for name, value in feeds.items():
        np.save(work / f"{name}.npy", value)
    inputs = [f"--input={name}={work / name}.npy" for name in feeds]
    answers = Predictor(reference_config(source)).run(feeds)
    steps, passed = count_steps(args.thole, source, inputs), True
    for flavour in args.flavours.split():
        title, file, out = f"{source.name} {flavour}", work / "model.nb", Path(tempfile.mkdtemp(dir=work))
        try:
            call(args.lite_python, "-m", "scripts.lite.convert", source, file, flavour)
        except subprocess.CalledProcessError:
            print(f"{title}: skipped, since Paddle Lite cannot convert it", flush=True)
            continue
        try:
            call(args.thole, "run", file, *inputs, "-o", out)
        except subprocess.CalledProcessError as failure:
            print(f"{title}: FAILED: {failure.stderr.strip()}", flush=True)
            passed = False
            continue
        error = np.max([difference(want, np.load(out / f"{i}.npy")) for i, want in enumerate(answers)])
        agrees = bool(error <= TOLERANCE)
        counts = f"{count_steps(args.thole, file, inputs)} steps for {steps}"
        print(f"{title}: {'agrees' if agrees else 'FAILED'}, error {error:.1e}, {counts}", flush=True)
        passed &= agrees
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("thole")
    parser.add_argument("lite_python")
    parser.add_argument("--only", default="", help="a regular expression for the models' names")
    parser.add_argument("--flavours", default=FLAVOURS)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        results = [check(args, source, feeds, Path(work)) for source, feeds in sources(args.only, Path(work))]
    sys.exit(0 if results and all(results) else 1)


if __name__ == "__main__":
    main()
