"""Counts the bytes and calls that ten questions about Flask cost, with tgrepd and with ripgrep.

Each side takes the steps that a competent agent would, and a step uses only what the question or
an earlier step showed. Both look only in `src`, keep their default limits, and read the same way:
60 numbered lines for a body, and 30 at a time upwards for the function around a line. The steps are
model-written. Only replies are counted, not requests.
"""

import argparse
import json
import re
import subprocess
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from harness import RELEASE_BINARY, Json, Shim, print_table, private_daemon

FLASK_COMMIT = "258d68b6ff5e2244386540f48b48bab90d6ab827"
FOLDER = "src"
BODY_LINES = 60
UPWARD_LINES = 30


class Agent:
    """Keeps the replies that one side gets to one question."""

    def __init__(self, tree: Path, shim: Shim) -> None:
        self.tree, self.shim = tree, shim
        self.replies: list[str] = []
        self.window_bytes = 0
        self.files_read: set[str] = set()

    def tool(self, name: str, **arguments: object) -> None:
        request = Shim.request("tools/call", {"name": name, "arguments": arguments})
        result: Json = json.loads(self.shim.exchange(request))["result"]
        assert not result.get("isError"), result
        self.replies.append(result["content"][0]["text"])

    def query(self, name: str, **arguments: object) -> None:
        self.tool(name, path=FOLDER, **arguments)

    def source(self, path: str, first: int) -> None:
        self.require(path, f"{first}")
        self.tool("get_source", filePath=path, startLine=first, endLine=first + BODY_LINES - 1)

    def rg(self, *arguments: str, path: str = FOLDER) -> str:
        command = ["rg", "--no-config", "--sort=path", *arguments, path]
        self.replies.append(subprocess.check_output(command, cwd=self.tree, text=True))
        return self.replies[-1]

    def numbered(self, path: str) -> list[str]:
        lines = (self.tree / path).read_text().splitlines()
        return [f"{number}:{line}\n" for number, line in enumerate(lines, 1)]

    def window(self, path: str, first: int, last: int) -> str:
        text = "".join(self.numbered(path)[max(first, 1) - 1 : last])
        self.replies.append(text)
        self.window_bytes += len(text.encode())
        self.files_read.add(path)
        return text

    def read(self, path: str, first: int) -> None:
        self.require(path)
        self.window(path, first, first + BODY_LINES - 1)

    def read_up_to_function(self, path: str, line: int) -> None:
        self.require(f"{path}:{line}:")
        for last in range(line, 0, -UPWARD_LINES):
            text = self.window(path, last - UPWARD_LINES + 1, last)
            # A deeper `def` is an example in a docstring.
            if re.search(r"^\d+:( {4})?def ", text, re.MULTILINE):
                return

    def require(self, *facts: str) -> None:
        seen = "\n".join(self.replies)
        missing = [fact for fact in facts if fact not in seen]
        assert not missing, f"{missing} not in:\n{seen}"

    def size(self) -> int:
        return sum(len(reply.encode()) for reply in self.replies)

    def size_with_whole_files(self) -> int:
        whole = sum(len("".join(self.numbered(path)).encode()) for path in self.files_read)
        return self.size() - self.window_bytes + whole


@dataclass(frozen=True)
class Question:
    text: str
    answer: list[str]
    with_tgrepd: Callable[[Agent], object]
    with_ripgrep: Callable[[Agent], object]


def signing_with_tgrepd(agent: Agent) -> None:
    agent.query("search_code", query="how is the session cookie signed")
    agent.source("src/flask/sessions.py", 284)


def signing_with_ripgrep(agent: Agent) -> None:
    agent.rg("-n", "-i", r"\bsign(ed|ing|er)")
    agent.read("src/flask/sessions.py", 284)


def environment_with_tgrepd(agent: Agent) -> None:
    agent.query("search_code", query="load config from environment variables with a prefix")
    agent.source("src/flask/config.py", 126)


