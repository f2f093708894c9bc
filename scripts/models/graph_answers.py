"""Records what Paddle makes of the seeded graphs, for internal/e2e/graphtest.

    python -m scripts.models.graph_answers [GRAPH...]

Each graph gets a zip file of .npy files and an index.json that lists its two cases.
"""

import argparse
import json
import math
import tempfile
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import paddle

from scripts.models import recipe
from scripts.models.calibrate import open_network
from scripts.models.predictor import Predictor, reference_config
from scripts.models.seed import GRAPHS
from scripts.models.shared import ROOT, SHARED, Feeds
from scripts.npy import encode

ANSWERS = ROOT / "internal/e2e/graphtest" / "testdata"

MAX_SAMPLES = 3000
# The side and the strength of each grid of noise in a picture.
GRIDS = {1: 0.25, 5: 0.5, 23: 1.0, 10000: 1.0}

# How a tensor is compared. internal/e2e/graphtest says what each means.
VALUES, LABELS, DETECTIONS, CHOICES = "values", "labels", "detections", "choices"


@dataclass
class Trial:
    """Two runs of a graph, each on a batch of pictures that is given by their seeds."""

    size: tuple[int, int]
    batches: tuple[list[int], list[int]] = ([0, 1], [2, 3])
    others: Feeds = field(default_factory=dict)
    outputs: dict[int, str] = field(default_factory=dict)  # those that are not VALUES
    inner: dict[str, str] = field(default_factory=dict)  # other tensors of the first run, by name


SINGLES = ([0], [1])

TRIALS = {
    "PP-DocLayout-S.json": Trial(
        (480, 480),
        others={"scale_factor": np.array([[0.5, 0.75], [1.25, 1]], np.float32)},
        outputs={0: DETECTIONS},
        inner={"%1298": VALUES, "%1273": VALUES},  # the boxes and scores that go into NMS
    ),
    "PP-DocLayoutV2_rtdetr.pdmodel": Trial(
        (800, 800),
        SINGLES,
        others={"im_shape": np.array([[800, 800]], np.float32), "scale_factor": np.array([[0.5, 0.8]], np.float32)},
        outputs={0: DETECTIONS},
        inner={
            "max_0.tmp_0": VALUES,  # the anchors' scores,
            "top_k_v2_0.tmp_1": CHOICES,  # and the best of them
            "clip_18.tmp_0": VALUES,  # the boxes,
            "tmp_149": CHOICES,  # and the same as integers
            "sum_7.tmp_0": VALUES,  # the votes on the reading order,
            "argsort_1.tmp_1": CHOICES,  # and that order
            "flatten_46.tmp_0": VALUES,  # the classes' scores,
            "top_k_v2_1.tmp_1": CHOICES,  # and the best of them
            "tmp_264": VALUES,  # the reading-order head's logits
            "gather_nd_4.tmp_0": VALUES,  # the output's last two columns
            "gather_nd_5.tmp_0": VALUES,
        },
    ),
    "PP-LCNet_x1_0_doc_ori.json": Trial((224, 224)),
    "PP-OCRv5_mobile_det.json": Trial((96, 160)),
    "PP-OCRv5_mobile_rec.json": Trial((48, 120)),
    "PP-OCRv5_server_rec.json": Trial((48, 96)),
    # In the first batch both pictures reach the end token, and in the second only one does.
    "SLANet.json": Trial((64, 96), ([5, 6], [3, 5])),
    "SLANet.pdmodel": Trial((64, 96), ([5, 6], [3, 5])),
    "UVDoc.json": Trial((120, 90), SINGLES),
    "ch_PP-OCRv4_det.pdmodel": Trial((160, 96)),
    "ch_PP-OCRv4_rec.pdmodel": Trial((48, 136)),
    "deeplabv3p_mobilenetv2_fluid.pdmodel": Trial((97, 130)),
    "picodet_lcnet_x1_0_layout.pdmodel": Trial((800, 608), SINGLES),
    "resnet50.pdmodel": Trial((96, 96)),
    "resnet50_int8_fluid.pdmodel": Trial(
        (64, 64),
        ([7, 12], [26, 8]),  # pictures whose best class leads by three or more steps of the logits' quantiser
        outputs={0: LABELS},
        inner={"bn_conv1.output.1.tmp_2": VALUES},  # the first layer, which only the picture's rounding reaches
    ),
}


