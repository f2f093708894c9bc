"""Writes the recipes of internal/testing/seeded, which give weights to the real graphs that come without any.

    python -m scripts.models.seed [GRAPH...]

A recipe is kept only if Paddle's outputs are finite and differ between two photos.
"""

import argparse
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from scripts.models import recipe
from scripts.models.calibrate import Ranges, calibrate
from scripts.models.predictor import Predictor, reference_config
from scripts.models.shared import SHARED, photos

# The least change between two inputs, as a share of an output's largest magnitude. Tests tolerate 1e-3.
MIN_VARIATION = 0.02


@dataclass
class Sample:
    """What a graph is calibrated on: photos of this shape, and any other inputs."""

    image: str
    shape: tuple[int, ...]
    others: dict[str, np.ndarray] = field(default_factory=dict)
    fixed: Ranges = field(default_factory=dict)
    at_once: bool = True

    def feeds(self) -> dict[str, np.ndarray]:
        return {self.image: photos(self.shape), **self.others}


# Weak features and large input weights let the last token sway the next, so that the decoder wanders. With these
# numbers, some pictures lead it to the end token.
SLANET = {r"^batch_norm2d_42.w_0": (0.5, 0.1), r"^gru_cell_0.w_0": (0, -6), r"^linear_[34].w_0": (0, 0.15)}
# Anchor points, their strides, and the distances whose softmax-weighted mean is a box's side.
PICODET_HEAD = {r"^eager_tmp_0": (30, 30), r"^eager_tmp_1": (8, 2), r"^eager_tmp_3": (4, 4)}
RT_DETR = {
    r"^eager_tmp_2": (0, 2),  # anchors, before a sigmoid
    r"^eager_tmp_3": (0.9, 1),  # which anchors are valid
    r"^generated_tensor": (0.85, 0.05),  # each class's threshold
    r" \[256, 4\]": (0, 0.01),  # Boxes choose where the next layer samples, so large moves would amplify rounding.
}
# Each quantiser's largest magnitude.
QUANTISED = {r"\.scale ": (20, 4), r"^(image|fc_0.*)\.scale ": (5, 0.5)}

GRAPHS = {
    "PP-DocLayout-S.json": Sample(
        "image", (1, 3, 480, 480), {"scale_factor": np.array([[1, 1]], np.float32)}, PICODET_HEAD
    ),
    "PP-DocLayoutV2_rtdetr.pdmodel": Sample(
        "image",
        (1, 3, 800, 800),
        {"im_shape": np.array([[800, 800]], np.float32), "scale_factor": np.array([[1, 1]], np.float32)},
        RT_DETR,
    ),
    "PP-LCNet_x1_0_doc_ori.json": Sample("x", (4, 3, 128, 128)),
    "PP-OCRv5_server_rec.json": Sample("x", (2, 3, 48, 160)),
    "SLANet.json": Sample("x", (2, 3, 128, 128), fixed=SLANET),
    "SLANet.pdmodel": Sample("x", (2, 3, 128, 128), fixed=SLANET),
    "UVDoc.json": Sample("image", (1, 3, 128, 96), fixed={r" \[2, 32, 5, 5\]": (0, 0.01)}),  # a grid within the page
    "deeplabv3p_mobilenetv2_fluid.pdmodel": Sample("image", (2, 3, 129, 129)),
    "resnet50.pdmodel": Sample("inputs", (2, 3, 96, 96)),
    "resnet50_int8_fluid.pdmodel": Sample("image", (2, 3, 96, 96), fixed=QUANTISED),
    # The benchmarks' graphs.
    "PP-OCRv5_mobile_det.json": Sample("x", (2, 3, 160, 160), at_once=False),
    "PP-OCRv5_mobile_rec.json": Sample("x", (2, 3, 48, 160), at_once=False),
    "ch_PP-OCRv4_det.pdmodel": Sample("x", (2, 3, 160, 160), at_once=False),
    "ch_PP-OCRv4_rec.pdmodel": Sample("x", (2, 3, 48, 160), at_once=False),
    "picodet_lcnet_x1_0_layout.pdmodel": Sample("image", (1, 3, 800, 608), at_once=False),
}


def variation(folder: Path, sample: Sample) -> float:
    """Returns how much the least varying float output changes when the photos are turned by 180 degrees."""
    predictor = Predictor(reference_config(folder))
    feeds = sample.feeds()
    turned = feeds | {sample.image: np.ascontiguousarray(feeds[sample.image][..., ::-1, ::-1])}
    pairs = zip(predictor.run(feeds), predictor.run(turned), strict=True)
    changes = [np.abs(a - b).max() / np.abs(a).max() for a, b in pairs if a.dtype.kind == "f" and a.shape == b.shape]
    return float(np.min(changes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graphs", nargs="*", metavar="GRAPH", help=f"one of {', '.join(GRAPHS)}; all by default")
    for name in parser.parse_args().graphs or GRAPHS:
        graph = SHARED / "graphs" / name
        parameters = calibrate(graph, GRAPHS[name].feeds(), GRAPHS[name].fixed, GRAPHS[name].at_once)
        with tempfile.TemporaryDirectory() as folder:
            recipe.write_model(graph, parameters, Path(folder))
            change = variation(Path(folder), GRAPHS[name])
        if not change >= MIN_VARIATION:
            raise SystemExit(f"{name}: an output changes by only {change:.2g} of its magnitude")
        recipe.save(parameters, name)
        print(f"{name}: {len(parameters)} parameters; outputs change by at least {change:.2g} of their magnitude")


if __name__ == "__main__":
    main()
