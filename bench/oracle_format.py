"""The file in which a compiler's answers are kept."""

import json
from dataclasses import dataclass, field
from pathlib import Path

# A path from the repository's root, and the 1-based line of a declaration's name.
Place = tuple[str, int]


@dataclass
class Oracle:
    folder: str
    # Every function that was asked about, with or without a body.
    callers: set[Place] = field(default_factory=set)
    # Caller, callee and kind: "calls" ends at a function, and "constructs" at a type.
    edges: set[tuple[Place, Place, str]] = field(default_factory=set)
    # Other declarations of one thing: an overload's signature, or a part of a partial type.
    aliases: dict[Place, Place] = field(default_factory=dict)
    # The type that each constructor makes.
    constructors: dict[Place, Place] = field(default_factory=dict)

    def write(self, file: Path) -> None:
        document = {
            "folder": self.folder,
            "callers": sorted(self.callers),
            "edges": sorted([*caller, *callee, kind] for caller, callee, kind in self.edges),
            "aliases": sorted([*one, *other] for one, other in self.aliases.items()),
            "constructors": sorted([*one, *other] for one, other in self.constructors.items()),
        }
        file.write_text(json.dumps(document) + "\n")

    @staticmethod
    def parse(text: str) -> "Oracle":
        document = json.loads(text)
        return Oracle(
            document["folder"],
            {(path, line) for path, line in document["callers"]},
            {((row[0], row[1]), (row[2], row[3]), row[4]) for row in document["edges"]},
            {(row[0], row[1]): (row[2], row[3]) for row in document["aliases"]},
            {(row[0], row[1]): (row[2], row[3]) for row in document["constructors"]},
        )
