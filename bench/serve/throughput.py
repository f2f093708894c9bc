"""Pages a second of Thole's /ocr, of PaddleX's, and of `thole ocr` on a folder."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from bench.serve import load, reading
from bench.serve.reading import MAX_ERRORS, Pages, verdict
from scripts.ocr.common import Line
from scripts.ocr.pages import pages
from scripts.serve_check import paddlex, server
from scripts.serve_check.server import Server

PEER_TARGET, FOLDER_TARGET = 2, 0.9
WARM_UP_PAGES = 4
# A set-up of PaddleX whose rate falls below this share of its best one's takes no more turns.
RETIRE_BELOW = 0.85


@dataclass
class Entrant:
    name: str
    turn: Callable[[Sequence[Path]], tuple[float, Pages]]  # gives the seconds taken, and what was read
    seconds: list[float] = field(default_factory=list)
    read: dict[Path, list[Line]] = field(default_factory=dict)

    @property
    def rate(self) -> float:
        return len(self.read) / sum(self.seconds)


def over_http(servers: Sequence[Server], callers: int, files: Sequence[Path]) -> tuple[float, Pages]:
    """The servers are stopped afterwards, so that their spinning threads disturb nobody."""
    bodies = [paddlex.body(file.read_bytes()) for file in files]
    for each in servers:
        each.process.send_signal(signal.SIGCONT)
    start = time.perf_counter()
    attempts = load.closed_loop([each.address for each in servers] * callers, bodies)
    seconds = time.perf_counter() - start
    for each in servers:
        each.process.send_signal(signal.SIGSTOP)
    return seconds, dict(zip(files, map(reading.lines, attempts), strict=True))


def as_folder(program: Path, files: Sequence[Path]) -> tuple[float, Pages]:
    """Leaves out start-up, which is the time for a folder with only one small picture."""

    def run(folder: str) -> tuple[float, bytes]:
        start = time.perf_counter()
        done = subprocess.run([program, "ocr", "--json", *paddlex.THOLE_FLAGS, folder], capture_output=True, check=True)
        return time.perf_counter() - start, done.stdout

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "0.png").write_bytes(reading.small_picture())
        start_up = min(run(folder)[0] for _ in range(3))
        for file in files:
            shutil.copy(file, folder)
        seconds, output = run(folder)
    read = {Path(record["file"]).name: record["lines"] for record in map(json.loads, output.splitlines())}
    return seconds - start_up, {file: read[file.name] for file in files}


def measure(program: Path, peer_program: Path, rounds: int, count: int) -> bool:
    cpus, files = sorted(os.sched_getaffinity(0)), list(pages())
    with contextlib.ExitStack() as stack:

        def enter(name: str, servers: list[Server], callers: int) -> Entrant:
            entrant = Entrant(name, partial(over_http, servers, callers))
            entrant.turn(files[-WARM_UP_PAGES:])
            return entrant

        def peer(on: list[int], batch: int) -> Server:
            with server.pinned(on):
                return stack.enter_context(paddlex.server(peer_program, len(on), batch))

        ours = stack.enter_context(server.thole(program, "--ocr", *paddlex.THOLE_FLAGS))
        served = enter("thole serve", [ours], 2 * len(cpus))
        folder = Entrant("thole ocr on a folder", partial(as_folder, program))
        peers = []
        for batch in (paddlex.DEFAULT_BATCH, 1):
            peers.append(enter(f"PaddleX, one process, batch {batch}", [peer(cpus, batch)], 2))
            peers.append(enter(f"PaddleX, one per core, batch {batch}", [peer([cpu], batch) for cpu in cpus], 1))
        left = peers
        for number in range(rounds):
            entrants = [served, folder, *left]
            first = number % len(entrants)
            for entrant in entrants[first:] + entrants[:first]:
                seconds, read = entrant.turn(files[number * count : (number + 1) * count])
                entrant.seconds.append(seconds)
                entrant.read |= read
            best = max(left, key=lambda entrant: entrant.rate)
            left = [entrant for entrant in left if entrant.rate >= RETIRE_BELOW * best.rate]

    print(f"\n{f'On {len(cpus)} cores':32}  pages/s  errors  pages/s in each round")
    errors = []
    for entrant in (served, folder, *peers):
        errors.append(reading.error_rate(entrant.read))
        each = " ".join(f"{count / seconds:.2f}" for seconds in entrant.seconds)
        print(f"{entrant.name:32}  {entrant.rate:7.2f}  {errors[-1]:6.2%}  {each}")
    met = verdict(max(errors) <= MAX_ERRORS, f"at most {max(errors):.2%} wrong characters; limit {MAX_ERRORS:.0%}")
    for rival, target in ((best, PEER_TARGET), (folder, FOLDER_TARGET)):
        ratio = served.rate / rival.rate
        met &= verdict(ratio >= target, f"{ratio:.2f} times the rate of {rival.name}; target {target}")
    return met
