"""Presents the rows as Markdown, as a chart and as JSON."""

import json
import math
import statistics
from dataclasses import dataclass
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from bench.peers import suite
from bench.peers.entrants import PEERS, THOLE
from bench.peers.measure import Result
from bench.peers.results import Row, verdicts
from bench.peers.suite import Target


@dataclass
class Machine:
    cpu: str
    backend: str
    peak: float  # one core's fused multiply-adds, in FLOP/s; 0 if unknown
    versions: dict[str, str]


def figure(value: float) -> str:
    """Formats three significant digits, without an exponent."""
    return f"{value:.{max(0, 2 - math.floor(math.log10(abs(value) or 1)))}f}"


def costs(result: Result, unit: str) -> str:
    if not result.samples:
        return "fails"
    if unit != "ms":
        return f"{figure(result.samples[0])} {unit}"
    return f"{figure(min(result.samples) * 1e3)} / {figure(statistics.median(result.samples) * 1e3)}"


def share_of_peak(row: Row, machine: Machine) -> float | None:
    """Counts the arithmetic of the direct algorithm, so that Winograd can exceed 100%."""
    if not (row.thole.flops and row.thole.samples and machine.peak) or row.target is suite.CONCURRENT:
        return None
    return row.thole.flops / min(row.thole.samples) / (machine.peak * row.threads)


def table(header: list[str], lines: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *lines])


def row_cells(row: Row, machine: Machine) -> list[str]:
    engines = [costs(row.results[name], row.unit) if name in row.results else "" for name in (THOLE, *PEERS)]
    others = [f"{name}: {costs(r, row.unit)}" for name, r in row.results.items() if name not in (THOLE, *PEERS)]
    if row.target.no_allocation:
        others.append(f"{row.thole.allocations:g} allocations")
    if row.target in (suite.OCR, suite.V6_OCR, suite.V6_DEFAULTS):
        rates = [f"{name} {figure(1 / r.samples[0])}" for name, r in row.results.items() if r.samples]
        others.append(f"pages a second: {', '.join(rates)}")
    ratio = f"{row.ratio(min):.2f} / {row.ratio():.2f}" if row.ratio() else ""
    share = share_of_peak(row, machine)
    return [row.case, str(row.threads), *engines, ", ".join(others), ratio, f"{share:.0%}" if share else ""]


def goal(target: Target) -> str:
    parts = {
        f"geometric mean at least {target.mean:g}": target.mean,
        f"each at least {target.least:.3g}": target.least,
        f"each at most {target.most:g}": target.most < math.inf,
        "no allocation": target.no_allocation,
    }
    return ", ".join(text for text, applies in parts.items() if applies)


def markdown(rows: list[Row], machine: Machine) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in machine.versions.items())
    judged = [
        [
            v.target.work,
            str(v.threads),
            goal(v.target),
            f"{statistics.geometric_mean(v.ratios):.2f}",
            f"{min(v.ratios):.2f} to {max(v.ratios):.2f}",
            "met" if v.met else "**missed**",
        ]
        for v in verdicts(rows)
        if v.ratios
    ]
    failures = dict.fromkeys(
        f"- {row.case}, {result.name}: {error}"
        for row in rows
        for result in row.results.values()
        for error in result.errors
    )
    sections = [
        f"{machine.cpu}, backend {machine.backend}, FMA peak {machine.peak / 1e9:.0f} GFLOP/s a core. {versions}.",
        "Times are in milliseconds, as minimum / median. A ratio is the best rival's cost over Thole's.",
        table(
            ["Case", "Threads", THOLE, *PEERS, "Other", "Ratio", "FMA peak"], [row_cells(row, machine) for row in rows]
        ),
    ]
    if judged:
        sections.append(table(["Work", "Threads", "Target", "Geometric mean", "Range", "By the medians"], judged))
    if failures:
        sections.append("Configurations that failed:\n\n" + "\n".join(failures))
    return "\n\n".join(sections) + "\n"


def write_json(rows: list[Row], machine: Machine, path: Path) -> None:
    def engine(result: Result, unit: str) -> dict[str, object]:
        values = [sample * 1e3 if unit == "ms" else sample for sample in result.samples]
        summary = {"min": min(values), "median": statistics.median(values)} if values else {}
        return {"configuration": result.option, "samples": len(values), **summary, "errors": result.errors}

    cases = [
        {
            "case": row.case,
            "threads": row.threads,
            "unit": row.unit,
            "ratio_of_minima": row.ratio(min),
            "ratio_of_medians": row.ratio(),
            "share_of_peak": share_of_peak(row, machine),
            "allocations": row.thole.allocations,
            "engines": {name: engine(result, row.unit) for name, result in row.results.items()},
        }
        for row in rows
    ]
    path.write_text(json.dumps({"machine": vars(machine), "cases": cases}, indent=1) + "\n")


def write_chart(rows: list[Row], machine: Machine, path: Path) -> None:
    """Draws Thole's lead in each case that was timed against a peer, as bars that start from a tie."""
    ratios = {
        (row.case, row.threads): ratio
        for row in rows
        if row.unit == "ms" and set(row.results) & set(PEERS) and (ratio := row.ratio())
    }
    cases = list(dict.fromkeys(case for case, _ in ratios))
    counts = sorted({threads for _, threads in ratios})
    chart = Figure(figsize=(9, 1.5 + 0.32 * len(cases)), layout="constrained")
    axes = chart.subplots()
    for index, threads in enumerate(counts):
        height = 0.8 / len(counts)
        own = {cases.index(case): ratio for (case, count), ratio in ratios.items() if count == threads}
        places = [place - 0.4 + (index + 0.5) * height for place in own]
        label = f"{threads} thread{'s' * (threads > 1)}"
        bars = axes.barh(places, [math.log2(ratio) for ratio in own.values()], height, label=label)
        axes.bar_label(bars, [f"{ratio:.2f}" for ratio in own.values()], padding=2, fontsize=7)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.use_sticky_edges = False
    axes.margins(x=0.08, y=0.01)
    axes.locator_params(axis="x", integer=True)
    axes.xaxis.set_major_formatter(lambda exponent, _: f"{2**exponent:.3g}x")
    axes.set_yticks(range(len(cases)), cases, fontsize=8)
    axes.invert_yaxis()
    axes.set_xlabel("The fastest peer's median time over Thole's")
    axes.set_title(f"{machine.cpu}, {machine.backend}, float32")
    axes.spines[["top", "right"]].set_visible(False)
    if counts:
        axes.legend(frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "thole"}):
        chart.savefig(path, metadata={"Date": None})
