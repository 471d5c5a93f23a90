"""Scores and times `precision: compiler` on a repository, against the file that oracle.py made.

It trusts the repository in a private home, so its language server may run the repository's code.
Scores are as in call_graph.py. To time edits, it adds a line to a few files and puts each back.
"""

import random
import re
import statistics
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from call_graph import (
    call_when_built,
    common_arguments,
    edges_by_callees,
    edges_of,
    locate,
    open_shim,
    report,
)
from harness import Json, Shim, Tgrepd, milliseconds, print_table, private_daemon
from lsp import Point, Server, lines_of
from oracle import COMMANDS, RUST_OPTIONS, SUFFIXES, wait_until_ready
from oracle_format import Oracle, Place
from symbols import median_and_tail, time_call

EDITS = 20
BYTE_ORDER_MARK = "\ufeff".encode()


@contextmanager
def trusting_client(binary: Path, root: Path) -> Iterator[tuple[Tgrepd, Shim]]:
    with private_daemon(binary) as tgrepd:
        tgrepd.run("trust", str(root))
        with closing(open_shim(tgrepd, root)) as shim:
            call_when_built(shim, "repo_overview", {})
            yield tgrepd, shim


def symbol_at(place: Place) -> str:
    return f"{place[0]}:{place[1]}"


def precisely(place: Place) -> Json:
    return {"symbol": symbol_at(place), "precision": "compiler"}


def edges_by_callers(shim: Shim, oracle: Oracle) -> list[Json]:
    """Each callee counts only the reply about itself, though others may list its calls too."""
    places = oracle.callers | {callee for _, callee, _ in oracle.edges}
    return [
        edge
        for place in sorted(places)
        for edge in edges_of(shim, "find_callers", symbol_at(place), "compiler")
        if edge["kind"] == "constructs" or locate(oracle, edge["target"]) == place
    ]


def score(binary: Path, root: Path, oracle: Oracle, explain: int, kind: str) -> None:
    """A daemon for each tool, so that neither is helped by what the other found."""
    tools = {
        "find_callees": partial(edges_by_callees, precision="compiler"),
        "find_callers": partial(edges_by_callers),
    }
    for tool, collect in tools.items():
        with trusting_client(binary, root) as (_, shim):
            edges = collect(shim, oracle)
        precise = sum(edge["resolution"] == "compiler" for edge in edges)
        print(f"\n## {root.name}, {tool}: {precise} of {len(edges)} edges are the compiler's")
        report(root, oracle, edges, explain, kind)


def language_server(tgrepd: Tgrepd) -> Json:
    children = tgrepd.status()["roots"][0]["children"]
    server: Json = next(child for child in children if child["kind"] == "language-server")
    return server


def start_twin(tgrepd: Tgrepd, root: Path, files: Sequence[Path]) -> Server:
    """A second copy of the daemon's server. For C#, only the daemon knows the command."""
    language = next(name for name, suffix in SUFFIXES.items() if suffix == files[0].suffix)
    running = Path(f"/proc/{language_server(tgrepd)['pid']}/cmdline").read_text().split("\0")[:-1]
    options = RUST_OPTIONS if language == "rust" else {}
    server = Server(COMMANDS.get(language, running), root, options)
    if language == "typescript":
        # It searches only the projects of open files, and ours is shown all that may refer.
        listing = subprocess.check_output(["git", "ls-files", "-z", "*.ts"], cwd=root, text=True)
        files = [root / path for path in listing.split("\0") if path]
    for file in files:
        server.open(file, language)
    wait_until_ready(server, language, files)
    return server


def time_both(shim: Shim, twin: Server, root: Path, place: Place) -> tuple[float, float]:
    ours, reply = time_call(shim, "find_callers", precisely(place))
    symbol = reply["symbol"] or reply["candidates"][0]
    file, line = root / symbol["path"], symbol["line"] - 1
    name = rf"(?<![\w$]){re.escape(symbol['name'])}(?![\w$])"
    point = Point.after(file, line, re.split(name, lines_of(file)[line])[0])
    params = point.params() | {"context": {"includeDeclaration": True}}
    return ours, milliseconds(partial(twin.request, "textDocument/references", params))


def time_edit(shim: Shim, file: Path, callee: Place, path: str) -> float:
    """Moves a file's calls down a line, and requires the answer to show it."""

    def lines(reply: Json) -> list[int]:
        edges = (edge for edge in reply["edges"] if edge["path"] == path)
        return sorted(line for edge in edges for line in edge["lines"])

    question = precisely(callee) | {"limit": 400}
    before, original = call_when_built(shim, "find_callers", question), file.read_bytes()
    try:
        file.write_bytes(b"\n" + original.removeprefix(BYTE_ORDER_MARK))
        elapsed, after = time_call(shim, "find_callers", question)
    finally:
        file.write_bytes(original)
    # The oracle turns on all of Rust's features, so it has calls that a default build leaves out.
    is_precise = after["precision"] == before["precision"]
    if not is_precise or lines(after) != [line + 1 for line in lines(before)]:
        raise RuntimeError(f"the callers of {symbol_at(callee)} missed an edit to {path}")
    return elapsed


def time_questions(binary: Path, root: Path, oracle: Oracle, count: int, seed: int) -> None:
    chance = random.Random(seed)
    calls = sorted(edge[:2] for edge in oracle.edges if edge[2] == "calls")
    callees = sorted({callee for _, callee in calls})
    chance.shuffle(callees)
    # One symbol in each file warms both servers. It is not timed again.
    warming = {callee[0]: callee for callee in callees}
    fresh = [callee for callee in callees if callee not in warming.values()][:count]
    across_files = [(caller[0], callee) for caller, callee in calls if caller[0] != callee[0]]

    with trusting_client(binary, root) as (tgrepd, shim):
        first, _ = time_call(shim, "find_callers", precisely(callees[-1]))
        with closing(start_twin(tgrepd, root, [root / path for path in warming])) as twin:
            for place in warming.values():
                time_both(shim, twin, root, place)
            pairs = [time_both(shim, twin, root, place) for place in fresh]
        edits = [
            time_edit(shim, root / path, callee, path)
            for path, callee in chance.sample(across_files, min(EDITS, len(across_files)))
        ]
        server = language_server(tgrepd)

    ours, own = zip(*pairs, strict=True)
    added = statistics.median(through - direct for through, direct in pairs)
    print(f"\n## {root.name}: {len(pairs)} symbols; ms, as the median / 95th percentile")
    print_table(
        ["server", "first answer", "find_callers", "its own", "added", "after an edit", "MB"],
        [
            [
                server["name"],
                f"{first:.0f}",
                median_and_tail(ours),
                median_and_tail(own),
                f"{added:.2f}",
                median_and_tail(edits),
                f"{server['rssBytes'] / 1e6:.0f}",
            ]
        ],
    )


def main() -> None:
    parser = common_arguments(__doc__)
    parser.add_argument("--only", choices=["quality", "speed"])
    parser.add_argument("--symbols", type=int, default=100, help="how many to time")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    binary, root = options.tgrepd.resolve(), options.repository.resolve()
    oracle = Oracle.parse(options.oracle.read_text())
    if options.only != "speed":
        score(binary, root, oracle, options.explain, options.kind)
    if options.only != "quality":
        time_questions(binary, root, oracle, options.symbols, options.seed)


if __name__ == "__main__":
    main()
