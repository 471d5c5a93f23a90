"""Times list_files, get_source, subscriptions, HTTP and a new worktree on one Git work tree."""

import argparse
import json
import shutil
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import quote, urlsplit

import fff

from harness import (
    RELEASE_BINARY,
    Json,
    Shim,
    Tgrepd,
    median_ms,
    milliseconds,
    print_table,
    private_daemon,
)

PAGE = 200
SUBSCRIBERS = 100
SMALL_CALL_RUNS = 2000
GLOBS = ["*.rs", "**/Kconfig", "drivers/net/**/*.h", "*.no_such_ending", "*.c", "*test*", "*"]
NAMES = ["tcp_ipv4", "ext4inode", "sched/core", "Kconfig", "main", "usbserial", "qzxjqzxj"]


def call_request(tool: str, arguments: Json) -> bytes:
    return Shim.request("tools/call", {"name": tool, "arguments": arguments})


def call(shim: Shim, tool: str, arguments: Json) -> Json:
    result = json.loads(shim.exchange(call_request(tool, arguments)))["result"]
    assert not result.get("isError"), result
    structured: Json = result["structuredContent"]
    return structured


def time_call(shim: Shim, tool: str, arguments: Json, runs: int) -> float:
    return median_ms(partial(shim.exchange, call_request(tool, arguments)), runs)


def measure_listing(shim: Shim, tree: Path, runs: int) -> None:
    def cells(key: str, text: str) -> list[str]:
        reply = call(shim, "list_files", {key: text})
        assert reply["engine"] == "index", reply["engine"]
        took = time_call(shim, "list_files", {key: text}, runs)
        return [f"`{text}`", str(reply["total"]), f"{took:.2f}"]

    print(f"\n## list_files, first {PAGE}")
    print_table(["glob", "files", "tgrepd ms"], (cells("glob", glob) for glob in GLOBS))
    with fff.FileFinder(tree, watch=False) as finder:
        while not finder.scan_progress.is_warmup_complete:
            time.sleep(0.05)

        def theirs(name: str) -> str:
            return f"{median_ms(partial(finder.search, name, page_size=PAGE), runs):.2f}"

        rows = ([*cells("fuzzy", name), theirs(name)] for name in NAMES)
        print_table(["fuzzy name", "files", "tgrepd ms", "fff ms"], rows)


def typical_source(shim: Shim, tree: Path) -> Json:
    """The arguments of get_source for a file of the median size."""
    rows = call(shim, "list_files", {"limit": 2000, "includeHidden": False})["files"]
    texts = [row["path"] for row in rows if b"\0" not in (tree / row["path"]).read_bytes()]
    texts.sort(key=lambda path: (tree / path).stat().st_size)
    return {"filePath": texts[len(texts) // 2]}


def time_notification(tgrepd: Tgrepd, tree: Path, runs: int) -> float:
    """From before a write until the last subscriber has heard of it."""
    uri = f"tgrepd://repo/{quote(str(tree), safe='')}/manifest"
    with ExitStack() as stack:
        written = stack.enter_context(tempfile.NamedTemporaryFile(dir=tree, buffering=0))
        shims = [stack.enter_context(closing(tgrepd.shim(tree))) for _ in range(SUBSCRIBERS)]
        for shim in shims:
            reply = shim.exchange(Shim.request("resources/subscribe", {"uri": uri}))
            assert "result" in json.loads(reply), reply

        def settle() -> None:
            """Notifications are coalesced, and one of an earlier write must not count."""
            time.sleep(0.2)
            for shim in shims:
                line = shim.exchange(Shim.request("ping", {}))
                while "id" not in json.loads(line):
                    line = shim.output.readline()

        def notify() -> None:
            written.write(b"changed\n")
            for shim in shims:
                assert b"resources/updated" in shim.output.readline()

        times = []
        for _ in range(runs):
            settle()
            times.append(milliseconds(notify))
        return statistics.median(times)


def time_http(tgrepd: Tgrepd, tree: Path, tool: str, arguments: Json) -> float:
    tgrepd.run("open", str(tree))
    endpoint = json.loads(tgrepd.run("http", "--json"))
    url, body = urlsplit(endpoint["url"]), json.dumps(arguments)
    request = (
        f"POST /api/tools/{tool} HTTP/1.1\r\nHost: {url.netloc}\r\n"
        f"Authorization: Bearer {endpoint['token']}\r\nContent-Type: application/json\r\n"
        f"Content-Length: {len(body)}\r\n\r\n{body}"
    ).encode()
    connection = socket.create_connection((url.hostname, url.port))
    with connection, connection.makefile("rb") as replies:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

        def exchange() -> None:
            connection.sendall(request)
            status, length = replies.readline(), 0
            while header := replies.readline().strip().lower():
                if header.startswith(b"content-length:"):
                    length = int(header.partition(b":")[2])
            reply = replies.read(length)
            assert b" 200 " in status and reply, (status, reply)

        return median_ms(exchange, SMALL_CALL_RUNS)


def measure_calls(tgrepd: Tgrepd, shim: Shim, tree: Path, runs: int) -> None:
    arguments = typical_source(shim, tree) | {"path": str(tree)}
    call(shim, "get_source", arguments)

    def figures() -> Iterator[tuple[str, float]]:
        over_shim = time_call(shim, "get_source", arguments, SMALL_CALL_RUNS)
        yield "get_source over the shim", over_shim
        yield f"a write reaches {SUBSCRIBERS} subscribers", time_notification(tgrepd, tree, runs)
        over_http = time_http(tgrepd, tree, "get_source", arguments)
        yield "get_source over HTTP", over_http
        yield "HTTP less the shim", over_http - over_shim

    print("\n## Calls")
    print_table(["", "ms"], ([name, f"{took:.3f}"] for name, took in figures()))


@contextmanager
def linked_worktree(tree: Path) -> Iterator[Path]:
    """A copy, with the records that `git worktree add` would write. The tree needs no commit."""
    records = tree / ".git/worktrees"
    with ExitStack() as stack:
        if not records.exists():
            records.mkdir()
            stack.callback(records.rmdir)
        record = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=records)))
        copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="worktree-"))).resolve()
        entries = [entry for entry in tree.iterdir() if entry.name != ".git"]
        subprocess.run(["cp", "-a", *entries, copy], check=True)
        (copy / ".git").write_text(f"gitdir: {record}\n")
        (record / "gitdir").write_text(f"{copy}/.git\n")
        (record / "commondir").write_text("../..\n")
        yield copy