def environment_with_ripgrep(agent: Agent) -> None:
    agent.rg("-n", r"os\.environ")
    agent.read("src/flask/config.py", 154 - BODY_LINES // 2)


def callers_with_ripgrep(pattern: str) -> Callable[[Agent], None]:
    def steps(agent: Agent) -> None:
        for hit in agent.rg("-n", pattern).splitlines():
            path, line, text = hit.split(":", 2)
            if not text.lstrip().startswith("def "):
                agent.read_up_to_function(path, int(line))

    return steps


def callees_with_ripgrep(agent: Agent) -> None:
    body = agent.rg("-n", "--heading", "-A30", r"def full_dispatch_request\(")
    names = re.findall(r"self\.(\w+)\(", body)
    agent.rg("-n", rf"def ({'|'.join(names)})\(")


QUESTIONS = [
    Question(
        "How is the session cookie signed?",
        ["return URLSafeTimedSerializer(", "salt=self.salt", 'key_derivation = "hmac"'],
        signing_with_tgrepd,
        signing_with_ripgrep,
    ),
    Question(
        "How is config loaded from environment variables with a prefix?",
        ["def from_prefixed_env", "value = loads(value)", 'key.split("__")'],
        environment_with_tgrepd,
        environment_with_ripgrep,
    ),
    Question(
        "Which functions call `get_debug_flag`?",
        ["714:", "369:", "973:", "492:", "run", "load_app", "run_command", "make_config"],
        lambda agent: agent.query("find_callers", symbol="get_debug_flag"),
        callers_with_ripgrep(r"get_debug_flag\("),
    ),
    Question(
        "Which functions call the method `make_response`, not the helper?",
        ["1039:", "finalize_request", "src/flask/helpers.py", "197:"],
        lambda agent: agent.query("find_callers", symbol="Flask.make_response"),
        callers_with_ripgrep(r"\.make_response\("),
    ),
    Question(
        "Which methods does `full_dispatch_request` call, and where are they?",
        [f"src/flask/app.py:{line}" for line in (865, 966, 1021, 1366)],
        lambda agent: agent.query("find_callees", symbol="full_dispatch_request"),
        callees_with_ripgrep,
    ),
    Question(
        "What does `process_response` do?",
        ["def process_response", "save_session(self, ctx._get_session(), response)"],
        lambda agent: agent.query("get_symbol", symbol="process_response"),
        lambda agent: agent.rg("-n", "--heading", "-A40", r"def process_response\("),
    ),
    Question(
        "Which classes and methods does `config.py` have?",
        ["class ConfigAttribute", "class Config(", "def from_envvar", "def get_namespace"],
        lambda agent: agent.tool("file_outline", filePath="src/flask/config.py"),
        lambda agent: agent.rg("-n", r"^\s*(class|def) ", path="src/flask/config.py"),
    ),
    Question(
        "Which classes extend `Scaffold`?",
        ["src/flask/sansio/app.py", "App", "src/flask/sansio/blueprints.py", "Blueprint"],
        lambda agent: agent.query("find_references", symbol="Scaffold", edgeKinds=["inherits"]),
        lambda agent: agent.rg("-n", r"class \w+\(.*\bScaffold\b"),
    ),
    Question(
        "What is the default of `MAX_FORM_PARTS`, and where is it read?",
        ['"MAX_FORM_PARTS": 1_000', 'current_app.config["MAX_FORM_PARTS"]'],
        lambda agent: agent.query("tgrep_search", pattern="MAX_FORM_PARTS"),
        lambda agent: agent.rg("-n", "MAX_FORM_PARTS"),
    ),
    Question(
        "Where is `url_for` mentioned?",
        ["src/flask/views.py", "src/flask/sansio/blueprints.py", "def url_for("],
        lambda agent: agent.query("tgrep_search", pattern="url_for"),
        lambda agent: agent.rg("-n", "url_for"),
    ),
]


def measure(question: Question, tree: Path, shim: Shim) -> list[int]:
    ours, theirs = Agent(tree, shim), Agent(tree, shim)
    question.with_tgrepd(ours)
    question.with_ripgrep(theirs)
    ours.require(*question.answer)
    theirs.require(*question.answer)
    whole = theirs.size_with_whole_files()
    return [ours.size(), len(ours.replies), theirs.size(), len(theirs.replies), whole]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flask", type=Path, help=f"pallets/flask at {FLASK_COMMIT}")
    parser.add_argument("--tgrepd", type=Path, default=RELEASE_BINARY)
    options = parser.parse_args()
    tree = options.flask.resolve()
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=tree, text=True).strip()
    if head != FLASK_COMMIT:
        parser.error(f"the questions are about commit {FLASK_COMMIT}, not {head}")
    with (
        private_daemon(options.tgrepd.resolve()) as tgrepd,
        closing(Shim([tgrepd.binary, "mcp", "--text"], tree, tgrepd.env)) as shim,
    ):
        rows = {question.text: measure(question, tree, shim) for question in QUESTIONS}
        tool_list = shim.exchange(Shim.request("tools/list", {}))
    rows["All ten"] = [sum(column) for column in zip(*rows.values(), strict=True)]
    print_table(
        ["Question", "tgrepd, bytes", "Calls", "ripgrep, bytes", "Calls", "With whole files"],
        ([text, *(f"{figure:,}" for figure in row)] for text, row in rows.items()),
    )
    print(f"\nThe list of tools, which a client holds besides, is {len(tool_list):,} bytes.")


if __name__ == "__main__":
    main()
