"""Checks the inner loops of NEON's GEMM, depthwise and Winograd kernels without an ARM core.

    python -m scripts.neon [COMPILER...]

It compiles the kernels with each compiler, finds their innermost loops in the assembly, and has llvm-mca model them.
It fails if a loop spills a register, or if a main loop falls short of its share of the core's FMA peak.
"""

import argparse
import math
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1] / "csrc/neon.c"
COMPILERS = {"gcc": "aarch64-linux-gnu-gcc", "clang": "clang --target=aarch64-linux-gnu"}
# The flags that cgo passes, and CMake's warnings.
FLAGS = ["-O2", "-std=c11", "-fPIC", "-Wall", "-Wextra", "-Werror", "-Wno-unused-command-line-argument"]

# Only the last one runs in order.
CORES = ["cortex-a72", "cortex-a76", "cortex-a55"]
# What a core lacks, or what its model gives another peak.
LACKS = {"cortex-a72": ["sdot", "smmla"], "cortex-a76": ["smmla"], "cortex-a55": ["sdot", "smmla"]}
# LLVM has no model of the Cortex-A76, but has one of the server core that was made from it.
MODELS = {"cortex-a76": "neoverse-n1"}

# The functions that hold each kernel's loops.
KERNELS = {
    "gemm": r"plain_tiles_\d|any_tiles_\d|wide_row",
    "integer": r"(signed|eights)_dot_tiles_\d",
    "depthwise": r"depthwise_(\d_by_\d|any)",
    "winograd": r"winograd_(in|out)put|output_tail",
}

# The share of each core's peak that a function must reach. A tile of one vector is bound by its loads.
BARS = {
    r"(plain|any)_tiles_[234]": [0.98, 0.98, 0.68],
    r"signed_dot_tiles_[234]": [0, 0.85, 0],
    r"depthwise_\d_by_1": [0.95, 0.95, 0.50],
    r"depthwise_\d_by_2": [0.95, 0.95, 0.40],
}

BRANCH = re.compile(r"(b|b\.?[a-z]{2}|[ct]bn?z)\s.*?(\.L\w+)$")
ARITHMETIC = re.compile(r"(fmla|fmls|fadd|fsub|fmul|sdot|smmla)\s+v")
STACK_ACCESS = re.compile(r"(ld|st)\w+\s.*\[sp\b")


@dataclass(eq=False)
class Block:
    """Instructions that run from the first to the last, and the blocks that can follow them."""

    code: list[str] = field(default_factory=list)
    successors: list["Block"] = field(default_factory=list)


@dataclass
class Loop:
    function: str
    code: list[str]

    def count(self, kind: re.Pattern[str]) -> int:
        return sum(1 for instruction in self.code if kind.match(instruction))


def functions(assembly: str) -> Iterator[tuple[str, list[str]]]:
    """Yields each function's name, without a clone's suffix, and its labels and instructions."""
    for match in re.finditer(r"^((\w+)[\w.]*):(.*?)^\s*\.size\s+\1,", assembly, re.MULTILINE | re.DOTALL):
        # Where x29 is the frame pointer, it is another name for the stack.
        body = match[3].replace("[x29", "[sp") if re.search(r"x29, sp\b", match[3]) else match[3]
        lines = (line.split("//")[0].strip() for line in body.splitlines())
        yield match[2], [line for line in lines if line.endswith(":") or line[:1].isalpha()]


def flow_graph(lines: list[str]) -> list[Block]:
    blocks, labelled = [Block()], {}
    for line in lines:
        if line.endswith(":"):
            if blocks[-1].code:
                blocks.append(Block())
            labelled[line[:-1]] = blocks[-1]
            continue
        blocks[-1].code.append(line)
        if BRANCH.match(line) or line.split()[0] in ("br", "ret"):
            blocks.append(Block())
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        last = block.code[-1] if block.code else "nop"
        if branch := BRANCH.match(last):
            block.successors.append(labelled[branch[2]])
        if following and last.split()[0] not in ("b", "br", "ret"):
            block.successors.append(following)
    return blocks


def reached_from(start: Block, within: set[Block]) -> set[Block]:
    reached: set[Block] = set()
    pending = [start]
    while pending:
        fresh = within.intersection(pending.pop().successors) - reached
        reached |= fresh
        pending += fresh
    return reached


