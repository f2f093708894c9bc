"""Times `thole score` against pandas with ONNX Runtime, and takes the peak memory of both. It needs Linux.

The entrants take turns on the same cores. Thole's time is that of its whole process, with its output synced to the
disk. The peer's leaves out Python's start and its imports. The exit status is 1 if a target is missed.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from bench.score import FEATURES

LEAST_SPEEDUP = 2
MOST_GROWTH = 1.25
THOLE, WHOLE, CHUNKED = "thole score", "pandas, whole", "pandas, in chunks"
CHUNK_ROWS = {WHOLE: 0, CHUNKED: 50_000}
# About so many records of each output are compared with ONNX Runtime's.
CHECKED = 100_000


@dataclass
class Result:
    seconds: float
    peak_mb: float


def case(*arguments: object) -> None:
    """NumPy stays out of this process, since a child's peak memory starts from its parent's."""
    subprocess.run([sys.executable, "-m", "bench.score.case", *map(str, arguments)], check=True)


class Bench:
    def __init__(self, thole: str, folder: Path) -> None:
        self.thole, self.rows = thole, 0
        self.model, self.table, self.output = (folder / name for name in ("mlp.onnx", "rows.csv", "scores.jsonl"))
        case("model", self.model)

    def resize(self, rows: int) -> None:
        self.rows = rows
        case("table", self.table, rows)
        with self.table.open("rb") as file:
            os.fsync(file.fileno())  # Or else the first entrant would wait for the disk.

    def command(self, entrant: str) -> list[object]:
        if entrant != THOLE:
            return [sys.executable, "-m", "bench.score.peer", self.model, self.table, self.output, CHUNK_ROWS[entrant]]
        columns = ["--input", f"x=f0:f{FEATURES - 1}", "--keep", "id"]
        return [self.thole, "score", self.model, self.table, *columns, "-o", self.output]

    def run(self, entrant: str, check: bool) -> Result:
        started = time.perf_counter()
        command = [str(word) for word in self.command(entrant)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
            assert process.stdout
            printed = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            sys.exit(f"{entrant} failed: {printed}")
        if check:
            case("check", self.model, self.output, self.rows, self.rows // CHECKED | 1)
        self.output.unlink()
        return Result(seconds if entrant == THOLE else float(printed.split()[-1]), usage.ru_maxrss * 1024 / 1e6)


def compare_speed(bench: Bench, rows: int, rounds: int) -> bool:
    bench.resize(rows)
    times: dict[str, list[float]] = {entrant: [] for entrant in (THOLE, WHOLE, CHUNKED)}
    for turn in range(rounds):
        for entrant, seconds in times.items():
            seconds.append(bench.run(entrant, check=turn == 0).seconds)
    medians = {entrant: statistics.median(seconds) for entrant, seconds in times.items()}
    print(f"| {rows:,} rows | Median, s | Range, s | Rows/s |\n|---|---|---|---|")
    for entrant, seconds in times.items():
        median = medians[entrant]
        print(f"| {entrant} | {median:.2f} | {min(seconds):.2f} to {max(seconds):.2f} | {rows / median:,.0f} |")
    speedup = min(medians[WHOLE], medians[CHUNKED]) / medians[THOLE]
    print(f"\nThole is {speedup:.2f} times as fast as the better peer. The target is {LEAST_SPEEDUP}.\n", flush=True)
    return speedup >= LEAST_SPEEDUP


def compare_memory(bench: Bench, sizes: list[int]) -> bool:
    print(f"| Peak memory, MB | {THOLE} | {CHUNKED} |\n|---|---|---|")
    peaks = []
    for rows in sizes:
        bench.resize(rows)
        peaks.append(bench.run(THOLE, check=True).peak_mb)
        print(f"| {rows:,} rows | {peaks[-1]:.0f} | {bench.run(CHUNKED, check=False).peak_mb:.0f} |", flush=True)
    print(f"\nThole's peak grows {peaks[-1] / peaks[0]:.2f} times. The target is at most {MOST_GROWTH}.")
    return peaks[-1] <= MOST_GROWTH * peaks[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("thole", help="the command's binary")
    parser.add_argument("--rows", type=int, default=1_000_000, help="in the table that is timed")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--memory-rows", type=int, nargs=2, default=[100_000, 10_000_000], metavar=("FEW", "MANY"))
    parser.add_argument("--folder", help="for the files, which take 2.4 GB at the default sizes")
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.cores])
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        bench = Bench(options.thole, Path(folder))
        met = [compare_speed(bench, options.rows, options.rounds), compare_memory(bench, options.memory_rows)]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
