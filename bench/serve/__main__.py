"""Times `thole serve`, and fails if it misses a target. It needs Linux, and uses every CPU that it is allowed."""

import argparse
import sys
from pathlib import Path

from bench.serve import overload, throughput
from scripts.ocr.pages import COUNT, SIZES

PARTS = ("throughput", "overload", "small")


def main() -> None:
    parser = argparse.ArgumentParser("bench.serve", description=__doc__)
    parser.add_argument("thole", type=Path, help="the command")
    parser.add_argument("paddlex", type=Path, help="PaddleX's command")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rounds", type=int, default=5, help="turns that each engine takes")
    parser.add_argument("--pages", type=int, default=2 * len(SIZES), help="pages in a turn")
    parser.add_argument("--seconds", type=float, default=300, help="the length of the overload")
    args = parser.parse_args()
    most = COUNT - throughput.WARM_UP_PAGES
    if min(args.rounds, args.pages, args.seconds) <= 0 or args.rounds * args.pages > most:
        parser.error(f"the numbers must be positive, and --rounds times --pages at most {most}")
    met = True
    if "throughput" in args.only:
        met &= throughput.measure(args.thole, args.paddlex, args.rounds, args.pages)
    if "overload" in args.only:
        met &= overload.flood(args.thole, args.seconds, args.rounds * args.pages)
    if "small" in args.only:
        met &= overload.small_among_large(args.thole, min(args.seconds, 15))
    sys.exit(not met)


if __name__ == "__main__":
    main()
