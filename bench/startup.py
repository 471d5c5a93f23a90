"""Times a shim's start with the daemon running, and the first search from nothing."""

import argparse
import random
import statistics
import tempfile
from pathlib import Path

from harness import RELEASE_BINARY, Shim, Tgrepd, milliseconds, print_table, private_daemon

RUNS = 21


def make_repository(root: Path, files: int) -> None:
    """Files of about 10 KB, of which only the last holds `needle`."""
    seeded = random.Random(1)
    words = ["".join(seeded.choices("abcdefghijklmopqrstu_", k=8)) for _ in range(5000)]
    (root / ".git").mkdir()
    for number in range(files):
        file = root / f"{number // 25:03}/{number:05}.c"
        file.parent.mkdir(exist_ok=True)
        lines = [" ".join(seeded.choices(words, k=5)) for _ in range(230)]
        file.write_text("\n".join(lines + ["needle"] * (number == files - 1)) + "\n")


def initialize_ms(tgrepd: Tgrepd, root: Path) -> float:
    shims: list[Shim] = []
    took = milliseconds(lambda: shims.append(tgrepd.shim(root)))
    shims[0].close()
    return took


def search_through_shim(tgrepd: Tgrepd, root: Path) -> None:
    shim = tgrepd.shim(root)
    assert shim.search({"pattern": "needle"})["returned"] == 1
    shim.close()


def search_as_command(tgrepd: Tgrepd, root: Path) -> None:
    assert tgrepd.run("search", "needle", str(root)).count("\n") == 1


def first_search_ms(binary: Path, root: Path, through_shim: bool) -> float:
    search = search_through_shim if through_shim else search_as_command
    with private_daemon(binary) as tgrepd:
        return milliseconds(lambda: search(tgrepd, root))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tgrepd", type=Path, default=RELEASE_BINARY)
    binary = parser.parse_args().tgrepd.resolve()
    with tempfile.TemporaryDirectory(prefix="tgrepd-bench-") as folder:
        root = Path(folder)
        make_repository(root, 1000)
        with private_daemon(binary) as tgrepd:
            tgrepd.run("start")
            times = {
                "Shim start to `initialize`": [initialize_ms(tgrepd, root) for _ in range(RUNS)]
            }
        for name, through_shim in [("shim", True), ("command", False)]:
            runs = [first_search_ms(binary, root, through_shim) for _ in range(RUNS)]
            times[f"First search from nothing, {name}"] = runs
    rows = [[name, f"{statistics.median(ms):.1f}", f"{max(ms):.1f}"] for name, ms in times.items()]
    print_table(["", "Median, ms", "Slowest, ms"], rows)


if __name__ == "__main__":
    main()