def picture(seed: int, height: int, width: int) -> np.ndarray:
    """Returns a sum of grids of noise, fine and coarse, which Go can rebuild exactly, as it could not a JPEG."""
    pixels = np.zeros((3, height, width))
    for side, strength in GRIDS.items():
        rows, columns = np.arange(height) // side, np.arange(width) // side
        shape = (3, rows[-1] + 1, columns[-1] + 1)
        cells = recipe.uniform(f"picture {seed} {side}", math.prod(shape)).reshape(shape)
        pixels += strength * cells[:, rows][:, :, columns]
    return pixels.astype(np.float32)


def stride_for(shape: tuple[int, ...]) -> int:
    """Returns a step that shares no factor with any dimension, so that the samples spread over every axis."""
    size = math.prod(shape)
    return next(n for n in range(max(1, -(-size // MAX_SAMPLES)), size + 2) if math.gcd(n, size) == 1)


class Archive:
    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}

    def add(self, array: np.ndarray) -> str:
        name = f"{len(self.files)}.npy"
        self.files[name] = encode(array)
        return name

    def answer(self, array: np.ndarray, kind: str) -> dict[str, Any]:
        if not np.isfinite(array).all():
            raise ValueError(f"a tensor of shape {array.shape} is not finite")
        stride = stride_for(array.shape) if kind == VALUES else 1
        return {"kind": kind, "shape": array.shape, "stride": stride, "file": self.add(array.ravel()[::stride])}

    def write(self, path: Path, cases: list[dict[str, Any]]) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(path, "w") as archive:
            archive.comment = f"Computed by Paddle {paddle.__version__}".encode()
            for name, content in (self.files | {"index.json": json.dumps(cases).encode()}).items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def inner_answers(name: str, feeds: Feeds, archive: Archive) -> list[dict[str, Any]]:
    """Paddle Inference does not show inner tensors, so the executor runs the graph for them."""
    inner = TRIALS[name].inner
    with open_network(SHARED / "graphs" / name) as network:
        for parameter in recipe.load(name):
            network.assign(parameter)
        arrays = network.run(feeds, [network.find(value) for value in inner])
    return [archive.answer(a, kind) | {"name": value} for (value, kind), a in zip(inner.items(), arrays, strict=True)]


def record(name: str) -> None:
    trial, image, archive = TRIALS[name], GRAPHS[name].image, Archive()
    with tempfile.TemporaryDirectory() as folder:
        recipe.write_model(SHARED / "graphs" / name, recipe.load(name), Path(folder))
        predictor = Predictor(reference_config(Path(folder)))
    cases: list[dict[str, Any]] = []
    for seeds in trial.batches:
        feeds = {image: np.stack([picture(seed, *trial.size) for seed in seeds])} | trial.others
        cases.append(
            {
                "pictures": {"input": image, "seeds": seeds, "height": trial.size[0], "width": trial.size[1]},
                "others": {key: archive.add(value) for key, value in trial.others.items()},
                "outputs": [
                    archive.answer(a, trial.outputs.get(i, VALUES)) for i, a in enumerate(predictor.run(feeds))
                ],
                "inner": inner_answers(name, feeds, archive) if trial.inner and not cases else [],
            }
        )
    archive.write(ANSWERS / f"{name}.zip", cases)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graphs", nargs="*", metavar="GRAPH", help=f"one of {', '.join(TRIALS)}; all by default")
    for name in parser.parse_args().graphs or TRIALS:
        record(name)
        print(f"{name}: recorded")


if __name__ == "__main__":
    main()