def disk_mb(folder: Path) -> float:
    """A file with several names counts once."""
    stats = (path.stat() for path in folder.rglob("*"))
    return sum({stat.st_ino: stat.st_blocks for stat in stats}.values()) * 512 / 1e6


def measure_worktree(tgrepd: Tgrepd, tree: Path) -> None:
    cache = tgrepd.home / "index"
    steps: dict[str, list[tuple[float, float]]] = {}

    def index(step: str, root: Path) -> None:
        tgrepd.run("stop")
        # Both trees are timed from the page cache, as after a checkout.
        read_all = ["find", str(root), "-type", "f", "-exec", "cat", "{}", "+"]
        subprocess.run(read_all, stdout=subprocess.DEVNULL, check=True)
        took = milliseconds(partial(tgrepd.run, "index", str(root)))
        steps.setdefault(step, []).append((took, disk_mb(cache)))

    with linked_worktree(tree) as copy:
        for _ in range(3):
            tgrepd.run("stop")
            shutil.rmtree(cache, ignore_errors=True)
            index("first index", tree)
            index("new worktree", copy)
            index("worktree after a restart", copy)
    medians = {
        step: [statistics.median(column) for column in zip(*runs, strict=True)]
        for step, runs in steps.items()
    }
    first_ms, first_mb = medians.pop("first index")
    rows = [["first index", f"{first_ms:.0f} ms", f"{first_mb:.1f} MB"]]
    for step, (took, disk) in medians.items():
        added = f"{disk - first_mb:.1f} MB ({disk / first_mb - 1:.1%})"
        rows.append([step, f"{took:.0f} ms ({took / first_ms:.0%})", added])
    print("\n## Worktree")
    print_table(["", "ready in", "added disk"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path, help="a main work tree")
    parser.add_argument("--runs", type=int, default=21)
    parser.add_argument("--tgrepd", type=Path, default=RELEASE_BINARY)
    options = parser.parse_args()
    tree = options.tree.resolve()
    with private_daemon(options.tgrepd.resolve()) as tgrepd:
        measure_worktree(tgrepd, tree)
        tgrepd.run("index", str(tree))
        with closing(tgrepd.shim(tree)) as shim:
            measure_listing(shim, tree, options.runs)
            measure_calls(tgrepd, shim, tree, options.runs)


if __name__ == "__main__":
    main()
