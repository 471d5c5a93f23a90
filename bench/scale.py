"""Measures tgrepd under load, over time, and on a huge root. See docs/performance.md."""

import argparse
import os
import random
import select
import shutil
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from harness import (
    RELEASE_BINARY,
    Shim,
    Tgrepd,
    median_ms,
    memory_mb,
    milliseconds,
    print_table,
    private_daemon,
)

CLIENTS, ROOTS, COPIES = 64, 20, 10


def make_root(tgrepd: Tgrepd, folder: Path) -> Path:
    folder.mkdir()
    for number in range(100):
        lines = (f"fn function_{number}_{line}() {{ work({line}); }}\n" for line in range(100))
        (folder / f"{number}.rs").write_text("".join(lines))
    tgrepd.run("index", str(folder))
    return folder


def processes(tgrepd: Tgrepd) -> list[int]:
    status = tgrepd.status()
    children = (child["pid"] for root in status["roots"] for child in root["children"])
    return [status["daemon"]["pid"], *children]


def cpu_ms(pids: list[int]) -> float:
    tasks = (task for pid in pids for task in Path(f"/proc/{pid}/task").iterdir())
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e6


def soak(tgrepd: Tgrepd, scratch: Path, options: argparse.Namespace) -> None:
    """Each client rewrites a file of its own, and must at once find the new text alone."""
    roots = [make_root(tgrepd, scratch / f"root{number}") for number in range(ROOTS)]
    is_over = threading.Event()

    def client(number: int) -> tuple[int, int]:
        root, rng, calls, wrong = roots[number % ROOTS], random.Random(number), 0, 0
        shim = tgrepd.shim(root)
        while not is_over.wait(rng.uniform(0, options.pause)):
            (root / f"client{number}").write_text(text := f"client_{number}_round_{calls}")
            file, line = rng.randrange(100), rng.randrange(100)
            pattern = rf"client_{number}_round_|function_{file}_{line}\("
            matches = shim.search({"pattern": pattern})["matches"]
            found = [(match["path"], match["line"]) for match in matches]
            is_right = found == [(f"{file}.rs", line + 1), (f"client{number}", 1)]
            calls, wrong = calls + 1, wrong + (not is_right or matches[1]["text"] != text)
        shim.close()
        return calls, wrong

    rows = []
    with ThreadPoolExecutor(CLIENTS) as pool:
        results = pool.map(client, range(CLIENTS))
        for tenth in range(1, 11):
            time.sleep(options.minutes * 6)
            pids = processes(tgrepd)
            memory = [memory_mb(pid, "RssAnon") for pid in pids]
            descriptors = sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids)
            figures = [options.minutes * tenth / 10, memory[0], sum(memory[1:]), descriptors]
            rows.append([f"{figure:.1f}" for figure in figures])
        is_over.set()
        calls, wrong = (sum(column) for column in zip(*results, strict=True))
    print(f"\n## {CLIENTS} clients on {ROOTS} roots: {calls} searches, {wrong} wrong")
    print_table(["minute", "daemon's private MB", "workers' private MB", "descriptors"], rows)
    time.sleep(5)
    before = cpu_ms(pids)
    time.sleep(20)
    print(f"\nIdle with {ROOTS} roots: {(cpu_ms(pids) - before) / 200:.3f}% of a core")


def throughput(tgrepd: Tgrepd, scratch: Path, _: argparse.Namespace) -> None:
    root, seconds, calls = make_root(tgrepd, scratch / "root"), 5, 0
    shims = {shim.output.fileno(): shim for shim in (tgrepd.shim(root) for _ in range(8))}
    words = (f"function_{file}_57" for file in range(100))
    requests = [Shim.search_request({"pattern": word}) for word in words]
    for shim in shims.values():
        shim.input.flush()
        os.write(shim.input.fileno(), requests[0])
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        for ready in select.select(list(shims), [], [])[0]:
            assert b'"returned":1,' in shims[ready].output.readline()
            calls += 1
            os.write(shims[ready].input.fileno(), requests[calls % len(requests)])
    print(f"\n## Throughput: {calls / seconds:.0f} searches a second from {len(shims)} clients")
    for shim in shims.values():
        shim.close()


