"""Scores tgrepd's call graph against a compiler's, which oracle.py recorded.

The unit is a distinct (caller, callee) pair of functions or methods, where the oracle asked about
the caller. Precision is the share of our pairs that the oracle has, and recall the share of its
pairs that we have. Every edge counts, whatever its resolution; a call that we leave ambiguous is
no edge, so it is missed. Constructions are scored apart, as (caller, type) pairs.

Three differences of convention are tolerated. An overload's signature stands for its
implementation, and a symbol may be placed on its decorator's line. A pair whose callee the oracle
cannot name (outside its files, compiled out, or no function to it) is set aside, and the report
also gives the precision with all of those counted as false.
"""

import argparse
import json
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from harness import RELEASE_BINARY, Json, Shim, Tgrepd, print_table, private_daemon
from oracle_format import Oracle, Place

Pair = tuple[Place, Place]

PAGE = 400


@dataclass
class Answer:
    """Our pairs of one kind, each with the first edge that gave it."""

    pairs: dict[Pair, Json] = field(default_factory=dict)
    set_aside: dict[Pair, Json] = field(default_factory=dict)


def call(shim: Shim, tool: str, arguments: Json) -> Json:
    request = Shim.request("tools/call", {"name": tool, "arguments": arguments})
    reply = json.loads(shim.exchange(request))
    if "error" in reply or reply["result"].get("isError"):
        raise RuntimeError(f"{tool} {arguments}: {reply}")
    structured: Json = reply["result"]["structuredContent"]
    return structured


def open_shim(tgrepd: Tgrepd, root: Path) -> Shim:
    return Shim([tgrepd.binary, "mcp", "--tools", "all"], root, tgrepd.env)


def call_when_built(shim: Shim, tool: str, arguments: Json) -> Json:
    while (reply := call(shim, tool, arguments)).get("building"):
        time.sleep(0.01)
    return reply


def edges_of(shim: Shim, tool: str, symbol: str, precision: str) -> Iterator[Json]:
    arguments: Json = {"symbol": symbol, "limit": PAGE, "precision": precision}
    nodes: dict[str, Json] = {}
    while True:
        reply = call_when_built(shim, tool, arguments)
        nodes |= {node["id"]: node for node in reply["nodes"]}
        for edge in reply["edges"]:
            yield edge | {"source": nodes[edge["sourceId"]], "target": nodes[edge["targetId"]]}
        if not reply.get("nextCursor"):
            return
        arguments["cursor"] = reply["nextCursor"]


def edges_by_callees(shim: Shim, oracle: Oracle, precision: str) -> list[Json]:
    files = sorted({f"{path}#" for path, _ in oracle.callers})
    return [edge for file in files for edge in edges_of(shim, "find_callees", file, precision)]


def edges_through_shim(binary: Path, root: Path, oracle: Oracle, precision: str) -> list[Json]:
    with private_daemon(binary) as tgrepd:
        if precision == "compiler":
            tgrepd.run("trust", str(root))
        shim = open_shim(tgrepd, root)
        call_when_built(shim, "repo_overview", {})
        edges = edges_by_callees(shim, oracle, precision)
        shim.close()
    return edges


def locate(oracle: Oracle, symbol: Json) -> Place:
    """Where the oracle has a symbol: at its name, or at a decorator above the name."""
    path, line = symbol["path"], symbol["line"]
    for place in ((path, each) for each in range(line, symbol["startLine"] - 1, -1)):
        if place in oracle.aliases:
            return oracle.aliases[place]
        if place in oracle.callers:
            return place
    return path, line


def answers(oracle: Oracle, edges: Iterable[Json]) -> dict[str, Answer]:
    found = {"calls": Answer(), "constructs": Answer()}
    paths = {path for path, _ in oracle.callers} | {callee[0] for _, callee, _ in oracle.edges}
    for edge in edges:
        caller, callee = locate(oracle, edge["source"]), locate(oracle, edge["target"])
        if edge["kind"] not in found or caller not in oracle.callers:
            continue
        if edge["kind"] == "constructs":
            callee, known = oracle.constructors.get(callee, callee), callee[0] in paths
        else:
            known = callee in oracle.callers
        answer = found[edge["kind"]]
        (answer.pairs if known else answer.set_aside).setdefault((caller, callee), edge)
    return found


def share(part: int, whole: int) -> str:
    return f"{part / whole:.3f}" if whole else "-"


def score(kind: str, answer: Answer, truth: set[Pair]) -> list[str]:
    ours, aside, agreed = len(answer.pairs), len(answer.set_aside), len(truth & set(answer.pairs))
    counts = [str(count) for count in (len(truth), ours, agreed, aside)]
    ratios = [share(agreed, ours), share(agreed, len(truth))]
    return [kind, *ratios, *counts, share(agreed, ours + aside)]


@cache
def read_lines(file: Path) -> list[str]:
    return file.read_text(errors="replace").split("\n")


