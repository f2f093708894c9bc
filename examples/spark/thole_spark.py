"""Runs one of Thole's image commands on Apache Spark. docs/cluster.md is the manual.

spark-submit thole_spark.py paths.txt records -- thole ocr --det /models/det --rec /models/rec
"""

import argparse
import codecs
import json
import math
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from pyspark import SparkContext


def read_paths(listing: Path) -> list[bytes]:
    """Reads a list as Thole would. The paths stay bytes, since a file's name need not be UTF-8."""
    text = listing.read_bytes()
    if text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = text.decode("utf-16").encode()
    lines = text.removeprefix(codecs.BOM_UTF8).split(b"\n")
    return [line.removesuffix(b"\r") for line in lines if line.decode(errors="replace").strip()]


def pipe(command: list[str], partition: Iterable[bytes]) -> Iterator[str]:
    """Yields the JSON records of a partition's files, and fails its task unless every file has them.

    RDD.pipe cannot tell: Thole exits with 1 when one file was bad, but also when it was stopped or had no model.
    """
    paths = list(partition)
    answered = 0
    with tempfile.TemporaryFile() as listing, tempfile.TemporaryFile() as messages:
        listing.writelines(path + b"\r\n" for path in paths)  # Thole strips one CR, and a name may end in another.
        listing.seek(0)
        arguments = [*command, "--json", "-"]
        with subprocess.Popen(arguments, stdin=listing, stdout=subprocess.PIPE, stderr=messages) as thole:
            assert thole.stdout
            for line in thole.stdout:
                if line.endswith(b"\n"):  # A crash can tear the last one.
                    answered += not json.loads(line).get("more")
                    yield line[:-1].decode()
        if thole.returncode not in (0, 1) or answered != len(paths):
            messages.seek(0)
            cause = messages.read()[-2000:].decode(errors="replace")
            raise RuntimeError(f"thole exited with {thole.returncode} after {answered} of {len(paths)} files: {cause}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files-per-task", type=int, default=1000, help="the most work that a lost task costs")
    parser.add_argument("paths", type=Path, help="a file on the driver, with the absolute path of a picture per line")
    parser.add_argument("output", help="a new folder, which every executor can write")
    parser.add_argument("command", nargs="+", help="after --, Thole's command line without PATH and --json")
    args = parser.parse_args()
    if args.files_per_task < 1:
        parser.error("--files-per-task must be at least 1")

    paths = read_paths(args.paths)
    with SparkContext(appName="thole") as spark:
        threads = spark.getConf().get("spark.task.cpus", "1")
        partitions = spark.parallelize(paths, max(1, math.ceil(len(paths) / args.files_per_task)))
        partitions.mapPartitions(partial(pipe, [*args.command, "--threads", threads])).saveAsTextFile(args.output)


if __name__ == "__main__":
    main()
