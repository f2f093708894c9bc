"""Times OCR from file to text: Thole, against RapidOCR on each of its engines, with the same weights and settings.

A worker prints a line when it has started. Then it answers {"read": [PATH, ...]} with {"pages": [lines, ...]}.
"""

import shutil
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from queue import SimpleQueue

from bench.peers import suite
from bench.peers.assets import Assets
from bench.peers.entrants import FASTER_PADDLE, THOLE
from bench.peers.job import Job
from bench.peers.measure import Result, Settings
from bench.peers.process import Worker, WorkerError, memory
from bench.peers.results import MIB, Row, best_by_name
from scripts.ocr.common import PHOTO_FILES, SETTINGS, Line, Models, v4_models
from scripts.ocr.pages import pages
from scripts.ocr.reference import Reference
from scripts.ocr.score import MIN_MATCHED, Agreement, error_rate

THREADS = 2
ONE_LOOK = "one look"  # Thole itself as a rival, with --max-side 960 --rotate 0
MEMORY_LIMIT = 300e6
# A configuration retires once it is this much slower than its engine's best.
HOPELESS = 1.15
# The share of the reference's characters that may differ. A batch's padding changes some.
MAX_DIFFERENT = 0.03

Pages = dict[Path, list[Line]]
Check = Callable[[Pages], None]  # It raises WorkerError if the pages were misread.


def worker_command(job: Job, settings: Settings) -> list[str]:
    if job.engine in (THOLE, ONE_LOOK):
        return [str(settings.thole_ocr)]
    return [sys.executable, "-m", f"bench.peers.{'faster_paddle' if job.engine == FASTER_PADDLE else 'ocr'}_worker"]


class Runner:
    """One configuration, in as many processes as fill the cores."""

    def __init__(self, job: Job, check: Check, settings: Settings) -> None:
        self.check = check
        self.result = Result(job.engine, job.option)
        self.seconds = 0.0
        self.read_so_far: Pages = {}
        command = worker_command(job, settings)
        cpus = settings.cpus[:THREADS]
        self.workers = [Worker(command, job, cpus[at : at + job.threads]) for at in range(0, THREADS, job.threads)]

    def warm_up(self, files: list[Path]) -> None:
        for worker in self.workers:
            worker.receive()
            self.check(ask(worker, files))

    def turn(self, files: list[Path]) -> None:
        """Several processes each take the next file as soon as they are free."""
        idle: SimpleQueue[Worker] = SimpleQueue()
        for worker in self.workers:
            idle.put(worker)

        def read(share: list[Path]) -> Pages:
            worker = idle.get()
            try:
                return ask(worker, share)
            finally:
                idle.put(worker)

        with ThreadPoolExecutor(len(self.workers)) as pool:
            start = time.perf_counter()
            for found in pool.map(read, [files] if len(self.workers) == 1 else [[path] for path in files]):
                self.read_so_far |= found
            self.seconds += time.perf_counter() - start
        self.check(self.read_so_far)

    def close(self) -> None:
        while self.workers:
            self.workers.pop().close()


def ask(worker: Worker, files: list[Path]) -> Pages:
    return dict(zip(files, worker.ask(read=[str(path) for path in files])["pages"], strict=True))


def check(answers: Pages, got: Pages) -> None:
    found = Agreement()
    for path, lines in got.items():
        found.add(path.name, lines, answers[path])
    different = error_rate([(lines, answers[path]) for path, lines in got.items()])
    if found.share < MIN_MATCHED or different > MAX_DIFFERENT:
        raise WorkerError(f"finds {found.share:.1%} of the reference's boxes, and {different:.1%} of its text differs")


def jobs(case: suite.Case, peers: list[str], models: Models, assets: Assets) -> list[Job]:
    def convert(out: Path) -> None:
        for folder in models.det, models.rec:
            (out / folder.name).mkdir()
            assets.convert(True, "onnx", folder, out / folder.name, [])
        shutil.copy(models.rec / "dict.txt", out / models.rec.name)

    folders = {"Paddle": models.det.parent, "ONNX": assets.cached("ocr", convert)}
    streaming = case is suite.OCR_FOLDER
    thole = Job(
        "ocr", [], THREADS, option="stream" if streaming else "", model=str(folders["Paddle"]), settings=SETTINGS
    )
    return [thole] + [
        replace(
            thole,
            engine=engine,
            threads=threads,
            model=str(folders[form]),
            option=f"from {form}, batch {batch}, {threads} thread{'s' * (threads > 1)} a process",
            settings=SETTINGS | {"batch": batch},
        )
        for engine, form in (("OpenVINO", "Paddle"), ("OpenVINO", "ONNX"), ("ONNX Runtime", "ONNX"))
        for threads, batch in ([(1, 1), (1, 6), (THREADS, 1)] if streaming else [(THREADS, 1), (THREADS, 6)])
        if engine in peers
    ]


def measure(case: suite.Case, peers: list[str], assets: Assets, settings: Settings) -> list[Row]:
    """Returns the rows of time and of memory."""
    models = v4_models()
    files = list(pages())[: settings.pages]
    reference = Reference(models)
    answers = {path: reference.read(path) for path in [*PHOTO_FILES, *files]}
    runners = race(jobs(case, peers, models, assets), PHOTO_FILES, files, partial(check, answers), settings)
    row = Row(case.name, THREADS, case.target, best_by_name([runner.result for runner in runners]))
    peak = Result(THOLE, samples=[row.thole.peak_bytes / MIB] if row.thole.samples else [])
    sizes = {THOLE: peak, "limit": Result("limit", samples=[MEMORY_LIMIT / MIB])}
    return [row, Row(f"memory: {case.name}", THREADS, suite.OCR_MEMORY, sizes, "MiB")]


def race(field: list[Job], warm_up: list[Path], files: list[Path], check: Check, settings: Settings) -> list[Runner]:
    """Each round takes pages that no process has seen, as a user's would be, so there is one sample: the mean page."""
    rounds = min(settings.rounds, len(files))
    runners = []
    with ExitStack() as stack:
        for job in field:
            runners.append(Runner(job, check, settings))
            stack.callback(runners[-1].close)
            attempt(runners[-1], Runner.warm_up, warm_up)
        for number in range(rounds):
            first = number % len(runners)
            for runner in runners[first:] + runners[:first]:
                attempt(runner, Runner.turn, files[number::rounds])
            retire_hopeless([runner for runner in runners if runner.workers])
        for runner in runners:
            if runner.workers:
                runner.result.samples = [runner.seconds / len(files)]
                runner.result.peak_bytes = sum(memory(worker.process.pid, "VmHWM") for worker in runner.workers)
    return runners


def attempt(runner: Runner, step: Callable[[Runner, list[Path]], None], files: list[Path]) -> None:
    """A runner that fails is out."""
    try:
        if runner.workers:
            step(runner, files)
    except WorkerError as error:
        runner.result.errors.append(f"{runner.result.option}: {error}".removeprefix(": "))
        runner.close()


def retire_hopeless(runners: list[Runner]) -> None:
    for runner in runners:
        if runner.seconds > HOPELESS * min(r.seconds for r in runners if r.result.name == runner.result.name):
            runner.close()
