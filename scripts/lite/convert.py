"""Converts a Paddle model with Paddle Lite's optimiser. It runs under Python 3.7, and a failure may abort the process.

    python -m scripts.lite.convert MODEL OUT.nb FLAVOUR

A flavour is a target, such as arm, x86 or opencl, optionally followed by _fp16, _int8 or _int16 for the weights.
"""

import sys
from pathlib import Path

from paddlelite.lite import Opt


def convert(model: Path, out: Path, flavour: str) -> None:
    target, _, precision = flavour.partition("_")
    opt = Opt()
    graph = next(model.glob("*.pdmodel"), None)
    if graph:
        opt.set_model_file(str(graph))
        opt.set_param_file(str(graph.with_suffix(".pdiparams")))
    else:
        opt.set_model_dir(str(model))
    if precision == "fp16":
        opt.enable_fp16()
    elif precision:
        opt.set_quant_model(True)
        opt.set_quant_type("QUANT_" + precision.upper())
    opt.set_valid_places(target)
    opt.set_model_type("naive_buffer")
    opt.set_optimize_out(str(out.with_suffix("")))
    opt.run()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
