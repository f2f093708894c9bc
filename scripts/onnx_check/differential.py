"""Compares Thole with ONNX Runtime on random nodes. A case that ONNX Runtime refuses is passed over.

Usage: python -m scripts.onnx_check.differential [--count N] [--seed N] [--verbose] THOLE [FLAG...]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import onnx
import onnxruntime

from scripts.onnx_check import control, dense, quantized, spatial  # noqa: F401 (they register the generators)
from scripts.onnx_check.case import GENERATORS, Case
from scripts.onnx_check.command import Command, Outcome, Verdict, report

RTOL, ATOL = 1e-3, 1e-4


def compare(command: Command, seed: int, path: Path) -> Outcome | None:
    case = Case(seed)
    GENERATORS[seed % len(GENERATORS)](case)
    model = case.model()
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, enable_fallback=False)
        wanted = session.run(None, case.inputs)
    except Exception:  # Its errors have no common class.
        return None
    onnx.save(model, path)
    outcome = command.judge(path, case.inputs, wanted)
    shapes = [array.shape for array in case.inputs.values()]
    node = onnx.helper.printable_node(case.nodes[-1])
    return Outcome(outcome.verdict, f"{outcome.detail}\n    opset {case.opset}, inputs {shapes}: {node}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="also list the refusals")
    parser.add_argument("thole", type=Path)
    parser.add_argument("flags", nargs=argparse.REMAINDER, help="for thole run")
    arguments = parser.parse_args()
    command, outcomes = Command(arguments.thole, arguments.flags, RTOL, ATOL), {}
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(arguments.seed, arguments.seed + arguments.count):
            if outcome := compare(command, seed, Path(folder) / "case.onnx"):
                outcomes[f"seed {seed}"] = outcome
    counts = report(outcomes, arguments.verbose)
    return int(counts[Verdict.PASSED] == 0 or counts[Verdict.WRONG] + counts[Verdict.CRASHED] > 0)


if __name__ == "__main__":
    sys.exit(main())
