"""Records what OpenCV and Pillow make of random pictures, for the tests of internal/picture/raster."""

import argparse
import base64
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

Picture = NDArray[Any]
Case = dict[str, Any]

SIDE = 96
OPENCV_FILTERS = [cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_AREA, cv2.INTER_LANCZOS4]
PILLOW_FILTERS = [Image.Resampling[name] for name in ["NEAREST", "BOX", "BILINEAR", "HAMMING", "BICUBIC", "LANCZOS"]]
# The source's width and height, then the result's.
SIZES = [
    (40, 28, 20, 14),
    (39, 27, 13, 9),
    (40, 28, 20, 9),
    (10, 7, 20, 14),
    (21, 30, 21, 11),
    (30, 11, 17, 11),
    (9, 40, 23, 13),
    (96, 96, 5, 3),
    (1, 1, 4, 3),
    (3, 2, 11, 9),
    (50, 50, 1, 1),
    (2, 700, 5, 9),
    (5, 31, 3, 100),
]
SAMPLINGS = ["444", "440", "422", "420", "411"]


def encode(data: Picture) -> str:
    return base64.b64encode(data.tobytes()).decode()


def answer(picture: Picture, slack: int = 0) -> Case:
    """Describes a result by its checksum, or by its bytes if each may be off by slack."""
    size = {"width": picture.shape[1], "height": picture.shape[0]}
    return size | ({"slack": slack, "pix": encode(picture)} if slack else {"crc": zlib.crc32(picture.tobytes())})


def cut(noise: Picture, width: int, height: int) -> Picture:
    return np.resize(noise, (height, width, 3))


def resizes(noise: Picture, random: np.random.Generator, count: int) -> Iterator[Case]:
    for number, method in enumerate(OPENCV_FILTERS + PILLOW_FILTERS):
        opencv = number < len(OPENCV_FILTERS)
        slack = int(opencv and method in (cv2.INTER_CUBIC, cv2.INTER_AREA))
        # Results that are kept whole are kept small.
        limits = [60, 60, 24, 24] if slack else [300] * 4
        for width, height, *size in SIZES + random.integers(1, limits, (count, 4)).tolist():
            source = cut(noise, width, height)
            if opencv:
                result = cv2.resize(source, size, interpolation=method)
            else:
                result = np.asarray(Image.fromarray(source).resize((size[0], size[1]), method))
            yield {"from": [width, height], "filter": number} | answer(result, slack)
        for fx, fy in [(0.53, 0.53), (1.27, 1.27), (0.5, 0.5), (0.31, 1.1)] if opencv else []:
            result = cv2.resize(cut(noise, 21, 13), None, fx=fx, fy=fy, interpolation=method)
            yield {"from": [21, 13], "filter": number, "factors": [fx, fy]} | answer(result, slack)


def warps(noise: Picture, random: np.random.Generator, count: int) -> Iterator[Case]:
    for i in range(2 * count):
        width, height = random.integers(8, [150, 50]).tolist()
        corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
        quad = corners + random.integers(-9, SIDE // 2, 2)
        if i % 4:
            quad = np.roll(quad + random.uniform(-3, 3, (4, 2)), i % 3, axis=0)
        quad = quad.astype(np.float32)
        matrix = cv2.getPerspectiveTransform(quad, corners)
        result = cv2.warpPerspective(
            noise, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )
        yield {"from": [SIDE, SIDE], "quad": quad.tolist()} | answer(result)


def jpegs(noise: Picture) -> Iterator[Case]:
    """Decoders agree exactly on flat blocks. Elsewhere their cosine transforms differ by one in each plane."""
    blocks = cut(noise, 3, 3).repeat(16, axis=0).repeat(32, axis=1)
    for sampling in SAMPLINGS:
        factor = getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{sampling}")
        options = [
            cv2.IMWRITE_JPEG_QUALITY,
            100,
            cv2.IMWRITE_JPEG_SAMPLING_FACTOR,
            factor,
            cv2.IMWRITE_JPEG_OPTIMIZE,
            1,
        ]
        for source, slack in [(blocks[:37, :75], 0), (blocks[:, :4], 0), (noise[:6, :10], 3), (noise[:5, :4], 3)]:
            _, file = cv2.imencode(".jpg", source, options)
            decoded = cv2.imdecode(file, cv2.IMREAD_COLOR_RGB)
            assert decoded is not None
            yield {"jpeg": encode(file)} | answer(decoded, slack)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=12, help="random cases of each kind")
    count = parser.parse_args().count
    # Intel's routines, which only some builds have, round differently.
    cv2.ipp.setUseIPP(False)
    random = np.random.default_rng(0)
    noise = random.integers(-60, 316, (SIDE, SIDE, 3)).clip(0, 255).astype(np.uint8)
    folder = Path(__file__).parent.parent / "internal/picture/raster/testdata"
    folder.mkdir(exist_ok=True)
    Image.fromarray(noise).save(folder / "noise.png")
    kinds = {"resize": resizes(noise, random, count), "warp": warps(noise, random, count), "jpeg": jpegs(noise)}
    for name, cases in kinds.items():
        lines = ",\n".join(json.dumps(case, separators=(",", ":")) for case in cases)
        (folder / f"{name}.json").write_text(f"[\n{lines}\n]\n")


if __name__ == "__main__":
    main()
