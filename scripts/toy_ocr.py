"""Makes the toy models that package ocr's examples and quick tests use, and pictures for them to read.

    python -m scripts.toy_ocr

They are laid out like PaddleOCR's, and know only dark digits of one font and about one size. The
detector's weights are set here; the recogniser is trained on lines that are rendered here.
"""

from pathlib import Path
from typing import Any

import numpy as np
import paddle
from numpy.typing import NDArray
from paddle import nn
from paddle.nn import functional
from PIL import Image, ImageDraw, ImageFont, ImageOps

FOLDER = Path(__file__).resolve().parents[1] / "ocr/testdata"
DIGITS = "0123456789"
HEIGHT, WIDTH = 32, 128
STEPS, BATCH = 900, 16
FONT = ImageFont.load_default(28)

DETECTOR_CONFIG = """\
PreProcess:
  transform_ops:
  - DetResizeForTest: {resize_long: 960}
  - NormalizeImage: {scale: 1./255., mean: [0, 0, 0], std: [1, 1, 1]}
PostProcess: {name: DBPostProcess, thresh: 0.3, box_thresh: 0.6, unclip_ratio: 1.5}
"""


def spread(x: Any, down: int, across: int) -> Any:
    """Return the greatest value within reach of each pixel."""
    x = functional.max_pool2d(x, (2 * down + 1, 1), 1, (down, 0))
    return functional.max_pool2d(x, (1, 2 * across + 1), 1, (0, across))


class Detector(nn.Layer):
    """Joins dark pixels that are side by side into bars, and thins those as DB's training does."""

    def forward(self, x: Any) -> Any:
        joined = spread(0.5 - x.mean(1, keepdim=True), 4, 12)
        thinned = spread(-joined, 7, 13)
        return functional.sigmoid(-40 * thinned)


class Recognizer(nn.Layer):
    """Gives the classes' probabilities at every fourth column: the blank, the digits and a space."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for i, conv in enumerate(
            [
                nn.Conv2D(3, 8, 3, 2, 1),
                nn.Conv2D(8, 12, 3, 2, 1),
                nn.Conv2D(12, 16, 3, (2, 1), 1),
                nn.Conv2D(16, 24, (4, 5), 1, (0, 2)),
            ]
        ):
            self.layers.add_sublayer(str(i), nn.Sequential(conv, nn.BatchNorm2D(conv.weight.shape[0]), nn.ReLU()))
        self.head = nn.Conv2D(24, len(DIGITS) + 2, 1)

    def forward(self, x: Any) -> Any:
        logits = self.head(self.layers(x)).squeeze(2).transpose([0, 2, 1])
        return logits if self.training else functional.softmax(logits)


def sample(rng: np.random.Generator) -> tuple[NDArray[np.float32], list[int]]:
    """Return a loosely cut line on its canvas, and its classes."""
    digits = rng.integers(0, len(DIGITS), 4)
    text = "".join(DIGITS[digit] for digit in digits)
    left, top, right, bottom = FONT.getbbox(text)
    margins = rng.integers(1, 10, 4)
    size = int(right - left + margins[0] + margins[2]), int(bottom - top + margins[1] + margins[3])
    line = Image.new("L", size, int(rng.integers(200, 256)))
    ImageDraw.Draw(line).text((margins[0] - left, margins[1] - top), text, int(rng.integers(0, 60)), FONT)
    width = min(round(size[0] * HEIGHT / size[1]), WIDTH)
    canvas = np.zeros((3, HEIGHT, WIDTH), np.float32)
    canvas[:, :, :width] = np.asarray(line.resize((width, HEIGHT), Image.Resampling.BILINEAR)) / 127.5 - 1
    return canvas, (digits + 1).tolist()


def train() -> Recognizer:
    """Return a trained recogniser."""
    paddle.seed(0)
    rng, model = np.random.default_rng(0), Recognizer()
    rate = paddle.optimizer.lr.CosineAnnealingDecay(0.01, STEPS)
    optimizer = paddle.optimizer.Adam(rate, parameters=model.parameters())
    for _ in range(STEPS):
        lines, classes = zip(*(sample(rng) for _ in range(BATCH)), strict=True)
        logits = model(paddle.to_tensor(np.stack(lines))).transpose([1, 0, 2])
        lengths = (paddle.full([BATCH], count, "int64") for count in (WIDTH // 4, len(classes[0])))
        loss = functional.ctc_loss(logits, paddle.to_tensor(classes, "int32"), *lengths)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        rate.step()
    print(f"loss {float(loss):.4f}")
    return model


def export(model: nn.Layer, name: str, height: int | None) -> None:
    """Write a model's folder."""
    model.eval()
    spec = paddle.static.InputSpec([None, 3, height, None], "float32", "x")
    paddle.jit.save(paddle.jit.to_static(model, [spec], full_graph=True), str(FOLDER / name / "inference"))
    (FOLDER / name / "inference.pdiparams.info").unlink(missing_ok=True)


def write_pictures() -> None:
    """Write one picture, also in the encodings that Go cannot write."""
    picture = Image.new("L", (320, 128), 255)
    for place, text in ((20, 16), "2718"), ((180, 12), "31415"), ((20, 72), "1234567890"):
        ImageDraw.Draw(picture).text(place, text, 0, FONT)
    picture.save(FOLDER / "numbers.png")
    top = picture.crop((0, 0, 128, 64))
    top.convert("1", dither=Image.Dither.NONE).save(FOLDER / "one-bit.png")
    Image.merge("LA", [Image.new("L", top.size), ImageOps.invert(top)]).save(FOLDER / "grey-alpha.png")
    top.convert("CMYK").save(FOLDER / "cmyk.jpg", optimize=True)
    top.convert("RGB").save(FOLDER / "progressive.jpg", progressive=True)
    top.save(FOLDER / "pages.tiff", save_all=True, append_images=[picture.copy()], compression="tiff_adobe_deflate")


def main() -> None:
    """Write the models and the pictures."""
    export(Detector(), "det", None)
    (FOLDER / "det/inference.yml").write_text(DETECTOR_CONFIG)
    export(train(), "rec", HEIGHT)
    (FOLDER / "rec/dict.txt").write_text("".join(digit + "\n" for digit in DIGITS))
    write_pictures()


if __name__ == "__main__":
    main()
