"""A table's row: each engine's best result for one case, and Thole's lead over the best of the others."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace

from bench.peers import suite
from bench.peers.entrants import THOLE
from bench.peers.measure import Result
from bench.peers.suite import Target

MIB = 1 << 20


@dataclass
class Row:
    case: str
    threads: int
    target: Target
    results: dict[str, Result]
    unit: str = "ms"

    @property
    def thole(self) -> Result:
        return self.results[THOLE]

    def ratio(self, statistic: Callable[[list[float]], float] = statistics.median) -> float | None:
        """Returns the best rival's cost over Thole's, or None if either is missing."""
        rivals = [statistic(r.samples) for r in self.results.values() if r.samples and r is not self.thole]
        if not (rivals and self.thole.samples):
            return None
        least = 1e-3 if self.unit == "%" else 0  # A share of errors may be 0.
        return max(min(rivals), least) / max(statistic(self.thole.samples), least)


def best_by_name(results: list[Result]) -> dict[str, Result]:
    """Keeps each name's fastest configuration, with the errors of them all."""
    best = {}
    for name in dict.fromkeys(result.name for result in results):
        own = [result for result in results if result.name == name]
        fastest = min(own, key=lambda result: statistics.median(result.samples or [float("inf")]))
        best[name] = replace(fastest, errors=[error for result in own for error in result.errors])
    return best


def memory_row(row: Row) -> Row:
    """Returns the peak memory of the processes that a row timed."""
    results = {
        name: Result(name, samples=[result.peak_bytes / MIB] if result.samples else [])
        for name, result in row.results.items()
        if name in (THOLE, "ONNX Runtime")
    }
    return Row(f"memory: {row.case}", row.threads, suite.MEMORY, results, "MiB")


@dataclass
class Verdict:
    target: Target
    threads: int
    ratios: list[float]
    met: bool


def verdicts(rows: list[Row]) -> list[Verdict]:
    """Judges each target at each thread count, by the medians of the rows that were run."""
    found = []
    for target, threads in dict.fromkeys((row.target, row.threads) for row in rows):
        own = [row for row in rows if (row.target, row.threads) == (target, threads)]
        ratios = [ratio for row in own if (ratio := row.ratio())]
        met = (
            len(ratios) == len(own)
            and all(target.least <= ratio <= target.most for ratio in ratios)
            and statistics.geometric_mean(ratios) >= target.mean
            and not (target.no_allocation and any(row.thole.allocations for row in own))
        )
        found.append(Verdict(target, threads, ratios, met))
    return found
