"""Runs tgrepd in a private home, and times processes and MCP calls."""

import itertools
import json
import math
import os
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Json = dict[str, Any]

RELEASE_BINARY = Path(__file__).resolve().parent.parent / "target/release/tgrepd"


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def median_ms(action: Callable[[], object], runs: int) -> float:
    return statistics.median(milliseconds(action) for _ in range(runs))


def geometric_mean(values: Iterable[float]) -> float:
    return math.exp(statistics.fmean(math.log(value) for value in values))


def count_lines(
    command: Sequence[str], env: dict[str, str], limit: int | None = None, stdin: str = os.devnull
) -> int:
    """Runs a command with its output into a pipe, and ends it once `limit` lines have come."""
    reader, writer = os.pipe()
    streams: list[tuple[Any, ...]] = [
        (os.POSIX_SPAWN_OPEN, 0, stdin, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_DUP2, writer, 1),
    ]
    pid = os.posix_spawn(command[0], list(command), env, file_actions=streams)
    os.close(writer)
    lines = 0
    while chunk := os.read(reader, 1 << 16):
        lines += chunk.count(b"\n")
        if limit is not None and lines >= limit:
            os.kill(pid, signal.SIGKILL)
            break
    os.close(reader)
    os.waitpid(pid, 0)
    return lines if limit is None else min(lines, limit)


def memory_mb(pid: int, field: str) -> float:
    """A field of /proc/PID/status: RssAnon is private memory, VmHWM the peak of all resident."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:")) * 1024 / 1e6


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print()
    for row in itertools.chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |", flush=True)


class Shim:
    """A minimal MCP client, so that its own cost stays out of the timings."""

    def __init__(self, command: Sequence[str], cwd: Path, env: dict[str, str]) -> None:
        self.process = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self.process.stdin and self.process.stdout
        self.input, self.output = self.process.stdin, self.process.stdout
        client = {"name": "bench", "version": "0"}
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
        self.exchange(self.request("initialize", hello))
        self.input.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')

    @staticmethod
    def request(method: str, params: Json) -> bytes:
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return json.dumps(message).encode() + b"\n"

    @staticmethod
    def search_request(arguments: Json) -> bytes:
        return Shim.request("tools/call", {"name": "tgrep_search", "arguments": arguments})

    def exchange(self, request: bytes) -> bytes:
        self.input.write(request)
        self.input.flush()
        return self.output.readline()

    def search(self, arguments: Json) -> Json:
        result = json.loads(self.exchange(self.search_request(arguments)))["result"]
        if result.get("isError"):
            raise RuntimeError(result["content"][0]["text"])
        structured: Json = result["structuredContent"]
        return structured

    def close(self) -> None:
        self.input.close()
        self.process.wait()


class Tgrepd:
    def __init__(self, binary: Path, home: Path) -> None:
        self.binary, self.home = str(binary), home
        inherited = {name: value for name, value in os.environ.items() if "TGREP" not in name}
        self.env = inherited | {"TGREPD_HOME": str(home)}

    def run(self, *arguments: str) -> str:
        command = [self.binary, *arguments]
        return subprocess.check_output(command, env=self.env, stdin=subprocess.DEVNULL, text=True)

    def status(self) -> Json:
        status: Json = json.loads(self.run("status", "--json"))
        return status

    def shim(self, root: Path, **variables: str) -> Shim:
        return Shim([self.binary, "mcp"], root, self.env | variables)


@contextmanager
def private_daemon(binary: Path) -> Iterator[Tgrepd]:
    """A home of its own, with the rate limit off."""
    with tempfile.TemporaryDirectory(prefix="tgrepd-bench-") as home:
        Path(home, "config.toml").write_text("max_calls_per_minute = 0\n")
        tgrepd = Tgrepd(binary, Path(home))
        try:
            yield tgrepd
        finally:
            tgrepd.run("stop")
