"""Times Thole beside its peers, prints the table, and writes peers.md, peers.svg and peers.json. It needs Linux."""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from bench.peers import ocr, ocr_v6, report, suite
from bench.peers.assets import Assets, PreparationError
from bench.peers.entrants import PEERS, entrants
from bench.peers.measure import Settings, measure
from bench.peers.process import environment
from bench.peers.results import Row, best_by_name, memory_row
from scripts.models.shared import ROOT, SHARED

# A peer's name on the command line, which is also its distribution's but for Paddle.
PEER_FLAGS = {name.lower().replace(" ", ""): name for name in PEERS}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("bench.peers", description=__doc__)
    parser.add_argument("--only", type=re.compile, default="", metavar="REGEX", help="the cases whose names match")
    parser.add_argument("--threads", type=positive, nargs="+", default=[1, 2], metavar="N")
    parser.add_argument("--peers", nargs="*", choices=PEER_FLAGS, default=list(PEER_FLAGS))
    parser.add_argument("--rounds", type=positive, default=5, help="turns that each engine takes")
    parser.add_argument("--launches", type=positive, default=3, help="fresh processes for start-up and the stream")
    parser.add_argument("--seconds", type=float, default=0.1, help="the length of a turn")
    parser.add_argument("--pages", type=positive, help="how many of the rendered pages OCR reads, at most")
    parser.add_argument("--out", type=Path, default=ROOT / "build" / "bench", help="the folder for the reports")
    parser.add_argument("--cache", type=Path, default=ROOT / "build" / "bench" / "cache")
    parser.add_argument("--worker", type=Path, required=True, help="the program built from bench/worker")
    parser.add_argument("--ocr-worker", type=Path, required=True, help="the program built from bench/ocrworker")
    parser.add_argument("--command", type=Path, required=True, help="the program built from cmd/thole")
    parser.add_argument("--paddle2", required=True, help="a Python that has scripts/requirements/paddle2.txt")
    args = parser.parse_args()
    args.cases = [case for case in suite.CASES if args.only.search(case.name)]
    if not args.cases:
        parser.error("--only matches none of:\n" + "\n".join(case.name for case in suite.CASES))
    if max(args.threads) > len(os.sched_getaffinity(0)):
        parser.error("--threads exceeds the CPUs that this process may use")
    if not SHARED.is_dir():
        parser.error(f"{SHARED} is missing: set THOLE_TESTDATA to the folder of models, graphs and images")
    return args


def describe_machine(worker: Path) -> report.Machine:
    thole = json.loads(subprocess.check_output([worker]))
    versions = {
        name: metadata.version("paddlepaddle" if flag == "paddle" else flag) for flag, name in PEER_FLAGS.items()
    }
    versions["RapidOCR"] = metadata.version("rapidocr")
    probe = (
        "import numpy, threadpoolctl; print('{version} ({architecture})'.format(**threadpoolctl.threadpool_info()[0]))"
    )
    versions["OpenBLAS"] = subprocess.check_output([sys.executable, "-c", probe], env=environment(1), text=True).strip()
    return report.Machine(thole["cpu"] or platform.machine(), thole["backend"], thole["peak"], versions)


def measure_case(case: suite.Case, threads: int, peers: list[str], assets: Assets, settings: Settings) -> list[Row]:
    """Returns no rows if the case does not apply at this thread count."""
    if case.kind == "ocr":
        return ocr.measure(case, peers, assets, settings) if threads == ocr.THREADS else []
    if case in suite.V6_PIPELINES:
        return ocr_v6.measure(case, peers, assets, settings) if threads == ocr.THREADS else []
    field = entrants(case, threads, peers, assets)
    return [Row(case.name, threads, case.target, best_by_name(measure(field, case.mode, settings)))] if field else []


def main() -> None:
    args = parse_arguments()
    machine = describe_machine(args.worker)
    assets = Assets(args.cache.resolve(), args.paddle2, args.command)
    cpus = sorted(os.sched_getaffinity(0))
    settings = Settings(
        args.worker, args.ocr_worker, args.command, cpus, args.rounds, args.launches, args.seconds, args.pages
    )
    peers = [PEER_FLAGS[flag] for flag in args.peers]
    rows, memory_rows = [], []
    for case in args.cases:
        for threads in args.threads:
            try:
                measured = measure_case(case, threads, peers, assets, settings)
            except PreparationError as error:
                sys.exit(f"{case.name}: {error}")
            for row in measured:
                print(*filter(None, report.row_cells(row, machine)), sep=" | ", file=sys.stderr)
                rows.append(row)
                if case in suite.MODELS + suite.PUBLISHED and threads == max(args.threads):
                    memory_rows.append(memory_row(row))

    rows += memory_rows
    text = report.markdown(rows, machine)
    print(text, end="")
    args.out.mkdir(parents=True, exist_ok=True)
    (args.out / "peers.md").write_text(text)
    report.write_json(rows, machine, args.out / "peers.json")
    report.write_chart(rows, machine, args.out / "peers.svg")
    if not all(row.thole.samples for row in rows):
        sys.exit("Thole failed a case")


if __name__ == "__main__":
    main()