@dataclass
class Explainer:
    root: Path
    names: dict[Place, str]
    limit: int

    def text(self, place: Place) -> str:
        return read_lines(self.root / place[0])[place[1] - 1].strip()

    def quote(self, label: str, place: Place) -> None:
        print(f"    {label:7}{place[0]}:{place[1]}: {self.text(place)[:140]}")

    def name(self, place: Place) -> str:
        """Our name for a declaration, or else the word before its parameters."""
        words = re.findall(
            r"([\w$]+)\s*(?:<[\w, ]*>|<\w+ extends.*>|<\w+:.*>|\[[^(]*\])?\(", self.text(place)
        )
        guesses = (word for word in words if word not in ("func", "pub"))
        return self.names.get(place) or next(guesses, self.text(place))

    def likely_site(self, caller: Place, name: str) -> Place:
        """The oracle keeps no call sites: this is the first mention from the caller onwards."""
        path, start = caller
        lines = enumerate(read_lines(self.root / path)[start - 1 :], start)
        mention = re.compile(rf"(?<![\w$]){re.escape(name)}[(<:]")
        # On the caller's own line, its name comes before the first parenthesis.
        rests = ((at, line.partition("(")[2] if at == start else line) for at, line in lines)
        mentions = (at for at, rest in rests if mention.search(rest))
        return path, next(mentions, start)

    def show(self, title: str, pairs: set[Pair], edges: dict[Pair, Json]) -> None:
        groups: dict[str, list[Pair]] = defaultdict(list)
        for pair in sorted(pairs):
            groups[self.name(pair[1])].append(pair)
        ordered = sorted(groups.items(), key=lambda group: -len(group[1]))
        print(f"\n## {title}: {len(pairs)}")
        # A few of each name, so that one name does not fill the list.
        left, each = self.limit, max(3, self.limit // max(1, len(groups)))
        for name, group in ordered:
            if left <= 0:
                break
            print(f"\n{name}: {len(group)}")
            for caller, callee in group[: min(each, left)]:
                left -= 1
                self.quote("caller", caller)
                if edge := edges.get((caller, callee)):
                    self.quote("site", (edge.get("path", caller[0]), edge["lines"][0]))
                else:
                    self.quote("site?", self.likely_site(caller, name))
                self.quote("callee", callee)
                print(f"    by {edge.get('resolution')}\n" if edge else "")

    def explain(self, answer: Answer, truth: set[Pair]) -> None:
        ways = {pair: str(edge.get("resolution")) for pair, edge in answer.pairs.items()}
        right = Counter(way for pair, way in ways.items() if pair in truth)
        print_table(
            ["resolution", "pairs", "false", "precision"],
            (
                [way, str(count), str(count - right[way]), share(right[way], count)]
                for way, count in Counter(ways.values()).most_common()
            ),
        )
        self.show("False", set(answer.pairs) - truth, answer.pairs)
        self.show("Missed", truth - set(answer.pairs), {})
        self.show("Set aside", set(answer.set_aside), answer.set_aside)


def report(root: Path, oracle: Oracle, edges: list[Json], explain: int, explained: str) -> None:
    found = answers(oracle, edges)
    truths = {kind: {edge[:2] for edge in oracle.edges if edge[2] == kind} for kind in found}
    print_table(
        ["", "precision", "recall", "oracle", "ours", "agreed", "set aside", "precision with them"],
        (score(kind, found[kind], truth) for kind, truth in truths.items() if truth),
    )
    if explain:
        symbols = (edge[end] for edge in edges for end in ("source", "target"))
        names = {locate(oracle, symbol): symbol["name"] for symbol in symbols}
        Explainer(root, names, explain).explain(found[explained], truths[explained])


def common_arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("repository", type=Path)
    parser.add_argument("oracle", type=Path)
    parser.add_argument("--explain", type=int, default=0, metavar="N", help="pairs to show")
    parser.add_argument("--kind", choices=["calls", "constructs"], default="calls", help="of those")
    parser.add_argument("--tgrepd", type=Path, default=RELEASE_BINARY)
    return parser


def main() -> None:
    parser = common_arguments(__doc__)
    parser.add_argument("--edges", type=Path, help="JSON lines to score, instead of the daemon's")
    parser.add_argument("--precision", choices=["syntax", "compiler"], default="syntax")
    options = parser.parse_args()
    root, oracle = options.repository.resolve(), Oracle.parse(options.oracle.read_text())
    if options.edges:
        edges = [json.loads(line) for line in options.edges.read_text().split("\n") if line]
    else:
        edges = edges_through_shim(options.tgrepd.resolve(), root, oracle, options.precision)
    print(f"## {root.name}: {oracle.folder}, {len(oracle.callers)} callers")
    report(root, oracle, edges, options.explain, options.kind)


if __name__ == "__main__":
    main()
