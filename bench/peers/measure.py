"""Checks each entrant's answer, then times the entrants in turn, round after round."""

import math
import statistics
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bench.peers.entrants import PEERS, THOLE, Entrant
from bench.peers.job import Job
from bench.peers.process import Worker, WorkerError, memory
from bench.peers.suite import Mode

# An output may differ from the reference by this share of the reference's largest magnitude.
TOLERANCE = 1e-3
# Calls are grouped into samples at least this long, so that reading the clock costs nothing.
SAMPLE_SECONDS = 2e-4


@dataclass
class Settings:
    thole: Path  # the program built from bench/worker
    thole_ocr: Path  # and from bench/ocrworker
    thole_command: Path  # and from cmd/thole
    cpus: list[int]
    rounds: int
    launches: int  # the rounds of a case that needs a fresh process for each
    seconds: float  # the length of an entrant's turn
    pages: int | None  # how many OCR reads, if not the number that suits the case


@dataclass
class Result:
    name: str
    option: str = ""
    samples: list[float] = field(default_factory=list)  # seconds; empty if the entrant failed
    errors: list[str] = field(default_factory=list)
    peak_bytes: int = 0  # beyond the interpreter's
    allocations: float = 0  # per call; only Thole reports this and the next
    flops: float = 0
    error_rate: float = 0  # of OCR, in characters


class Runner:
    """An entrant's processes and what they have measured."""

    def __init__(self, entrant: Entrant, settings: Settings) -> None:
        self.entrant = entrant
        self.settings = settings
        self.result = Result(entrant.name, errors=list(entrant.errors))
        self.jobs = list(entrant.jobs)  # those that have not failed
        self.workers: list[Worker] = []
        self.startup = self.baseline = self.call_seconds = 0.0

    def turn(self, mode: Mode) -> None:
        """Takes one round's samples. A job that fails loses its samples, and the next alternative starts anew."""
        while self.jobs:
            try:
                self.result.samples += self.sample(mode)
                return
            except WorkerError as error:
                option = self.jobs.pop(0).option
                self.result.errors.append(f"{option}: {error}" if option else str(error))
                self.result.samples = []
                self.close()

    def sample(self, mode: Mode) -> list[float]:
        if not self.workers:
            self.launch(self.jobs[0])
        if mode is Mode.WARM:
            return self.warm_samples()
        if mode is Mode.STARTUP:
            seconds = self.startup - min(self.time(2, 1))
        else:
            last = len(self.jobs[0].feeds) - 1
            seconds = self.time(1, last)[0]
            self.check(last)
        self.close()
        # A start-up below zero means that something else on the machine slowed the warm calls.
        return [seconds] if seconds > 0 else self.sample(mode)

    def launch(self, job: Job) -> None:
        peer = job.engine in PEERS
        command = [sys.executable, "-m", "bench.peers.worker"] if peer else [str(self.settings.thole)]
        if not job.cgo:
            command[0] += "-without-cgo"
        for index in range(self.entrant.processes):
            self.workers.append(Worker(command, job, self.settings.cpus[index * job.threads :][: job.threads]))
            ready = self.workers[-1].receive()
            self.startup, self.baseline = ready["startup"], ready.get("baseline", 0)
        self.result.option = job.option
        self.call_seconds = 0
        self.check(0)

    def warm_samples(self) -> list[float]:
        if not self.call_seconds:
            self.call_seconds = min(self.time(3 if self.startup < 1 else 1, 1))
            self.check(0)  # A second call may take another path than the first.
        calls = math.ceil(SAMPLE_SECONDS / self.call_seconds)
        samples = self.time(math.ceil(self.settings.seconds / (calls * self.call_seconds)), calls)
        self.call_seconds = statistics.median(samples)
        return samples

    def time(self, samples: int, calls: int) -> list[float]:
        for worker in self.workers:
            worker.send(samples=samples, calls=calls)
        replies = [worker.receive() for worker in self.workers]
        self.result.allocations = replies[0].get("allocations", 0)
        self.result.peak_bytes = int(memory(self.workers[0].process.pid, "VmHWM") - self.baseline)
        return [seconds for reply in replies for seconds in reply["seconds"]]

    def check(self, index: int) -> None:
        with tempfile.TemporaryDirectory() as folder:
            self.workers[0].ask(save=folder)
            outputs = [np.load(path) for path in sorted(Path(folder).iterdir(), key=lambda path: int(path.stem))]
        compare(outputs, self.entrant.answers[index], self.entrant.quantized or self.jobs[0].precision == "int8")

    def close(self) -> None:
        while self.workers:
            self.workers.pop().close()


def compare(outputs: list[np.ndarray], answers: list[np.ndarray], in_int8: bool) -> None:
    """In int8 it checks only types and shapes, so that no peer is left out for rounding badly."""
    got, want = ([f"{x.dtype}{list(x.shape)}" for x in arrays] for arrays in (outputs, answers))
    if got != want:
        raise WorkerError(f"gives {' '.join(got)}, not {' '.join(want)}")
    if in_int8:
        return
    for index, (output, answer) in enumerate(zip(outputs, answers, strict=True)):
        error = np.abs(output - answer).max() / max(np.abs(answer).max(), 1e-30)
        if not error <= (TOLERANCE if answer.dtype.kind in "fc" else 0):
            raise WorkerError(f"output {index} is wrong by {error:.2g} of its magnitude")


def measure(entrants: list[Entrant], mode: Mode, settings: Settings) -> list[Result]:
    runners = [Runner(entrant, settings) for entrant in entrants]
    with ExitStack() as stack:
        for runner in runners:
            stack.callback(runner.close)
        for number in range(settings.rounds if mode is Mode.WARM else settings.launches):
            first = number % len(runners)  # so that nobody always follows the same rival
            for runner in runners[first:] + runners[:first]:
                runner.turn(mode)
        for runner in runners:
            if runner.result.name == THOLE and runner.workers:
                runner.result.flops = runner.workers[0].ask(flops=True)["flops"]
    return [runner.result for runner in runners]
