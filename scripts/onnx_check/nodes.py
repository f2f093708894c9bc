"""Runs the node tests in the onnx package. It fails on a wrong answer, a crash, or too few passes.

Usage: python -m scripts.onnx_check.nodes [--verbose] THOLE [FLAG...]
"""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx

from scripts.onnx_check.command import Command, Outcome, Verdict, report

CASES = Path(onnx.__file__).parent / "backend" / "test" / "data" / "node"
# The number that pass. Raise it with each operator that is added.
FLOOR = 1044
# The tolerance of ONNX's own runner.
RTOL, ATOL = 1e-3, 1e-7


def read_tensors(folder: Path, kind: str, infos: list[onnx.ValueInfoProto]) -> list[np.ndarray] | None:
    """Returns None if any is not a tensor of a type that a .npy file can hold."""
    if not all(info.type.HasField("tensor_type") for info in infos):
        return None
    arrays = [onnx.numpy_helper.to_array(onnx.load_tensor(folder / f"{kind}_{i}.pb")) for i in range(len(infos))]
    return arrays if all(array.dtype.kind in "biuf" and not array.dtype.names for array in arrays) else None


def run_case(command: Command, case: Path) -> Outcome:
    graph = onnx.load(case / "model.onnx").graph
    (data,) = case.glob("test_data_set_*")
    arrays = read_tensors(data, "input", list(graph.input)) or []
    inputs = {info.name: array for info, array in zip(graph.input, arrays, strict=False)}
    return command.judge(case / "model.onnx", inputs, read_tensors(data, "output", list(graph.output)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--verbose", action="store_true", help="also list the refusals")
    parser.add_argument("thole", type=Path)
    parser.add_argument("flags", nargs=argparse.REMAINDER, help="for thole run")
    arguments = parser.parse_args()
    command = Command(arguments.thole, arguments.flags, RTOL, ATOL)
    cases = sorted(CASES.iterdir())
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = pool.map(lambda case: run_case(command, case), cases)
        counts = report({case.name: outcome for case, outcome in zip(cases, outcomes, strict=True)}, arguments.verbose)
    if counts[Verdict.PASSED] < FLOOR:
        print(f"at least {FLOOR} must pass")
    return int(counts[Verdict.PASSED] < FLOOR or counts[Verdict.WRONG] + counts[Verdict.CRASHED] > 0)


if __name__ == "__main__":
    sys.exit(main())