def neighbour(tgrepd: Tgrepd, scratch: Path, options: argparse.Namespace) -> None:
    """Times searches of a small root, alone and while a large one is being indexed."""
    shim = tgrepd.shim(make_root(tgrepd, scratch / "root"))
    search = partial(shim.exchange, Shim.search_request({"pattern": "function_7_57"}))
    tgrepd.run("index", str(options.tree))
    alone, beside = [milliseconds(search) for _ in range(5000)], []
    with ThreadPoolExecutor(1) as pool:
        build = pool.submit(tgrepd.run, "index", "--rebuild", str(options.tree))
        while not build.done():
            beside.append(milliseconds(search))
    shim.close()
    print("\n## A small root's searches")
    percentiles = {"alone": alone, "during a build": beside}
    print_table(
        ["", "median ms", "99th percentile ms"],
        (
            [name, *(f"{statistics.quantiles(times, n=100)[at]:.2f}" for at in (49, 98))]
            for name, times in percentiles.items()
        ),
    )


def copies(tgrepd: Tgrepd, scratch: Path, options: argparse.Namespace) -> None:
    """The copies are hard links, so they share the page cache. The tree itself is only read."""
    subprocess.run(["cp", "-a", options.tree, scratch / "seed"], check=True)
    figures = []
    for count in (1, COPIES):
        root = scratch / f"{count}-copies"
        root.mkdir()
        for number in range(count):
            subprocess.run(["cp", "-al", scratch / "seed", root / str(number)], check=True)
        tgrepd.run("index", str(root))
        tgrepd.run("stop")
        shutil.rmtree(tgrepd.home / "index")
        build = milliseconds(partial(tgrepd.run, "index", str(root)))
        peak = memory_mb(processes(tgrepd)[1], "VmHWM")
        shim = tgrepd.shim(root)
        request = Shim.search_request({"pattern": options.rare})
        rare = median_ms(partial(shim.exchange, request), 200)
        after_edit = []
        for number in range(200):
            (root / "edited.txt").write_text(word := f"freshly_written_{number}_word")
            request = Shim.search_request({"pattern": word})
            after_edit.append(milliseconds(partial(shim.exchange, request)))
            assert shim.search({"pattern": word})["returned"] == 1
        private = memory_mb(processes(tgrepd)[1], "RssAnon")
        figures.append([build, peak, private, rare, statistics.median(after_edit)])
        shim.close()
        tgrepd.run("stop")
    names = ["build ms", "peak MB", "private MB", "rare word ms", "search after an edit ms"]
    print(f"\n## {COPIES} copies in one root")
    print_table(
        ["", "one copy", f"{COPIES} copies", "ratio"],
        (
            [name, f"{one:.2f}", f"{many:.2f}", f"{many / one:.1f}"]
            for name, one, many in zip(names, *figures, strict=True)
        ),
    )


PARTS: dict[str, Callable[[Tgrepd, Path, argparse.Namespace], None]] = {
    "soak": soak,
    "throughput": throughput,
    "neighbour": neighbour,
    "copies": copies,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--minutes", type=float, default=10, help="how long the soak lasts")
    parser.add_argument("--pause", type=float, default=0.4, help="a client's longest pause, in s")
    parser.add_argument("--tree", type=Path, help="a large tree")
    parser.add_argument("--rare", default="tcp_v4_syn_recv_sock", help="a rare word in it")
    parser.add_argument("--tgrepd", type=Path, default=RELEASE_BINARY)
    options = parser.parse_args()
    if options.part in ("neighbour", "copies") and not options.tree:
        parser.error(f"{options.part} needs --tree")
    with tempfile.TemporaryDirectory() as scratch, private_daemon(options.tgrepd.resolve()) as ours:
        PARTS[options.part](ours, Path(scratch).resolve(), options)


if __name__ == "__main__":
    main()
