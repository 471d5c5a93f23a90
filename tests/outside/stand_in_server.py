"""Plays a language server for Python, with the fault that the file `fault` in its folder names.

It binds each name to the first `def` of that name, which settles calls that syntax cannot.
It appends its pid and its child's to `started`, and each message that it gets to `received`.
"""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

Json = dict[str, Any]

FOLDER = Path(sys.argv[1])
METHOD_NOT_FOUND, INTERNAL_ERROR = -32601, -32603
RAW_REPLIES = {
    "garbage": b"\xff\xfe not a header\r\n\r\n",
    "not json": b"Content-Length: 5\r\n\r\nhello",
    "huge length": b"Content-Length: 99999999999999\r\n\r\n{",
}
WRONG_RESULTS = {"wrong type": "yes", "wrong items": [{"uri": 7, "range": []}, None]}

writing = threading.Lock()


def fault() -> str:
    return (FOLDER / "fault").read_text()


def record(name: str, value: object) -> None:
    with (FOLDER / name).open("a") as file:
        file.write(json.dumps(value) + "\n")


def write(data: bytes) -> None:
    with writing:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


def send(message: Json) -> None:
    body = json.dumps({"jsonrpc": "2.0"} | message).encode()
    write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))


def messages() -> Iterator[Json]:
    length = 0
    while header := sys.stdin.buffer.readline():
        if header.lower().startswith(b"content-length:"):
            length = int(header.split(b":")[1])
        elif not header.strip():
            yield json.loads(sys.stdin.buffer.read(length))


def path_of(uri: str) -> Path:
    return Path(unquote(urlparse(uri).path))


def location(uri: str, line: int, start: int, end: int) -> Json:
    ends = {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}
    return {"uri": uri, "range": ends}


def hang() -> None:
    threading.Event().wait()


class Server:
    def __init__(self) -> None:
        self.root = Path()
        self.opened: dict[Path, str] = {}
        self.is_loading = False

    def lines(self, file: Path) -> list[str]:
        return (self.opened[file] if file in self.opened else file.read_text()).split("\n")

    def mentions(self, params: Json) -> tuple[list[Json], list[Json]]:
        """The first declaration of the name at a position, and all its uses."""
        at = params["position"]
        lines = self.lines(path_of(params["textDocument"]["uri"]))
        words = re.finditer(r"\w+", lines[at["line"]] if at["line"] < len(lines) else "")
        name = next((it[0] for it in words if it.start() <= at["character"] <= it.end()), None)
        declarations: list[Json] = []
        uses: list[Json] = []
        for file in sorted(self.root.rglob("*.py")) if name else []:
            for number, text in enumerate(self.lines(file)):
                for found in re.finditer(rf"(def |class )?\b({name})\b", text):
                    place = location(file.as_uri(), number, *found.span(2))
                    (declarations if found[1] else uses).append(place)
        return declarations[:1], uses

    def begin_loading(self) -> None:
        def progress(kind: str) -> None:
            value = {"kind": kind, "title": "Loading"}
            send({"method": "$/progress", "params": {"token": "load", "value": value}})

        def finish() -> None:
            while fault().startswith("loading"):
                time.sleep(0.01)
            self.is_loading = False
            progress("end")

        self.is_loading = True
        send({"id": "c", "method": "window/workDoneProgress/create", "params": {"token": "load"}})
        progress("begin")
        threading.Thread(target=finish, daemon=True).start()

    def notice(self, method: str, params: Json) -> None:
        if method == "initialized" and fault() == "loading":
            self.begin_loading()
        elif method == "initialized":
            # How pyright, whose name it can take, shows that it is ready.
            params = {"type": 3, "message": "Found 2 source files"}
            send({"method": "window/logMessage", "params": params})
        elif method == "textDocument/didOpen":
            self.opened[path_of(params["textDocument"]["uri"])] = params["textDocument"]["text"]
        elif method == "textDocument/didChange":
            text = params["contentChanges"][-1]["text"]
            self.opened[path_of(params["textDocument"]["uri"])] = text
        elif method == "textDocument/didClose":
            del self.opened[path_of(params["textDocument"]["uri"])]
        elif method == "exit" and fault() != "stubborn":
            sys.exit()

    def answer(self, method: str, params: Json) -> Json | None:
        if method == "initialize":
            self.root = path_of(params.get("rootUri") or params["workspaceFolders"][0]["uri"])
            offers = {"referencesProvider": True, "definitionProvider": True, "textDocumentSync": 1}
            return {"result": {"capabilities": offers}}
        if method == "shutdown":
            return {"result": None}
        if method not in ("textDocument/references", "textDocument/definition"):
            return {"error": {"code": METHOD_NOT_FOUND, "message": method}}
        return self.locate(method.endswith("references"), params, fault())

    def locate(self, wants_uses: bool, params: Json, fault: str) -> Json | None:
        if fault == "exit":
            os._exit(1)
        if fault == "hang":
            hang()
        if fault == "no reply":
            return None
        if fault in RAW_REPLIES:
            write(RAW_REPLIES[fault])
            return None
        if fault in WRONG_RESULTS:
            return {"result": WRONG_RESULTS[fault]}
        if fault == "error" or (fault == "error for definitions" and not wants_uses):
            return {"error": {"code": INTERNAL_ERROR, "message": "out of order"}}
        while fault == "endless header":
            write(b"x" * (1 << 16))
        if fault == "chatty":
            sys.stderr.write("noise\n" * 500_000)
            for _ in range(5000):
                send({"method": "window/logMessage", "params": {"type": 4, "message": "noise"}})
            send({"method": "made/up", "params": [1]})
            send({"id": "unknown", "method": "made/up", "params": {}})
        if fault == "loading once asked" and not self.is_loading:
            self.begin_loading()

        declaration, uses = self.mentions(params)
        if self.is_loading:
            return {"result": declaration if wants_uses else None}
        if fault == "blind":
            return {"result": [] if wants_uses else None}
        if fault == "strays":
            secret, known = (self.root.parent / "secret.py").as_uri(), params["textDocument"]["uri"]
            climbing = f"{self.root.as_uri()}/../secret.py"
            uses += [location(uri, 1, 10, 14) for uri in (secret, climbing, "untitled:secret.py")]
            uses += [location(known, 2**31 - 1, 0, 4), location(known, 0, 9999, 0)]
        return {"result": declaration + uses if wants_uses else declaration}


def main() -> None:
    hoard = [sys.executable, "-c", "import time; ballast = b'x' * (200 << 20); time.sleep(600)"]
    command = hoard if fault() == "hang with a greedy child" else ["sleep", "600"]
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    record("started", [os.getpid(), child.pid])
    if fault() == "exit at once":
        sys.exit("cannot start")
    if fault() in ("hang at once", "hang with a greedy child"):
        hang()
    if fault() == "stubborn":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    server, ballast = Server(), b""
    for message in messages():
        if fault() == "greedy" and not ballast:
            ballast = b"x" * (400 << 20)
        record("received", message)
        method, params = message.get("method"), message.get("params") or {}
        if method and "id" not in message:
            server.notice(method, params)
        elif method and (reply := server.answer(method, params)):
            send({"id": message["id"]} | reply)
    if fault() == "stubborn":
        hang()


if __name__ == "__main__":
    main()
