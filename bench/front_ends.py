"""Times `tgrepd rg` and `tgrepd grep` beside the originals, and the cost of a hook."""

import argparse
import json
import os
import re
import shutil
import statistics
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from harness import (
    RELEASE_BINARY,
    Tgrepd,
    count_lines,
    geometric_mean,
    median_ms,
    milliseconds,
    print_table,
    private_daemon,
)
from queries import read
from startup import make_repository

SHELL_COMMAND = "cd 000 && rg -n x | head"


def program(name: str) -> str:
    found = shutil.which(name)
    if found is None:
        raise SystemExit(f"{name} is not on PATH")
    return found


def side_by_side(tgrepd: Tgrepd, words: Sequence[str], runs: int) -> tuple[float, float]:
    """Median times of ours and of the original, taken in turns."""
    commands = [[tgrepd.binary, *words], [program(words[0]), *words[1:]]]
    lines = {count_lines(command, tgrepd.env) for command in commands}
    assert len(lines) == 1, f"{words}: the outputs differ in length"
    turns = [
        [milliseconds(partial(count_lines, command, tgrepd.env)) for command in commands]
        for _ in range(runs)
    ]
    ours, real = (statistics.median(times) for times in zip(*turns, strict=True))
    return ours, real


def large_tree(tgrepd: Tgrepd, tree: Path, queries: Path) -> None:
    os.chdir(tree)
    tgrepd.run("index")
    rows, ratios = [], {"rg": list[float](), "grep": list[float]()}
    for query in read(queries):
        case, pattern = ["-i"] * query.ignore_case, query.pattern
        # grep has no `\d`, and no escape for a tab.
        extended = re.sub(r"\\d", "[0-9]", pattern).replace(r"\t", "\t")
        row = [pattern]
        for words in (["rg", "-n", *case, "-e", pattern], ["grep", "-rnE", *case, "-e", extended]):
            ours, real = side_by_side(tgrepd, words, 1 if words[0] == "grep" else 3)
            ratios[words[0]].append(real / ours)
            row += [f"{ours:.1f}", f"{real:.0f}"]
        rows.append(row)
    print_table(["Pattern", "tgrepd rg", "rg", "tgrepd grep", "grep"], rows)
    print({name: round(geometric_mean(values), 1) for name, values in ratios.items()})
    print(tgrepd.run("status", "--usage"))


def small_tree(tgrepd: Tgrepd, root: Path) -> None:
    make_repository(root, 100)
    os.chdir(root)
    tgrepd.run("index")
    searches = ["rg -n needle", "rg -in needle .", "grep -rn needle .", "grep -rniE nee.le ."]
    handed_over = ["rg -P needle 000/00000.c", "grep needle 000/00000.c"]
    rows = [
        [line, *(f"{ms:.2f}" for ms in side_by_side(tgrepd, line.split(), 101))]
        for line in searches + handed_over
    ]
    call = {"tool_name": "Bash", "cwd": str(root), "tool_input": {"command": SHELL_COMMAND}}
    payload = Path(tgrepd.home, "payload.json")
    payload.write_text(json.dumps(call | {"hook_event_name": "PreToolUse"}))
    for words in (["rewrite", SHELL_COMMAND], ["hook", "claude"]):
        run = partial(count_lines, [tgrepd.binary, *words], tgrepd.env, stdin=str(payload))
        rows.append([words[0], f"{median_ms(run, 101):.2f}", ""])
    print_table(["On 100 files", "tgrepd, ms", "Original, ms"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tgrepd", type=Path, default=RELEASE_BINARY)
    parser.add_argument("--tree", type=Path, help="a large Git work tree")
    parser.add_argument("--queries", type=Path, help="as for search.py")
    options = parser.parse_args()
    with private_daemon(options.tgrepd.resolve()) as tgrepd, tempfile.TemporaryDirectory() as small:
        queries = options.queries and options.queries.resolve()
        if options.tree:
            large_tree(tgrepd, options.tree, queries)
        small_tree(tgrepd, Path(small))


if __name__ == "__main__":
    main()
