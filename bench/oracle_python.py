"""Call edges for Python: `ast` finds the call sites, and pyright says what each one names."""

import ast
from collections.abc import Iterator, Sequence
from pathlib import Path

from lsp import Point, Server, lines_of
from oracle_format import Oracle, Place

Definition = ast.FunctionDef | ast.AsyncFunctionDef


def call_sites(node: ast.AST, owner: Definition | None) -> Iterator[tuple[Definition, ast.expr]]:
    """Decorators and default values run in the function around the one that they belong to."""
    if owner and isinstance(node, ast.Call) and isinstance(node.func, ast.Name | ast.Attribute):
        yield owner, node.func
    for child in ast.iter_child_nodes(node):
        inside = node if isinstance(node, Definition) and child in node.body else owner
        yield from call_sites(child, inside)


def last_character(file: Path, name: ast.expr) -> Point:
    assert name.end_lineno
    before = lines_of(file)[name.end_lineno - 1].encode()[: name.end_col_offset].decode()
    return Point.after(file, name.end_lineno - 1, before[:-1])


def is_overload(function: Definition) -> bool:
    return any(ast.unparse(each).split(".")[-1] == "overload" for each in function.decorator_list)


def declare(oracle: Oracle, path: str, tree: ast.Module) -> Iterator[tuple[Place, str, str]]:
    """Yields each function and class with its name, and the kind of an edge to it."""
    signatures: dict[str, list[Place]] = {}
    nodes = [node for node in ast.walk(tree) if isinstance(node, Definition | ast.ClassDef)]
    for node in sorted(nodes, key=lambda node: node.lineno):
        place = path, node.lineno
        if isinstance(node, ast.ClassDef):
            yield place, node.name, "constructs"
            for member in node.body:
                if isinstance(member, Definition) and member.name in ("__init__", "__new__"):
                    oracle.constructors[path, member.lineno] = place
            continue
        yield place, node.name, "calls"
        if is_overload(node):
            signatures.setdefault(node.name, []).append(place)
        else:
            oracle.callers.add(place)
            oracle.aliases |= dict.fromkeys(signatures.pop(node.name, []), place)


def ask(server: Server, root: Path, folder: str, files: Sequence[Path]) -> Oracle:
    oracle = Oracle(folder)
    trees = {str(file.relative_to(root)): ast.parse(file.read_text()) for file in files}
    kinds = {
        (place, name): kind
        for path, tree in trees.items()
        for place, name, kind in declare(oracle, path, tree)
    }
    for path, tree in trees.items():
        for owner, name in call_sites(tree, None):
            for found in server.definitions(last_character(root / path, name)):
                if found.file not in files:
                    continue
                # The name matters: a called parameter can be on the line of its function's name.
                callee = found.place(root)
                if kind := kinds.get((callee, found.word())):
                    callee = oracle.aliases.get(callee, callee)
                    oracle.edges.add(((path, owner.lineno), callee, kind))
    return oracle
