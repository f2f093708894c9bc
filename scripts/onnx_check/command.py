"""Runs one model through `thole run`, and judges the outcome."""

import enum
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

SECONDS = 60


class Verdict(enum.Enum):
    PASSED = "passed"
    REFUSED = "refused"
    WRONG = "wrong"
    CRASHED = "crashed"


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    detail: str = ""


def widened(array: np.ndarray) -> np.ndarray:
    """Thole takes and gives half precision as float32."""
    return array.astype(np.float32) if array.dtype == np.float16 else array


def difference(got: np.ndarray, want: np.ndarray, rtol: float, atol: float) -> str:
    """Says how two outputs differ, or nothing if they agree."""
    if got.dtype != want.dtype or got.shape != want.shape:
        return f"{got.dtype}{list(got.shape)}, want {want.dtype}{list(want.shape)}"
    close = np.isclose(got, want, rtol, atol, equal_nan=True) if got.dtype.kind == "f" else got == want
    if close.all():
        return ""
    return f"{(~close).sum()} of {close.size} elements differ, first {got[~close][0]} for {want[~close][0]}"


@dataclass(frozen=True)
class Command:
    binary: Path
    flags: Sequence[str]
    rtol: float
    atol: float

    def judge(self, model: Path, inputs: Mapping[str, np.ndarray], wanted: Sequence[np.ndarray] | None) -> Outcome:
        """wanted is None if the answer is not tensors, so that only a refusal is right."""
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            arguments = [str(self.binary), "run", str(model), "-o", name, *self.flags]
            for i, (key, array) in enumerate(inputs.items()):
                np.save(folder / f"in{i}.npy", widened(array))
                arguments += ["-i", f"{key}={folder / f'in{i}.npy'}"]
            try:
                done = subprocess.run(arguments, capture_output=True, text=True, timeout=SECONDS, check=False)
            except subprocess.TimeoutExpired:
                return Outcome(Verdict.CRASHED, f"no end after {SECONDS} s")
            if done.returncode != 0:
                refused = done.returncode == 1 and "internal error" not in done.stderr
                return Outcome(Verdict.REFUSED if refused else Verdict.CRASHED, done.stderr.strip()[:400])
            if wanted is None:
                return Outcome(Verdict.WRONG, "it ran, but the answer is not tensors")
            for i, want in enumerate(wanted):
                if fault := difference(np.load(folder / f"{i}.npy"), widened(want), self.rtol, self.atol):
                    return Outcome(Verdict.WRONG, f"output {i}: {fault}")
        return Outcome(Verdict.PASSED)


def report(outcomes: Mapping[str, Outcome], verbose: bool) -> dict[Verdict, int]:
    """Prints the faults, with the refusals if verbose, and returns the count of each verdict."""
    counts = dict.fromkeys(Verdict, 0)
    for name, outcome in outcomes.items():
        counts[outcome.verdict] += 1
        if outcome.verdict is not Verdict.PASSED and (verbose or outcome.verdict is not Verdict.REFUSED):
            print(f"{outcome.verdict.value}: {name}: {outcome.detail}")
    print(f"{len(outcomes)} cases: " + ", ".join(f"{n} {verdict.value}" for verdict, n in counts.items()))
    return counts
