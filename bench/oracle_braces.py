"""Call edges for Go, Rust and TypeScript, from the definition of each name that looks called.

Call hierarchies leave calls out: rust-analyzer's those in a macro's arguments, and TypeScript's
those to a property that holds an arrow function.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import Json
from lsp import Point, Server, lines_of, point_of
from oracle_format import Oracle, Place

# The protocol's symbol kinds.
CLASS, METHOD, PROPERTY, FIELD, CONSTRUCTOR = 5, 6, 7, 8, 9
FUNCTION, VARIABLE, CONSTANT = 12, 13, 14
FUNCTIONS = {METHOD, CONSTRUCTOR, FUNCTION}
# What may be a named function in TypeScript, as in `const f = () => 1`.
HOLDERS = {PROPERTY, FIELD, VARIABLE, CONSTANT}

CALLED_NAMES = {
    "go": re.compile(r"\w+(?=[(\[])"),
    "rust": re.compile(r"\w+(?=\(|::<)"),
    "typescript": re.compile(r"[\w$#]+(?=(!|\?\.)?(<.*>)?[(`]|<$)"),
}
AFTER_NEW = re.compile(r"\bnew [\w$.]*$")
COMMENT = re.compile(r"\s*(//|/\*\*|\* )")
# Asked for these methods of Rust's library, rust-analyzer jumps on to the function behind them.
FORWARDED = {"into": "from", "try_into": "try_from", "to_string": "fmt", "parse": "from_str"}


@dataclass
class Function:
    name: Point
    start: Point
    end: Point


def flatten(symbols: Sequence[Json]) -> Iterator[Json]:
    for symbol in symbols:
        yield symbol
        yield from flatten(symbol.get("children") or [])


def overloads(file: Path, siblings: Sequence[Json]) -> Iterator[tuple[Json, Json]]:
    """Pairs each TypeScript signature with the last declaration of its run: the implementation."""
    last = None
    for symbol in reversed(siblings):
        yield from overloads(file, symbol.get("children") or [])
        has_body = lines_of(file)[symbol["range"]["end"]["line"]].rstrip().endswith("}")
        is_named = name_of(file, symbol).word() == symbol["name"]
        if symbol["kind"] not in FUNCTIONS or not is_named:
            last = None
        elif last and last["name"] == symbol["name"] and not has_body:
            yield symbol, last
        else:
            last = symbol


def name_of(file: Path, symbol: Json) -> Point:
    return point_of(file.as_uri(), symbol["selectionRange"]["start"])


def assigned_value(name: Point) -> Point | None:
    """TypeScript may give the arrow function in `name = () => 1` as a call's definition."""
    line = lines_of(name.file)[name.line]
    assignment = re.search(rf"{re.escape(name.word())} = (?=[(<]|async )", line)
    return Point.after(name.file, name.line, line[: assignment.end()]) if assignment else None


class Asker:
    def __init__(self, server: Server, root: Path, folder: str, language: str) -> None:
        self.server, self.root, self.language = server, root, language
        self.oracle = Oracle(folder)
        # By the position of the name: a called parameter can be on the same line.
        self.functions: dict[Point, Place] = {}
        self.classes: dict[Point, Place] = {}

    def ask(self, files: Sequence[Path]) -> Oracle:
        declared = {file: list(self.declare(file)) for file in files}
        for file, functions in declared.items():
            for site, name, is_new in self.call_sites(file):
                around = [each for each in functions if each.start <= site < each.end]
                if around and site not in self.functions:
                    caller = max(around, key=lambda each: each.start).name.place(self.root)
                    self.bind(caller, site, name, is_new)
        return self.oracle

    def bind(self, caller: Place, site: Point, name: str, is_new: bool) -> None:
        targets, kind = (self.classes, "constructs") if is_new else (self.functions, "calls")
        for found in self.server.definitions(site):
            if found not in targets:
                continue
            if self.language != "rust" or FORWARDED.get(name) != found.word():
                self.oracle.edges.add((caller, targets[found], kind))

    def call_sites(self, file: Path) -> Iterator[tuple[Point, str, bool]]:
        for number, line in enumerate(lines_of(file)):
            if not COMMENT.match(line):
                for name in CALLED_NAMES[self.language].finditer(line):
                    before = line[: name.start()]
                    yield Point.after(file, number, before), name[0], bool(AFTER_NEW.search(before))

    def is_function(self, file: Path, symbol: Json) -> bool:
        """Whether a call hierarchy can start there: not at a lambda, nor in compiled-out code."""
        if symbol["kind"] == CONSTRUCTOR:
            return True
        kinds = FUNCTIONS | HOLDERS if self.language == "typescript" else FUNCTIONS
        if symbol["kind"] not in kinds:
            return False
        name = name_of(file, symbol)
        items = self.server.request("textDocument/prepareCallHierarchy", name.params()) or []
        return any(
            item["kind"] != CLASS and name_of(file, item).line == name.line for item in items
        )

    def declare(self, file: Path) -> Iterator[Function]:
        uri = file.as_uri()
        params = {"textDocument": {"uri": uri}}
        symbols = self.server.request("textDocument/documentSymbol", params) or []
        pairs = overloads(file, symbols) if self.language == "typescript" else iter(())
        signatures = {name_of(file, one): name_of(file, last) for one, last in pairs}
        for signature, last in signatures.items():
            self.functions[signature] = last.place(self.root)
            self.oracle.aliases[signature.place(self.root)] = last.place(self.root)
        for symbol in flatten(symbols):
            name = name_of(file, symbol)
            place = name.place(self.root)
            if symbol["kind"] == CLASS:
                self.classes[name] = place
                for member in symbol.get("children") or []:
                    if member["kind"] == CONSTRUCTOR:
                        self.oracle.constructors[name_of(file, member).place(self.root)] = place
            elif name in signatures.values() or (
                name not in signatures and self.is_function(file, symbol)
            ):
                self.functions[name] = place
                self.oracle.callers.add(place)
                if self.language == "typescript" and (value := assigned_value(name)):
                    self.functions[value] = place
                start, end = (point_of(uri, symbol["range"][side]) for side in ("start", "end"))
                yield Function(name, start, end)
