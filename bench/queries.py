"""Queries read from a file, or sampled from the tree that is searched."""

import csv
import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$]")
NO_LITERAL = [
    r"\b[0-9a-f]{32}\b",
    r"\d{4}-\d{2}-\d{2}",
    r"\b[A-Z]{20,}\b",
    r"\d+\.\d+\.\d+\.\d+",
    r"[a-z]{4}[A-Z]{4}\d",
    r"^.{300,}$",
    r"\p{Han}\p{Hiragana}",
    r"\w{90}",
    r"[ \t]{2}$",
]


@dataclass(frozen=True)
class Query:
    kind: str
    ignore_case: bool
    pattern: str

    @property
    def is_literal(self) -> bool:
        return not SPECIAL.search(self.pattern)

    @property
    def flags(self) -> list[str]:
        return ["-n", "-i" if self.ignore_case else "-s", "-e", self.pattern]


def read(path: Path) -> list[Query]:
    """A header and then rows of class, ignore_case (0 or 1) and pattern, between tabs."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [Query(row["class"], row["ignore_case"] == "1", row["pattern"]) for row in rows]


def sample(files: Sequence[Path], each: int, seed: int) -> list[Query]:
    """Takes `each` queries of every class, each from a random place in a random file."""
    rng = random.Random(seed)

    def found(shape: str) -> Iterator[re.Match[str]]:
        for _ in range(10_000):
            text = rng.choice(files).read_bytes()[:200_000].decode(errors="replace")
            if "\0" not in text and (matches := list(re.finditer(shape, text, re.ASCII))):
                yield rng.choice(matches)

    names, words = found(r"\b[A-Za-z_]\w{11,39}\b"), found(r"\b[A-Za-z]{4,8}\b")
    phrases = found(r"\b[a-z]{3,} [a-z]{2,} [a-z]{3,}\b")
    calls = found(r"\b([A-Za-z_]{4})\w*(\w{4})\(")

    def regex() -> str:
        start, end = next(calls).groups()
        return rng.choice([rf"\b{start}\w*{end}\(", rf"{start}.*{end}\(", rf"\w+{end}\(\w+, "])

    makers: dict[str, Callable[[], str]] = {
        "identifier": lambda: next(names)[0],
        "word": lambda: next(words)[0],
        "phrase": lambda: next(phrases)[0],
        "case": lambda: next(names)[0].lower(),
        "alternation": lambda: "|".join(next(names)[0] for _ in range(3)),
        "regex": regex,
    }
    queries = [
        Query(kind, kind == "case", make()) for kind, make in makers.items() for _ in range(each)
    ]
    shapes = rng.sample(NO_LITERAL, min(each, len(NO_LITERAL)))
    return queries + [Query("no-literal", False, pattern) for pattern in shapes]
