"""The entry point. It imports no Paddle: zlib crashes in a process that has loaded 2.6.2."""

import argparse
import contextlib
import multiprocessing
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scripts.fixtures.__main__ import PADDLE_ENVIRONMENT, ROOT, python_named_by
from scripts.fixtures._archive import DOES_NOT_VARY, Record, write_archive

REPLAYER = ROOT / "build/differential/replay.test"


def record(version: int, seeds: range) -> Iterator[list[tuple[int, str, Record | str]]]:
    """Yield the batches of a worker that runs under that version of Paddle."""
    ours, theirs = multiprocessing.Pipe()
    command = [python_named_by(f"THOLE_PADDLE{version}"), "-m", "scripts.differential.worker", str(theirs.fileno())]
    environment = os.environ | PADDLE_ENVIRONMENT
    with subprocess.Popen(command, cwd=ROOT, env=environment, pass_fds=[theirs.fileno()]) as worker, ours:
        theirs.close()
        ours.send(seeds)
        with contextlib.suppress(EOFError):
            while True:
                yield ours.recv()
    if worker.returncode:
        sys.exit(f"the worker under Paddle {version} failed")


def replay(path: Path, records: list[Record]) -> int:
    """Return the number of cases that differ. Their file is kept if there are any."""
    write_archive(path, records, level=0)
    environment = os.environ | {"THOLE_FIXTURES": str(path)}
    result = subprocess.run([REPLAYER], env=environment, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        path.unlink()
        return 0
    print(f"{path}:\n{result.stdout}{result.stderr}")
    return max(result.stdout.count("    --- FAIL"), 1)


def compare(version: int, seeds: range, *, listed: bool) -> bool:
    """Report whether Thole agrees with that version of Paddle, which must accept most networks."""
    tally = Counter({"compared": 0, "differ": 0})
    for batch in record(version, seeds):
        records = []
        for seed, listing, outcome in batch:
            if listed:
                print(listing)
            if not isinstance(outcome, str):
                records.append(outcome)
            elif DOES_NOT_VARY in outcome:
                tally["left out for a constant output"] += 1
            else:
                tally["refused"] += 1
                print(f"Paddle refuses seed {seed}: {outcome}")
        if records:
            tally.update(compared=len(records), differ=replay(REPLAYER.with_name(f"{seed}.fixtures"), records))
        print(f"Paddle {version}, to seed {seed}:", ", ".join(f"{n} {what}" for what, n in tally.items()), flush=True)
    return not tally["differ"] and tally["refused"] <= tally["compared"] / 20


def main() -> int:
    """Compare the networks and return the exit status."""
    parser = argparse.ArgumentParser(prog="python -m scripts.differential")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=3000, help="the number of networks")
    parser.add_argument("--list", action="store_true", help="print each network's layers")
    arguments = parser.parse_args()

    subprocess.run(["go", "test", "-c", "-o", REPLAYER, "./internal/testing/fixture/replay"], cwd=ROOT, check=True)
    seeds = range(arguments.seed, arguments.seed + arguments.count)
    shares = {3: seeds[seeds.start % 2 :: 2], 2: seeds[1 - seeds.start % 2 :: 2]}
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(compare, version, share, listed=arguments.list) for version, share in shares.items()]
    return 0 if all(run.result() for run in runs) else 1


if __name__ == "__main__":
    sys.exit(main())
