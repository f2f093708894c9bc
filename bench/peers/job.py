"""What a worker process is asked to compute. bench/worker reads the same fields.

A worker gets its job as JSON in its only argument. It loads the inputs, then the model, runs the first input, and
prints a line of JSON: {"startup": seconds for the load and that run, "baseline": bytes that its interpreter took}.
Then it answers each line of its standard input with one more line:

    {"samples": S, "calls": C}   times S groups of C calls, each on the next input: {"seconds": [per call, ...]}
    {"save": FOLDER}             writes the last call's outputs as 0.npy, 1.npy...: {}
"""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Job:
    kind: str  # "model", "ocr", or an operator: "softmax", "argmin", "conj", "fill" or "sgemm"
    feeds: list[dict[str, str]]  # the .npy file for each input name, for each call in turn
    threads: int
    engine: str = "Thole"
    option: str = ""  # the engine's configuration; for Thole, the backend
    model: str = ""
    precision: str = "float32"
    cgo: bool = True  # which build of Thole's worker runs it
    axis: int = -1
    callers: int = 1  # how many goroutines run the job at once
    settings: dict[str, float] = field(default_factory=dict)  # of an OCR pipeline


def replier() -> Callable[..., None]:
    """Returns what writes a reply, and keeps standard output for that."""
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Engines print.

    def reply(**fields: Any) -> None:
        print(json.dumps(fields), file=replies, flush=True)

    return reply
