"""Times tgrepd beside ripgrep, fff and tgrep on one tree, in one run. See docs/performance.md."""

import argparse
import json
import os
import shutil
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import fff

import queries
from harness import (
    RELEASE_BINARY,
    Json,
    Shim,
    Tgrepd,
    count_lines,
    geometric_mean,
    median_ms,
    memory_mb,
    milliseconds,
    print_table,
    private_daemon,
)
from queries import Query

PAGE = 200
ABSENT = "no_such_word_qzxj"
UNLIMITED = 10**9

# Each contender searches once, and returns how many lines it found.
Contenders = dict[str, Callable[[], int]]


@dataclass
class Peers:
    tgrepd: Tgrepd
    shim: Shim
    ripgrep: str
    finder: fff.FileFinder

    def first_page(self, query: Query) -> Contenders:
        arguments: Json = {"pattern": query.pattern, "ignoreCase": query.ignore_case}
        request = Shim.search_request(arguments)
        reply = self.shim.search(arguments)
        assert reply["engine"] == "index", reply["engine"]
        ripgrep = [self.ripgrep, "--hidden", "--crlf", "-g", "!.git", *query.flags]
        return {
            "tgrepd": lambda: int(self.shim.exchange(request) and reply["returned"]),
            "fff": lambda: min(PAGE, self.fff(query, PAGE)),
            "ripgrep": lambda: count_lines(ripgrep, self.tgrepd.env, PAGE),
        }

    def all_matches(self, query: Query) -> Contenders:
        env = self.tgrepd.env
        return {
            "tgrepd": lambda: count_lines([self.tgrepd.binary, "search", *query.flags], env),
            "fff": lambda: self.fff(query, UNLIMITED),
            "ripgrep": lambda: count_lines([self.ripgrep, *query.flags], env),
        }

    def fff(self, query: Query, limit: int) -> int:
        """Its plain mode where the pattern allows. Its matches are never copied into Python."""
        result = self.finder.grep(
            query.pattern,
            mode="plain" if query.is_literal else "regex",
            smart_case=query.ignore_case,
            page_limit=limit,
            max_matches_per_file=limit,
        )
        return len(result)


def compare(
    title: str, chosen: Sequence[Query], contenders: Callable[[Query], Contenders], runs: int
) -> None:
    times: dict[Query, dict[str, float]] = {}
    lines: dict[Query, str] = {}
    for query in chosen:
        searches = contenders(query)
        lines[query] = " / ".join(str(search()) for search in searches.values())
        times[query] = {name: median_ms(search, runs) for name, search in searches.items()}
    names = list(times[chosen[0]])

    def cells(group: Sequence[Query]) -> list[str]:
        means = [geometric_mean(times[query][name] for query in group) for name in names]
        return [f"{means[0]:.2f}", *(f"{mean:.1f} ({mean / means[0]:.1f}x)" for mean in means[1:])]

    print(f"\n## {title}")
    print_table(
        ["query", *(f"{name} ms" for name in names), "lines"],
        ([f"`{query.pattern}`", *cells([query]), lines[query]] for query in chosen),
    )
    kinds = dict.fromkeys(query.kind for query in chosen)
    groups = {kind: [query for query in chosen if query.kind == kind] for kind in kinds}
    print_table(
        ["class", *(f"{name} ms" for name in names)],
        ([kind, *cells(group)] for kind, group in (groups | {"**all**": list(chosen)}).items()),
    )


def measure_index(tgrepd: Tgrepd, ripgrep: str, tree: Path) -> None:
    def restart() -> None:
        shim = tgrepd.shim(tree)
        assert shim.search({"pattern": ABSENT})["engine"] == "index"
        shim.close()

    scans, builds, restarts, peaks = [], [], [], []
    for _ in range(5):
        scans.append(median_ms(lambda: count_lines([ripgrep, ABSENT], tgrepd.env), 3))
        tgrepd.run("stop")
        shutil.rmtree(tgrepd.home / "index", ignore_errors=True)
        builds.append(milliseconds(partial(tgrepd.run, "index", str(tree))))
        root = tgrepd.status()["roots"][0]
        peaks.append(memory_mb(root["children"][0]["pid"], "VmHWM"))
        tgrepd.run("stop")
        restarts.append(milliseconds(restart))
    scan, build, again = (statistics.median(times) for times in (scans, builds, restarts))
    size, text = root["indexBytes"] / 1e6, root["textBytes"] / 1e6
    print(f"\n## Index of {root['files']} files, {text:.0f} MB")
    print_table(
        ["", "figure", "ratio"],
        [
            ["ripgrep scan for an absent word", f"{scan:.0f} ms", ""],
            ["index built and saved", f"{build:.0f} ms", f"{build / scan:.1f} scans"],
            ["restart to an indexed answer", f"{again:.0f} ms", f"{again / scan:.2f} scans"],
            ["index on disk", f"{size:.0f} MB", f"{size / text:.1%} of the text"],
            ["worker's peak while building", f"{max(peaks):.0f} MB", ""],
        ],
    )


