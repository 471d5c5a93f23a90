"""A blocking client for a language server on standard input and output."""

import json
import queue
import re
import subprocess
import threading
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlparse

from harness import Json

TIMEOUT_SECONDS = 300
CONTENT_MODIFIED = -32801
# How gopls answers for a keyword, a comment or a string.
NOT_A_NAME = "no identifier found"
CAPABILITIES = {
    "textDocument": {
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "callHierarchy": {},
        "publishDiagnostics": {},
    },
    "window": {"workDoneProgress": True},
    "experimental": {"serverStatusNotification": True},
}


@cache
def lines_of(file: Path) -> list[str]:
    return file.read_text().split("\n")


class Point(NamedTuple):
    """As the protocol counts: lines from 0, and characters in UTF-16 units."""

    file: Path
    line: int
    character: int

    @staticmethod
    def after(file: Path, line: int, text: str) -> "Point":
        return Point(file, line, len(text.encode("utf-16-le")) // 2)

    def params(self) -> Json:
        position = {"line": self.line, "character": self.character}
        return {"textDocument": {"uri": self.file.as_uri()}, "position": position}

    def place(self, root: Path) -> tuple[str, int]:
        return self.file.relative_to(root).as_posix(), self.line + 1

    def word(self) -> str:
        rest = lines_of(self.file)[self.line].encode("utf-16-le")[2 * self.character :]
        return re.split(r"[^\w$]", rest.decode("utf-16-le"))[0]


def point_of(uri: str, position: Json) -> Point:
    return Point(Path(unquote(urlparse(uri).path)), position["line"], position["character"])


class Server:
    def __init__(self, command: Sequence[str], root: Path, options: Json) -> None:
        self.process = subprocess.Popen(
            command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self.process.stdin and self.process.stdout
        self.input, self.output = self.process.stdin, self.process.stdout
        self.inbox: queue.Queue[Json | None] = queue.Queue()
        self.notifications: list[Json] = []
        self.last_id = 0
        threading.Thread(target=self.read, daemon=True).start()
        hello = {
            "processId": None,
            "rootUri": root.as_uri(),
            "workspaceFolders": [{"uri": root.as_uri(), "name": root.name}],
            "capabilities": CAPABILITIES,
            "initializationOptions": options,
        }
        self.request("initialize", hello)
        self.notify("initialized", {})

    def read(self) -> None:
        length = 0
        while header := self.output.readline():
            if header.lower().startswith(b"content-length:"):
                length = int(header.split(b":")[1])
            elif not header.strip():
                self.inbox.put(json.loads(self.output.read(length)))
        self.inbox.put(None)

    def send(self, message: Json) -> None:
        body = json.dumps({"jsonrpc": "2.0"} | message).encode()
        self.input.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.input.flush()

    def receive(self) -> Json | None:
        """Handles one message, and returns it if it is a response."""
        message = self.inbox.get(timeout=TIMEOUT_SECONDS)
        if message is None:
            raise EOFError("the language server exited")
        if "method" not in message:
            return message
        if "id" not in message:
            self.notifications.append(message)
        elif message["method"] == "workspace/configuration":
            self.send({"id": message["id"], "result": [None] * len(message["params"]["items"])})
        else:
            self.send({"id": message["id"], "result": None})
        return None

    def notify(self, method: str, params: Json) -> None:
        self.send({"method": method, "params": params})

    def request(self, method: str, params: Json) -> Any:
        while True:
            self.last_id += 1
            self.send({"id": self.last_id, "method": method, "params": params})
            while (response := self.receive()) is None:
                pass
            if "error" not in response:
                return response.get("result")
            if NOT_A_NAME in response["error"]["message"]:
                return None
            if response["error"]["code"] != CONTENT_MODIFIED:
                raise RuntimeError(f"{method}: {response['error']['message']}")

    def definitions(self, point: Point) -> list[Point]:
        locations = self.request("textDocument/definition", point.params()) or []
        return [point_of(each["uri"], each["range"]["start"]) for each in locations]

    def wait_for(self, method: str, matches: Callable[[Json], bool]) -> Json:
        """The parameters of the first such notification, which may have come already."""
        while True:
            for message in self.notifications:
                if message["method"] == method and matches(message["params"]):
                    params: Json = message["params"]
                    return params
            self.receive()

    def open(self, file: Path, language: str) -> None:
        text = file.read_text()
        document = {"uri": file.as_uri(), "languageId": language, "version": 1, "text": text}
        self.notify("textDocument/didOpen", {"textDocument": document})

    def close(self) -> None:
        self.process.terminate()
        self.process.wait()
