"""Trains the example's network with Paddle, and writes model/, pictures/ and testdata/ beside this file.

    python examples/digits/train.py

The data is scikit-learn's copy of a UCI data set: README.md gives its credit and licence.
"""

from pathlib import Path

import numpy as np
import paddle
from paddle import inference, nn
from PIL import Image
from sklearn.datasets import load_digits

HERE = Path(__file__).parent
HELD_OUT = 297
EPOCHS, BATCH = 15, 50
# The data has 17 levels of ink. Fifteen greys a level keeps them exact in a PNG.
LEVELS, GREYS_PER_LEVEL = 16, 15


def network() -> nn.Layer:
    def block(inputs: int, outputs: int) -> list[nn.Layer]:
        return [nn.Conv2D(inputs, outputs, 3, padding=1), nn.BatchNorm2D(outputs), nn.ReLU()]

    return nn.Sequential(*block(1, 16), *block(16, 32), nn.MaxPool2D(2), nn.Flatten(), nn.Linear(32 * 4 * 4, 10))


def train(model: nn.Layer, images: np.ndarray, labels: np.ndarray) -> None:
    optimizer = paddle.optimizer.Adam(1e-3, parameters=model.parameters())
    random = np.random.default_rng(0)
    for _ in range(EPOCHS):
        for batch in random.permutation(len(images)).reshape(-1, BATCH):
            logits = model(paddle.to_tensor(images[batch]))
            nn.functional.cross_entropy(logits, paddle.to_tensor(labels[batch])).backward()
            optimizer.step()
            optimizer.clear_grad()


def export(model: nn.Layer) -> None:
    classifier = nn.Sequential(model, nn.Softmax())
    classifier.eval()
    paddle.jit.save(classifier, str(HERE / "model/inference"), [paddle.static.InputSpec([None, 1, 8, 8], name="x")])
    (HERE / "model/inference.pdiparams.info").unlink(missing_ok=True)


def predict(images: np.ndarray) -> np.ndarray:
    """Runs the exported files with Paddle Inference, with oneDNN and graph passes off."""
    config = inference.Config(str(HERE / "model/inference.json"), str(HERE / "model/inference.pdiparams"))
    config.disable_mkldnn()
    config.disable_glog_info()
    config.switch_ir_optim(False)
    return inference.create_predictor(config).run([paddle.to_tensor(images)])[0].numpy()


def write_table(images: np.ndarray) -> None:
    """Writes a row for each picture, whose id is its digit."""
    rows = [["id", *(f"p{i}" for i in range(images[0].size))]]
    rows += [[f"{digit:03}", *(f"{value:g}" for value in image.flat)] for digit, image in enumerate(images)]
    (HERE / "digits.csv").write_text("".join(",".join(row) + "\n" for row in rows))


def main() -> None:
    paddle.seed(0)
    digits = load_digits()
    images, labels = (digits.images[:, None] / LEVELS).astype(np.float32), digits.target
    model = network()
    train(model, images[:-HELD_OUT], labels[:-HELD_OUT])
    export(model)

    images, labels = images[-HELD_OUT:], labels[-HELD_OUT:]
    scores = predict(images)
    print(f"{(scores.argmax(1) == labels).sum()} of {HELD_OUT} held-out digits are read correctly")

    chosen = [list(labels).index(digit) for digit in range(10)]  # the first of each, right or wrong
    for folder in ("pictures", "testdata"):
        (HERE / folder).mkdir(exist_ok=True)
    for digit, image in enumerate(images[chosen]):
        greys = 255 - image[0] * LEVELS * GREYS_PER_LEVEL
        Image.fromarray(greys.astype(np.uint8)).save(HERE / "pictures" / f"{digit}.png")
    np.save(HERE / "digits.npy", images[chosen])
    write_table(images[chosen])
    np.save(HERE / "testdata/paddle.npy", scores[chosen])


if __name__ == "__main__":
    main()