def innermost(blocks: list[Block], graph: list[Block]) -> Iterator[list[Block]]:
    """Yields the cycles among blocks that do vector arithmetic, and hold no other such once their entries are gone."""
    within = set(blocks)
    reached = {block: reached_from(block, within) for block in blocks}
    for block in blocks:
        cycle = [other for other in blocks if other in reached[block] and block in reached[other]]
        if cycle and block is cycle[0] and any(ARITHMETIC.match(line) for part in cycle for line in part.code):
            entries = {entry for outer in set(graph) - set(cycle) for entry in outer.successors}
            yield from list(innermost([inner for inner in cycle if inner not in entries], graph)) or [cycle]


def inner_loops(assembly: str, names: str) -> Iterator[Loop]:
    """Yields the innermost loops of the functions whose names match."""
    for name, lines in functions(assembly):
        if re.fullmatch(names, name):
            graph = flow_graph(lines)
            for cycle in innermost(graph, graph):
                yield Loop(name, [line for block in cycle for line in block.code])


def output_of(command: list[str], text: str = "") -> str:
    if not shutil.which(command[0]):
        sys.exit(f"{command[0]} is missing. On Debian: apt-get install gcc-aarch64-linux-gnu clang llvm-19")
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def assembly_by(compiler: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "neon.s"
        output_of([*COMPILERS.get(compiler, compiler).split(), *FLAGS, "-S", "-o", str(path), str(SOURCE)])
        return path.read_text()


def rate(mca: str, core: str, loop: Loop) -> float:
    """Returns the vector operations per cycle that llvm-mca models for a loop."""
    iterations = 100
    command = [mca, "-mtriple=aarch64", f"-mcpu={MODELS.get(core, core)}", f"-iterations={iterations}"]
    text = "\n".join(loop.code)
    if any(instruction in text for instruction in LACKS[core]):
        return math.nan
    report = output_of([*command, "-all-views=false", "-summary-view"], text)
    (cycles,) = re.findall(r"Total Cycles:\s+(\d+)", report)
    return loop.count(ARITHMETIC) * iterations / int(cycles)


def check(compiler: str, assembly: str, mca: str, peaks: dict[str, float]) -> Iterator[str]:
    """Prints a row for the main loop of each function, and yields the faults."""
    for kernel, names in KERNELS.items():
        loops = list(inner_loops(assembly, names))
        if not loops:
            yield f"{compiler}: no loop of {kernel} was found"
        for function in sorted({loop.function for loop in loops}):
            own = [loop for loop in loops if loop.function == function]
            # llvm-mca follows no branch. Of the loops with the fewest, the main one has the most arithmetic.
            main = min(own, key=lambda loop: (loop.count(BRANCH), -loop.count(ARITHMETIC), len(loop.code)))
            # Clang keeps the sums of a single row of bytes on the stack, outside its loop.
            checked = [main] if kernel == "integer" else own
            spills = [line for loop in checked for line in loop.code if STACK_ACCESS.match(line)]
            if spills:
                yield f"{compiler}: {function} spills in an inner loop: {'; '.join(spills[:4])}"
            shares = {core: rate(mca, core, main) / peak for core, peak in peaks.items()}
            row(compiler, function, len(own), len(spills), *(f"{x:.0%}".replace("nan%", "-") for x in shares.values()))
            for bars in (bars for pattern, bars in BARS.items() if re.fullmatch(pattern, function)):
                for (core, share), bar in zip(shares.items(), bars, strict=True):
                    if share < bar:
                        yield f"{compiler}: {function} models at {share:.0%} of {core}'s peak, under {bar:.0%}"


def row(compiler: str, function: str, *figures: object) -> None:
    print(f"{compiler:10}{function:18}" + "".join(f"{figure:>12}" for figure in figures), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mca", default="llvm-mca-19", help="llvm-mca, of version 17 or later")
    parser.add_argument("compilers", nargs="*", help="gcc, clang, or a command that compiles for arm64")
    arguments = parser.parse_args()

    # A core's peak is its rate on multiply-adds that wait for nothing. The Cortex-A76 issues sdot at the same rate.
    ideal = Loop("", [f"fmla v{i}.4s, v30.4s, v31.s[0]" for i in range(24)] * 4)
    peaks = {core: rate(arguments.mca, core, ideal) for core in CORES}
    row("compiler", "function", "loops", "spills", *CORES)
    row("", "peak FMA per cycle", "", "", *(f"{peak:.2f}" for peak in peaks.values()))
    faults: list[str] = []
    for compiler in arguments.compilers or COMPILERS:
        faults += check(compiler.split()[0], assembly_by(compiler), arguments.mca, peaks)
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
