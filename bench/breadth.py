"""Times each kind of search beside ripgrep, and each tool through each interface, on any trees.

Queries are drawn from the tree. It touches up to 5,000 of a tree's files, and changes no content.
The pi plugin needs Node.js 24, and `npm ci` in `plugins`.
"""

import argparse
import http.client
import json
import os
import random
import re
import shlex
import shutil
import statistics
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import queries
from call_graph import call_when_built, open_shim
from harness import (
    RELEASE_BINARY,
    Json,
    Shim,
    Tgrepd,
    count_lines,
    geometric_mean,
    median_ms,
    milliseconds,
    print_table,
    private_daemon,
)

PAGE = 200
RUNS = 3
UNREADY_RUNS = 5
CHANGED_FILES = 5000
PI_HOST = Path(__file__).resolve().with_name("pi.mts")


@dataclass
class Search:
    kind: str
    pattern: str
    # The same choices, as the tool's arguments and as ripgrep's flags.
    arguments: Json = field(default_factory=dict)
    flags: Sequence[str] = ()


class Pi:
    """The plugin, in a Node.js process that has loaded pi."""

    def __init__(self, tgrepd: Tgrepd) -> None:
        # The plugin looks for the binary on PATH, by its usual name.
        folder = tgrepd.home / "path"
        folder.mkdir()
        (folder / "tgrepd").symlink_to(tgrepd.binary)
        own = {"PATH": f"{folder}:{tgrepd.env['PATH']}", "PI_CODING_AGENT_DIR": str(folder)}
        env = tgrepd.env | own | {"PI_OFFLINE": "1"}
        self.process = subprocess.Popen(
            ["node", PI_HOST], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        assert self.process.stdin and self.process.stdout
        self.input, self.output = self.process.stdin, self.process.stdout
        self.call("bash", {"command": "true"})

    def call(self, tool: str, arguments: Json) -> Json:
        print(json.dumps({"tool": tool, "input": arguments}), file=self.input, flush=True)
        reply: Json = json.loads(self.output.readline())
        if reply.get("engine") == "builtin":
            raise RuntimeError("the plugin fell back to pi's own grep")
        return reply

    def time(self, tool: str, arguments: Json, runs: int = RUNS) -> float:
        return median_ms(partial(self.call, tool, arguments), runs)

    def close(self) -> None:
        self.input.close()
        self.process.wait()


class Interfaces:
    """The ways to call a tool. Each gives the time in ms."""

    def __init__(self, tgrepd: Tgrepd, tree: Path) -> None:
        self.tgrepd, self.shim = tgrepd, open_shim(tgrepd, tree)
        endpoint = json.loads(tgrepd.run("http", "--json"))
        self.http = http.client.HTTPConnection(endpoint["url"].removeprefix("http://"))
        self.headers = {"Authorization": f"Bearer {endpoint['token']}"}

    def by_shim(self, tool: str, arguments: Json) -> float:
        request = Shim.request("tools/call", {"name": tool, "arguments": arguments})
        return median_ms(partial(self.shim.exchange, request), RUNS)

    def by_http(self, tool: str, arguments: Json) -> float:
        def post() -> None:
            self.http.request("POST", f"/api/tools/{tool}", json.dumps(arguments), self.headers)
            self.http.getresponse().read()

        # The daemon closes a connection that has been idle.
        self.http.close()
        return median_ms(post, RUNS)

    def by_command(self, tool: str, arguments: Json) -> float:
        command = [self.tgrepd.binary, "call", tool, json.dumps(arguments)]
        return median_ms(partial(count_lines, command, self.tgrepd.env), RUNS)


def searches(files: Sequence[Path], each: int, seed: int) -> list[Search]:
    chance, sampled = random.Random(seed), queries.sample(files, each, seed)
    found = [
        Search(query.kind, query.pattern, {"ignoreCase": True}, ["-i"])
        if query.ignore_case
        else Search(query.kind, query.pattern)
        for query in sampled
    ]
    names = [query.pattern for query in queries.sample(files, 30, seed + 1)[:30]]
    for name in names[:each]:
        file = chance.choice([file for file in files if file.suffix and file.parent.name])
        glob, wide = f"*{file.suffix}", "|".join(chance.sample(names, 20))
        found += [
            Search("short", name[1:3]),
            Search("non-ASCII", chance.choice(["é", "ü", "→", "日本", "ж", "µs", "©"])),
            Search("wide alternation", wide),
            Search("multi-line", rf"{re.escape(name)}.*\n\s*\w", {"multiline": True}, ["-U"]),
            Search("context", name, {"context": 3}, ["-C3"]),
            Search("glob", name[:6], {"glob": glob}, ["-g", glob]),
            Search("sub-folder", name[:6], {"path": file.parts[0]}, ["--", file.parts[0]]),
        ]
    return found


def means(rows: dict[str, list[list[float]]]) -> Iterator[tuple[str, list[float]]]:
    """The geometric mean of each column, for each kind of search and then for all."""
    everything = [times for group in rows.values() for times in group]
    for kind, group in (rows | {"**all**": everything}).items():
        yield kind, [geometric_mean(column) for column in zip(*group, strict=True)]


def time_searches(ways: Interfaces, ripgrep: str, chosen: Sequence[Search]) -> None:
    """Each cell is our time, and how many times as fast that is as ripgrep."""
    rows: dict[str, list[list[float]]] = {}
    for search in chosen:
        flags, env = ["-n", "-e", search.pattern, *search.flags], ways.tgrepd.env
        like_tool = [ripgrep, "--hidden", "--crlf", "-g", "!.git", *flags]
        arguments = {"pattern": search.pattern} | search.arguments
        times = [
            ways.by_shim("tgrep_search", arguments),
            ways.by_http("tgrep_search", arguments),
            milliseconds(partial(count_lines, like_tool, env, PAGE)),
            median_ms(partial(count_lines, [ways.tgrepd.binary, "search", *flags], env), RUNS),
            milliseconds(partial(count_lines, [ripgrep, *flags], env)),
        ]
        rows.setdefault(search.kind, []).append(times)

    def cells(times: Sequence[float]) -> list[str]:
        shim, over_http, first, command, whole = times
        pairs = [(shim, first), (over_http, first), (command, whole)]
        return [f"{ours:.1f} ({theirs / ours:.1f}x)" for ours, theirs in pairs]

    print_table(
        ["search", f"first {PAGE}: shim", "HTTP", "all: command"],
        ([kind, *cells(times)] for kind, times in means(rows)),
    )


def time_plugin(ways: Interfaces, ripgrep: str, chosen: Sequence[Search]) -> None:
    """pi's own grep is ripgrep, started from Node.js. Neither tool searches across lines."""
    pi = Pi(ways.tgrepd)
    rows: dict[str, list[list[float]]] = {}
    for search in (search for search in chosen if "multiline" not in search.arguments):
        flags = ["--hidden", "-n", "-e", search.pattern, *search.flags]
        arguments = {"pattern": search.pattern} | search.arguments
        times = [
            ways.by_shim("tgrep_search", arguments),
            pi.time("grep", arguments | {"limit": PAGE}),
            pi.time("builtin", arguments | {"limit": PAGE}, runs=1),
            milliseconds(partial(count_lines, [ripgrep, *flags], ways.tgrepd.env, PAGE)),
        ]
        rows.setdefault(search.kind, []).append(times)
    print_table(
        [f"first {PAGE}, ms", "shim", "pi plugin", "pi's own grep", "ripgrep"],
        ([kind, *(f"{time:.1f}" for time in times)] for kind, times in means(rows)),
    )
    command = shlex.join(["grep", "-rn", "-e", chosen[0].pattern, "."])
    if pi.call("bash", {"command": command})["command"] == command:
        raise RuntimeError(f"the plugin did not rewrite {command}")
    searching, other = (pi.time("bash", {"command": it}, runs=15) for it in (command, "make test"))
    print(f"\nThe plugin delays a shell search by {searching:.1f} ms,")
    print(f"and another shell command by {other:.1f} ms.")
    pi.close()


def time_tools(ways: Interfaces, files: Sequence[Path], seed: int) -> None:
    ask, chance = partial(call_when_built, ways.shim), random.Random(seed)
    print(f"\nSymbols took {milliseconds(lambda: ask('search_symbols', {'query': 'x'})):.0f} ms,")
    print(f"and ranking {milliseconds(lambda: ask('search_code', {'query': 'x'})):.0f} ms more.")
    symbols = []
    for letters in ("re", "in", "er", "at"):
        found = ask("search_symbols", {"query": letters, "kind": "function", "limit": 200})
        symbols += found["symbols"]

    def by_id(symbol: Json) -> Json:
        return {"symbol": symbol["id"]}

    words = [query.pattern for query in queries.sample(files, 10, seed) if query.kind == "phrase"]
    tools: dict[str, Callable[[Json], Json]] = {
        "tgrep_status": lambda _: {},
        "list_repositories": lambda _: {},
        "list_files": lambda symbol: {"glob": f"*{Path(symbol['path']).suffix}"},
        "get_source": lambda symbol: {"filePath": symbol["path"]},
        "file_outline": lambda symbol: {"filePath": symbol["path"]},
        "search_symbols": lambda symbol: {"query": symbol["name"]},
        "search_code": lambda _: {"query": chance.choice(words)},
        "graph_search": lambda _: {"query": chance.choice(words)},
        "repo_overview": lambda _: {},
        **dict.fromkeys(["get_symbol", "find_callers", "find_callees", "find_references"], by_id),
        **dict.fromkeys(["get_graph", "blast_radius"], by_id),
    }

    def row(tool: str) -> list[str]:
        calls = [tools[tool](symbol) for symbol in chance.sample(symbols, min(7, len(symbols)))]
        for arguments in calls:
            ask(tool, arguments)
        timers = [ways.by_shim, ways.by_http, ways.by_command]
        times = [[timer(tool, arguments) for arguments in calls] for timer in timers]
        return [tool, *(f"{statistics.median(it):.1f}" for it in times), f"{max(times[0]):.1f}"]

    print_table(["tool, ms", "shim", "HTTP", "command", "shim's slowest"], map(row, tools))


def time_unready(tgrepd: Tgrepd, ripgrep: str, pattern: str, changed: Sequence[Path]) -> None:
    """One search as a command, in each state in which the index cannot help at once."""

    def change_files() -> None:
        tgrepd.run("index")
        for file in changed:
            file.touch()

    def stop() -> None:
        tgrepd.run("index", "--rebuild")
        tgrepd.run("stop")

    def forget() -> None:
        tgrepd.run("stop")
        shutil.rmtree(tgrepd.home / "index")

    def hold() -> None:
        tgrepd.run("stop", "--hold")

    def row(state: str, prepare: Callable[[], None]) -> list[str]:
        def once(*program: str) -> float:
            return milliseconds(partial(count_lines, [*program, "-e", pattern], tgrepd.env))

        times = []
        for _ in range(UNREADY_RUNS):
            prepare()
            ours = once(tgrepd.binary, "search")
            # So that ripgrep does not share the cores with a build.
            tgrepd.run("start")
            tgrepd.run("index")
            tgrepd.run("stop")
            times.append((ours, once(ripgrep)))
        ours, theirs = map(statistics.median, zip(*times, strict=True))
        return [state, f"{ours:.1f} ({theirs / ours:.1f}x)"]

    states = {
        f"right after {len(changed)} files changed": change_files,
        "no daemon, saved index": stop,
        "no daemon, no index": forget,
        "a scan, with the daemon on hold": hold,
    }
    print_table(["state", "command"], (row(*state) for state in states.items()))


def measure(binary: Path, ripgrep: str, tree: Path, options: argparse.Namespace) -> None:
    os.chdir(tree)
    listing = subprocess.check_output([ripgrep, "--files", "--sort=path", "-0"])
    files = [Path(os.fsdecode(name)) for name in listing.split(b"\0")[:-1]]
    chosen = searches(files, options.each, options.seed)
    print(f"\n## {tree.name}: {len(files)} files, seed {options.seed}")
    with private_daemon(binary) as tgrepd:
        changed = random.Random(options.seed).sample(files, min(CHANGED_FILES, len(files)))
        time_unready(tgrepd, ripgrep, chosen[0].pattern, changed)
        # HTTP serves only registered roots. Those are built as soon as the daemon starts.
        tgrepd.run("open")
        tgrepd.run("index")
        ways = Interfaces(tgrepd, tree)
        time_searches(ways, ripgrep, chosen)
        time_plugin(ways, ripgrep, chosen)
        if not options.searches_only:
            time_tools(ways, files, options.seed)
        ways.shim.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trees", type=Path, nargs="+")
    parser.add_argument("--each", type=int, default=2, help="queries of each kind")
    parser.add_argument("--seed", type=int, default=random.randrange(10_000))
    parser.add_argument("--searches-only", action="store_true")
    parser.add_argument("--tgrepd", type=Path, default=RELEASE_BINARY)
    options = parser.parse_args()
    ripgrep = shutil.which("rg") or parser.error("rg is not on PATH")
    binary = options.tgrepd.resolve()
    for tree in [tree.resolve() for tree in options.trees]:
        measure(binary, ripgrep, tree, options)


if __name__ == "__main__":
    main()
