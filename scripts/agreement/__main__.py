"""Compares `thole run` with ONNX Runtime on published ONNX models and real inputs, with passes on and off."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime

from scripts.agreement.cases import CASES, Case, LeftOutError
from scripts.models.published import hub_environment
from scripts.models.shared import Feeds

# An output may differ from the reference by this share of the reference's largest magnitude.
TOLERANCE = 1e-3
# The least cosine of an embedding in int8 with the reference's.
LEAST_COSINE = 0.995

Outputs = list[np.ndarray]
Engine = Callable[[Feeds], Outputs]


class MismatchError(Exception):
    """Thole failed, or gave another answer."""


def reference(file: Path) -> Engine:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return partial(onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"]).run, None)


def run_thole(command: list[str], feeds: Feeds) -> Outputs:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-o", f"{folder}/out"]
        for name, value in feeds.items():
            np.save(f"{folder}/{name}.npy", value)
            flags += ["-i", f"{name}={folder}/{name}.npy"]
        result = subprocess.run(command + flags, env=hub_environment(), capture_output=True, text=True, check=False)
        if result.returncode:
            raise MismatchError(result.stderr.strip())
        return [np.load(path) for path in sorted(Path(folder, "out").glob("*.npy"), key=lambda path: int(path.stem))]


def answers(engine: Engine, case: Case) -> list[Outputs]:
    """Returns each call's outputs. Those of calls that carry a state are stacked, as the steps of one answer."""
    state, found = dict(case.carried.values()), []
    for feeds in case.calls:
        found.append(engine(feeds | state))
        state = {name: found[-1][index] for index, (name, _) in case.carried.items()}
    return [[np.stack(steps) for steps in zip(*found, strict=True)]] if case.carried else found


def difference(got: list[Outputs], want: list[Outputs]) -> float:
    """Returns the largest error of any output, as a share of that output's largest magnitude."""
    errors = []
    for outputs, expected in zip(got, want, strict=True):
        kinds = [" ".join(f"{x.dtype}{list(x.shape)}" for x in arrays) for arrays in (outputs, expected)]
        if kinds[0] != kinds[1]:
            raise MismatchError(f"gives {kinds[0]}, not {kinds[1]}")
        errors += [np.abs(x - y).max() / np.abs(y).max() for x, y in zip(outputs, expected, strict=True)]
    return float(np.max(errors))  # Unlike max, this keeps a NaN.


def check(title: str, case: Case, thole: Path) -> bool:
    want = answers(reference(case.file), case)
    # A detector that finds nothing, or a voice detector that hears nothing, would agree for no good reason.
    spreads = [max(np.ptp(y) for index, y in enumerate(outputs) if index not in case.carried) for outputs in want]
    if min(spreads) < 0.5:
        print(f"FAIL  {title}: an input gets a flat answer from the reference")
        return False
    if case.original:
        return check_quantized(title, case, thole, want, answers(reference(case.original), case))
    passed = True
    for setup, flags in {"passes": [], "no passes": ["--no-passes"]}.items():
        engine = partial(run_thole, [str(thole), "run", case.name or str(case.file), *flags])
        try:
            error = difference(answers(engine, case), want)
            agrees, remark = error <= TOLERANCE, f"differs by {error:.1e}"
        except MismatchError as mismatch:
            agrees, remark = False, str(mismatch)
        print(f"{'ok  ' if agrees else 'FAIL'}  {title}, {setup}: {remark}", flush=True)
        passed &= agrees
    return passed and (not case.embeds or check_int8(title, case, thole, want))


def embeddings(case: Case, outputs: list[Outputs]) -> np.ndarray:
    """Returns the mean of each sentence's tokens, at unit length."""
    calls = zip(case.calls, outputs, strict=True)
    sums = np.concatenate([(output[0] * feeds["attention_mask"][..., None]).sum(1) for feeds, output in calls])
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))


def check_int8(title: str, case: Case, thole: Path, want: list[Outputs]) -> bool:
    got = answers(partial(run_thole, [str(thole), "run", case.name or str(case.file), "--precision=int8"]), case)
    cosines = (embeddings(case, got) * embeddings(case, want)).sum(1)
    agrees = bool(cosines.min() >= LEAST_COSINE)
    print(f"{'ok  ' if agrees else 'FAIL'}  {title}, int8: cosines from {cosines.min():.4f}, mean {cosines.mean():.4f}")
    return agrees


def check_quantized(title: str, case: Case, thole: Path, want: list[Outputs], original: list[Outputs]) -> bool:
    """One flipped step spreads, so each embedding need only be nearer the reference's than the float32 model's is."""
    got = answers(partial(run_thole, [str(thole), "run", case.name or str(case.file)]), case)
    cosines, floors = ((embeddings(case, outputs) * embeddings(case, want)).sum(1) for outputs in (got, original))
    agrees = bool((cosines >= floors).all())
    print(f"{'ok  ' if agrees else 'FAIL'}  {title}: cosines from {cosines.min():.4f}; float32's {floors.min():.4f}")
    return agrees


def main() -> None:
    parser = argparse.ArgumentParser("scripts.agreement", description=__doc__)
    parser.add_argument("thole", type=Path, help="the command")
    parser.add_argument("--only", type=re.compile, default="", metavar="REGEX", help="the models whose names match")
    args = parser.parse_args()
    titles = [title for title in CASES if args.only.search(title)]
    if not titles:
        parser.error("--only matches none of: " + ", ".join(CASES))
    failed = []
    left_out: dict[str, list[str]] = {}
    for title in titles:
        try:
            if not check(title, CASES[title](args.thole), args.thole):
                failed.append(title)
        except LeftOutError as reason:
            left_out.setdefault(str(reason), []).append(title)
    with Path(os.environ.get("THOLE_LEFT_OUT") or os.devnull).open("a") as notes:
        for why, names in left_out.items():
            note = f"The agreement with ONNX Runtime of {', '.join(names)}: {why}."
            print("Left out.", note)
            print(note, file=notes)
    if failed:
        sys.exit("these do not agree: " + ", ".join(failed))


if __name__ == "__main__":
    main()
