"""Times tgrepd's symbols beside CodeGraph's, on each repository in one run.

It appends a function to a few of the repository's files, and puts each back afterwards.
"""

import argparse
import math
import os
import random
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from call_graph import call, call_when_built, open_shim
from harness import (
    RELEASE_BINARY,
    Json,
    Shim,
    Tgrepd,
    memory_mb,
    milliseconds,
    print_table,
    private_daemon,
)

ABSENT = "no_such_symbol_qzxj"
UPDATES = 20
NO_TELEMETRY = {"DO_NOT_TRACK": "1", "CODEGRAPH_NO_UPDATE_CHECK": "1", "CODEGRAPH_NO_DOWNLOAD": "1"}
# What to append to a file, to declare the function NAME.
FUNCTIONS = {
    ".c": "void NAME(void) {}",
    ".cpp": "void NAME() {}",
    ".cs": "class Appended { void NAME() {} }",
    ".go": "func NAME() {}",
    ".java": "class Appended { void NAME() {} }",
    ".js": "function NAME() {}",
    ".py": "def NAME(): pass",
    ".rb": "def NAME; end",
    ".rs": "fn NAME() {}",
    ".ts": "function NAME() {}",
    ".tsx": "function NAME() {}",
}


@dataclass
class Figures:
    """Times in milliseconds, and the analyzer's peaks in MB."""

    builds: list[float] = field(default_factory=list)
    peer_builds: list[float] = field(default_factory=list)
    peaks: list[float] = field(default_factory=list)
    updates: list[float] = field(default_factory=list)
    outlines: list[float] = field(default_factory=list)
    callers: list[float] = field(default_factory=list)

    def build_cells(self) -> list[str]:
        ours, peer = statistics.median(self.builds), "-"
        if self.peer_builds:
            theirs = statistics.median(self.peer_builds)
            peer = f"{theirs:.0f} ({theirs / ours:.1f}x)"
        return [f"{ours:.0f}", peer, f"{max(self.peaks):.0f}"]

    def latency_cells(self) -> list[str]:
        return [median_and_tail(times) for times in (self.updates, self.outlines, self.callers)]


def median_and_tail(times: Sequence[float]) -> str:
    if not times:
        return "-"
    tail = sorted(times)[math.ceil(0.95 * len(times)) - 1]
    return f"{statistics.median(times):.2f} / {tail:.2f}"


def analyzers(tgrepd: Tgrepd) -> list[int]:
    children = (child for root in tgrepd.status()["roots"] for child in root["children"])
    return [child["pid"] for child in children if child["kind"] == "analyzer"]


def time_codegraph(binary: str, root: Path) -> float:
    """`index` rebuilds from nothing, without the setting up that `init` also does."""
    with tempfile.TemporaryDirectory(prefix="codegraph-bench-") as folder:
        copy = shutil.copytree(root, Path(folder, root.name), symlinks=True)

        def run(*arguments: str) -> None:
            command, env = [binary, *arguments], os.environ | NO_TELEMETRY
            subprocess.check_output(command, cwd=copy, env=env, stdin=subprocess.DEVNULL)

        run("init", "--yes")
        return milliseconds(partial(run, "index"))


def time_call(shim: Shim, tool: str, arguments: Json) -> tuple[float, Json]:
    """The first such call, with the decoding of its reply."""
    reply: Json = {}
    elapsed = milliseconds(lambda: reply.update(call_when_built(shim, tool, arguments)))
    return elapsed, reply


def time_update(shim: Shim, file: Path, name: str) -> float:
    original, before = file.read_bytes(), file.stat()
    try:
        with file.open("a") as output:
            output.write(f"\n{FUNCTIONS[file.suffix].replace('NAME', name)}\n")
        elapsed, reply = time_call(shim, "search_symbols", {"query": name})
    finally:
        file.write_bytes(original)
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert reply["symbols"], f"the function appended to {file} was not found"
    assert not call_when_built(shim, "search_symbols", {"query": name})["symbols"], file
    return elapsed


def measure_questions(shim: Shim, root: Path, sample: int, seed: int, figures: Figures) -> None:
    listing = subprocess.check_output(["rg", "--files", "--sort=path", "-0"], cwd=root, text=True)
    sources = [path for path in listing.split("\0") if Path(path).suffix in FUNCTIONS]
    chance = random.Random(seed)
    paths = chance.sample(sources, min(sample, len(sources)))
    functions: list[Json] = []
    for path in paths:
        elapsed, reply = time_call(shim, "file_outline", {"filePath": path})
        figures.outlines.append(elapsed)
        functions += [each for each in reply["symbols"] if each["kind"] in ("function", "method")]
    for function in chance.sample(functions, min(sample, len(functions))):
        figures.callers.append(time_call(shim, "find_callers", {"symbol": function["id"]})[0])
    ordinary = sorted({function["path"] for function in functions})
    for number, path in enumerate(chance.sample(ordinary, min(UPDATES, len(ordinary)))):
        figures.updates.append(time_update(shim, root / path, f"appended_qzxj_{number}_here"))


def measure(root: Path, codegraph: str | None, options: argparse.Namespace) -> Figures:
    figures = Figures()
    for run in range(options.runs):
        with private_daemon(options.tgrepd.resolve()) as tgrepd:
            tgrepd.run("index", str(root))
            shim = open_shim(tgrepd, root)
            call(shim, "tgrep_search", {"pattern": ABSENT})
            assert not analyzers(tgrepd), "the symbols were being built before the clock started"
            figures.builds.append(time_call(shim, "search_symbols", {"query": ABSENT})[0])
            if run == options.runs - 1:
                measure_questions(shim, root, options.sample, options.seed, figures)
            figures.peaks += [memory_mb(pid, "VmHWM") for pid in analyzers(tgrepd)]
            shim.close()
        if codegraph:
            figures.peer_builds.append(time_codegraph(codegraph, root))
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", type=Path, nargs="+")
    parser.add_argument("--no-peer", action="store_true", help="skip CodeGraph")
    parser.add_argument("--sample", type=int, default=200, help="files, and functions")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3, help="builds of each repository")
    parser.add_argument("--tgrepd", type=Path, default=RELEASE_BINARY)
    options = parser.parse_args()
    codegraph = None
    if not options.no_peer:
        codegraph = shutil.which("codegraph") or parser.error("codegraph is not on PATH")
    if not shutil.which("rg"):
        parser.error("rg is not on PATH")
    roots = [repository.resolve() for repository in options.repositories]
    measured = [(root.name, measure(root, codegraph, options)) for root in roots]

    print(f"## Building the symbols: median of {options.runs}")
    print_table(
        ["repository", "tgrepd ms", "CodeGraph ms", "analyzer's peak MB"],
        ([name, *figures.build_cells()] for name, figures in measured),
    )
    print(f"\n## Through the shim: median / 95th percentile, seed {options.seed}")
    print_table(
        ["repository", "update ms", "file_outline ms", "find_callers ms"],
        ([name, *figures.latency_cells()] for name, figures in measured),
    )


if __name__ == "__main__":
    main()
