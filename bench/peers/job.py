"""What a worker process is asked to compute. bench/worker reads the same fields.

A worker gets its job as JSON in its only argument. It loads the inputs, then the model, runs the first input, and
prints a line of JSON: {"startup": seconds for the load and that run, "baseline": bytes that its interpreter took}.
Then it answers each line of its standard input with one more line:

    {"samples": S, "calls": C}   times S groups of C calls, each on the next input: {"seconds": [per call, ...]}
    {"save": FOLDER}             writes the last call's outputs as 0.npy, 1.npy...: {}
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Job:
    kind: str  # "model", "ocr", or an operator: "softmax", "argmin", "conj", "fill" or "sgemm"
    feeds: list[dict[str, str]]  # the .npy file for each input name, for each call in turn
    threads: int
    engine: str = "Thole"
    option: str = ""  # the engine's configuration; for Thole, the backend
    model: str = ""
    axis: int = -1
    callers: int = 1  # how many goroutines run the job at once
    settings: dict[str, float] = field(default_factory=dict)  # of an OCR pipeline
