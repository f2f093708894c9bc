"""Published ONNX models, and tokens for the one that reads text."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np

from scripts.models.shared import ROOT, SHARED, Feeds

# `make test-models` fills this folder.
FETCHED = ROOT / "build" / "models"

PP_OCR_V6 = {
    "tiny det": SHARED / "onnx/PP-OCRv6_tiny/det.onnx",
    "tiny rec": SHARED / "onnx/PP-OCRv6_tiny/rec.onnx",
    "small det": FETCHED / "rapidocr/PP-OCRv6_det_small.onnx",
    "small rec": FETCHED / "rapidocr/PP-OCRv6_rec_small.onnx",
}
MINILM = "hf:Xenova/all-MiniLM-L6-v2"


class PullError(Exception):
    """`thole pull` failed."""


def hub_environment() -> dict[str, str]:
    """Keeps downloads out of the user's own cache."""
    return os.environ | {"THOLE_CACHE": str(FETCHED / "cache")}


def pull(thole: Path, name: str) -> Path:
    result = subprocess.run([thole, "pull", name], env=hub_environment(), capture_output=True, text=True, check=False)
    if result.returncode:
        raise PullError(result.stderr.strip())
    return Path(result.stdout.strip())


def word_pieces(text: str, vocabulary: dict[str, int]) -> list[int]:
    """Splits ASCII text as BERT's uncased tokeniser does: each word into the longest pieces, from the left."""
    ids = [vocabulary["[CLS]"]]
    for word in re.findall(r"[a-z0-9]+|\S", text.lower()):
        mark = ""
        while word:
            length = next(n for n in range(len(word), 0, -1) if mark + word[:n] in vocabulary)
            ids.append(vocabulary[mark + word[:length]])
            word, mark = word[length:], "##"
    return [*ids, vocabulary["[SEP]"]]


def bert_feeds(ids: np.ndarray) -> Feeds:
    """Returns the inputs for a batch of token ids, in which 0 is padding."""
    return {"input_ids": ids, "attention_mask": (ids > 0).astype(np.int64), "token_type_ids": np.zeros_like(ids)}