def measure_tgrep(
    tgrepd: Tgrepd, tree: Path, binary: str, suites: dict[str, list[Query]], runs: int
) -> None:
    """Our shim with the tgrep engine, beside the same server's own reply over its port."""
    shim = tgrepd.shim(tree, TGREP_BIN=binary)
    index = Shim.request("tools/call", {"name": "tgrep_index", "arguments": {"rebuild": False}})
    ready = milliseconds(lambda: shim.exchange(index))
    status = tgrepd.status()
    worker, server = next(root for root in status["roots"] if root["path"] == str(tree))["children"]

    def ask_tgrep(query: Query) -> int:
        params = {"pattern": query.pattern, "case_insensitive": query.ignore_case}
        with socket.create_connection(("127.0.0.1", server["port"])) as connection:
            connection.sendall(Shim.request("search", params))
            return connection.makefile("rb").readline().count(b'"file":')

    def contenders(query: Query) -> Contenders:
        request = Shim.search_request({"pattern": query.pattern, "ignoreCase": query.ignore_case})
        ask_tgrep(query)
        reply = json.loads(shim.exchange(request))["result"]["structuredContent"]
        assert reply["engine"] != "scan", query
        return {
            "tgrepd": lambda: int(shim.exchange(request) and reply["returned"]),
            "tgrep": lambda: ask_tgrep(query),
        }

    shim.search({"pattern": "e"})
    ours = [shim.process.pid, status["daemon"]["pid"], worker["pid"]]
    memory = sum(memory_mb(pid, "VmRSS") for pid in ours)
    print(f"\ntgrep was ready in {ready / 1000:.0f} s. After `e`, ours hold {memory:.0f} MB.")
    for name, chosen in suites.items():
        compare(f"First {PAGE} matches with the tgrep engine: {name}", chosen, contenders, runs)
    shim.close()


def measure_overhead(tgrepd: Tgrepd) -> None:
    worker = tgrepd.status()["roots"][0]["children"][0]["pid"]
    with tempfile.TemporaryDirectory() as tiny:
        for number in range(20):
            Path(tiny, f"{number}.txt").write_text(f"some text\nword_{number}_here\n" * 2)
        tgrepd.run("index", tiny)
        shim = tgrepd.shim(Path(tiny))
        request = Shim.search_request({"pattern": "word_7_here"})
        call = median_ms(lambda: shim.exchange(request), 2000)
        print("\n## Overhead")
        print_table(
            ["", "figure"],
            [
                ["a call on a 20-file repository", f"{call:.3f} ms"],
                ["shim's private memory", f"{memory_mb(shim.process.pid, 'RssAnon'):.1f} MB"],
                ["worker's private memory afterwards", f"{memory_mb(worker, 'RssAnon'):.0f} MB"],
            ],
        )
        shim.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path)
    parser.add_argument("--queries", type=Path, help="a file of class, ignore_case and pattern")
    parser.add_argument("--sample", type=int, default=4, help="sampled queries of each class")
    parser.add_argument("--seed", type=int, default=int(time.time()))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--tgrepd", type=Path, default=RELEASE_BINARY)
    options = parser.parse_args()
    ripgrep = shutil.which("rg") or parser.error("rg is not on PATH")
    tree, binary = options.tree.resolve(), options.tgrepd.resolve()
    suites = {"listed": queries.read(options.queries)} if options.queries else {}
    os.chdir(tree)
    if options.sample:
        listing = subprocess.check_output([ripgrep, "--files", "--sort=path", "-0"])
        files = [Path(os.fsdecode(name)) for name in listing.split(b"\0")[:-1]]
        suites[f"sampled, seed {options.seed}"] = queries.sample(
            files, options.sample, options.seed
        )

    with private_daemon(binary) as tgrepd:
        measure_index(tgrepd, ripgrep, tree)
        with fff.FileFinder(tree, watch=False) as finder:
            while not finder.scan_progress.is_warmup_complete:
                time.sleep(0.05)
            peers = Peers(tgrepd, tgrepd.shim(tree), ripgrep, finder)
            for name, chosen in suites.items():
                compare(f"First {PAGE} matches: {name}", chosen, peers.first_page, options.runs)
                compare(f"All matches: {name}", chosen, peers.all_matches, options.runs)
            peers.shim.close()
        measure_overhead(tgrepd)
        if tgrep := os.environ.get("TGREP_BIN"):
            measure_tgrep(tgrepd, tree, tgrep, suites, options.runs)


if __name__ == "__main__":
    main()
