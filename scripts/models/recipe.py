"""A recipe is a few numbers per parameter, from which any language can rebuild a model's weights.

Element i (from 0, in C order) of the parameter NAME is offset + scale * u, computed in float64 and then converted to
the parameter's type, where u in [-1, 1) is output i of SplitMix64, in arithmetic modulo 2^64:

    z = fnv1a64(NAME) + (i + 1) * 0x9E3779B97F4A7C15
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9
    z = (z ^ z >> 27) * 0x94D049BB133111EB
    u = ((z ^ z >> 31) >> 40) / 2^23 - 1

A bool is true where that number is positive.
The Go package internal/testing/seeded does the same, and checks its result against the recipe's SHA-256.
"""

import hashlib
import json
import math
import shutil
import struct
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from scripts.models.shared import ROOT

RECIPES = ROOT / "internal/testing/seeded" / "recipes"

# Paddle's numbers for the element types.
TYPE_CODES = {"bool": 0, "int32": 2, "int64": 3, "float32": 5, "float64": 6, "uint8": 20, "int8": 21}


@dataclass
class Parameter:
    name: str
    dtype: str
    shape: list[int]
    offset: float = 0
    scale: float = 0

    def values(self) -> np.ndarray:
        noise = uniform(self.name, math.prod(self.shape))
        numbers = (self.offset + self.scale * noise).reshape(self.shape)
        return numbers > 0 if self.dtype == "bool" else numbers.astype(self.dtype)

    def record(self) -> bytes:
        """Returns the parameter as it stands in a weights file."""
        description = b"\x08" + varint(TYPE_CODES[self.dtype]) + b"".join(b"\x10" + varint(n) for n in self.shape)
        return struct.pack("<IQIi", 0, 0, 0, len(description)) + description + self.values().tobytes()


def uniform(name: str, count: int) -> np.ndarray:
    seed = 0xCBF29CE484222325
    for byte in name.encode():
        seed = (seed ^ byte) * 0x100000001B3 % 2**64
    z = np.uint64(seed) + np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return ((z ^ z >> np.uint64(31)) >> np.uint64(40)) / 2**23 - 1


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def weights(parameters: list[Parameter]) -> bytes:
    """Returns the combined weights file. The parameters must be sorted by name, as Paddle saves them."""
    return b"".join(parameter.record() for parameter in parameters)


def save(parameters: list[Parameter], graph_name: str) -> None:
    digest = hashlib.sha256(weights(parameters)).hexdigest()
    lines = ",\n".join(json.dumps(asdict(parameter), separators=(",", ":")) for parameter in parameters)
    (RECIPES / f"{graph_name}.recipe").write_text(f'{{"sha256":"{digest}","parameters":[\n{lines}\n]}}\n')


def load(graph_name: str) -> list[Parameter]:
    text = (RECIPES / f"{graph_name}.recipe").read_text()
    return [Parameter(**fields) for fields in json.loads(text)["parameters"]]


def write_model(graph: Path, parameters: list[Parameter], folder: Path) -> None:
    """Makes folder a model that Paddle and Thole load."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(graph, folder / f"inference{graph.suffix}")
    (folder / "inference.pdiparams").write_bytes(weights(parameters))
