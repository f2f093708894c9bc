"""The server at ten times its capacity, and small requests among large ones."""

import collections
import json
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from bench.peers.process import memory
from bench.peers.results import MIB
from bench.serve import load, reading
from bench.serve.load import ANSWERED, TURNED_AWAY, Attempt
from bench.serve.reading import MAX_ERRORS, verdict
from scripts.ocr.pages import pages
from scripts.serve_check import models, paddlex, server

FACTOR = 10
MAX_LAG = 0.02  # of the generator, as a share of the run
LIVENESS_TARGET = 0.1
# Memory is flat if its peak in the last fifth of the run is at most this many times that in the second.
MAX_GROWTH = 1.1
MEMORY_SAMPLES = 1000


def summary(attempts: list[Attempt]) -> str:
    median, p99, worst = np.percentile([1000 * attempt.seconds for attempt in attempts], [50, 99, 100])
    outcomes = dict(collections.Counter(attempt.outcome for attempt in attempts))
    return f"median {median:.1f} ms, p99 {p99:.1f} ms, worst {worst:.1f} ms; {outcomes}"


def resident(pid: int, seconds: float) -> list[float]:
    """Returns the peak of each tenth of the time, in MiB."""
    samples, start = [], time.perf_counter()
    for number in range(MEMORY_SAMPLES):
        time.sleep(max(0, start + seconds * number / MEMORY_SAMPLES - time.perf_counter()))
        samples.append(memory(pid, "VmRSS") / MIB)
    return list(np.reshape(samples, (10, -1)).max(axis=1))


def flood(program: Path, seconds: float, count: int) -> bool:
    files = list(pages())[:count]
    bodies = [paddlex.body(file.read_bytes()) for file in files]
    answers: dict[Path, Attempt] = {}
    with (
        server.thole(program, "--ocr", *paddlex.THOLE_MODELS) as thole,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as prober,
        ThreadPoolExecutor(1) as watcher,
    ):

        def capacity() -> float:
            start = time.perf_counter()
            attempts = load.closed_loop([thole.address] * 2 * len(os.sched_getaffinity(0)), bodies)
            return sum(attempt.outcome == ANSWERED for attempt in attempts) / (time.perf_counter() - start)

        def send(number: int) -> Attempt:
            attempt = load.attempt(thole.address, "/ocr", bodies[number % len(bodies)])
            if attempt.outcome == ANSWERED:
                answers[files[number % len(files)]] = attempt
            return Attempt(attempt.outcome, attempt.seconds)

        prober.submit(load.attempt, thole.address, "/v2/health/live", None).result()
        most = max(capacity(), capacity())
        probing = prober.submit(load.probe, thole.address, "/v2/health/live", None, seconds)
        watching = watcher.submit(resident, thole.process.pid, seconds)
        began = time.perf_counter()
        sent, rate = load.open_loop(send, FACTOR * most, seconds)
        elapsed, probes, peaks = time.perf_counter() - began, probing.result(), watching.result()

    outcomes = collections.Counter(attempt.outcome for attempt in sent)
    print(f"\nCapacity {most:.1f} pages/s; {outcomes[ANSWERED] / elapsed:.1f} under {seconds:g} s of overload")
    for outcome in outcomes:
        print(summary([attempt for attempt in sent if attempt.outcome == outcome]))
    print("Peak resident MiB in each tenth:", " ".join(f"{peak:.0f}" for peak in peaks))
    growth = max(peaks[8:]) / max(peaks[2:4])
    errors = reading.error_rate({path: reading.lines(attempt) for path, attempt in answers.items()})
    live = all(probe.outcome == ANSWERED and probe.seconds <= LIVENESS_TARGET for probe in probes)
    met = verdict(rate >= (1 - MAX_LAG) * FACTOR * most, f"offered {rate / most:.1f} times the capacity")
    met &= verdict(growth <= MAX_GROWTH, f"memory, last fifth over second: {growth:.2f}; limit {MAX_GROWTH}")
    met &= verdict(set(outcomes) <= {ANSWERED, TURNED_AWAY}, f"outcomes: {dict(outcomes)}")
    met &= verdict(errors <= MAX_ERRORS, f"{errors:.2%} wrong characters; limit {MAX_ERRORS:.0%}")
    return met & verdict(live, f"liveness: {summary(probes)}; target {1000 * LIVENESS_TARGET:.0f} ms")


def small_among_large(program: Path, seconds: float) -> bool:
    digits, large = models.digits(), paddlex.body(reading.large_page())
    tensor = {"name": "x", "datatype": "FP32", "shape": [1, 1, 8, 8], "data": digits.case(1).feeds["x"].tolist()}
    small = {
        "a digit by v2": ("/v2/models/digits/infer", json.dumps({"inputs": [tensor]}).encode()),
        "a small picture": ("/ocr", paddlex.body(reading.small_picture())),
    }
    callers, times = 2 * len(os.sched_getaffinity(0)), {}
    with (
        server.thole(program, "--ocr", *paddlex.THOLE_MODELS, f"digits={digits.path}") as thole,
        ThreadPoolExecutor(callers) as pool,
    ):
        times["a large page, alone"] = load.probe(thole.address, "/ocr", large, seconds / 4)
        for name, (path, body) in small.items():
            times[f"{name}, alone"] = load.probe(thole.address, path, body, seconds / 4)
            loads = [pool.submit(load.probe, thole.address, "/ocr", large, seconds, pause=0) for _ in range(callers)]
            times[f"{name}, among large pages"] = load.probe(thole.address, path, body, seconds)
            times[f"large pages beside {name}"] = [attempt for each in loads for attempt in each.result()]
    print(f"\nWith {callers} callers of large pages")
    for name, attempts in times.items():
        print(f"{name:36}  {summary(attempts)}")
    answered = all(attempt.outcome == ANSWERED for attempts in times.values() for attempt in attempts)
    return verdict(answered, "every request is answered")
