#!/usr/bin/env python3
"""Plays `tgrep serve`, in the dialect and with the fault that `script.json` beside it names.

Like the real one with --no-watch, it reads the tree once, and skips hidden, large and odd files.
"""

import json
import os
import re
import socketserver
import sys
import threading
import time
from pathlib import Path

HERE = Path(__file__).parent
VERSIONS = {"0.1": "0.1.21", "early": "1.0.5", "late": "1.0.11"}


def script():
    return json.loads((HERE / "script.json").read_text())


def read_tree(root, excluded):
    listed, texts = [], {}
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name[0] != "." and name not in excluded]
        for path in (Path(folder, name) for name in names if name[0] != "."):
            if path.is_symlink() or path.stat().st_size > 1 << 20:
                continue
            listed.append(str(path.relative_to(root)))
            try:
                if path.suffix != ".svg" and "\0" not in (text := path.read_bytes().decode()):
                    texts[listed[-1]] = text
            except UnicodeDecodeError:
                pass
    return listed, texts


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        request, plan = json.loads(self.rfile.readline()), script()
        params = request["params"]
        if request["method"] == "search":
            print(f"[trace] search: pattern={params['pattern']!r}", file=sys.stderr, flush=True)
            with (HERE / "requests.jsonl").open("a") as log:
                print(json.dumps(params), file=log)
            # Only the tests' own searches go wrong, so that health probes pass.
            if (
                "needle" in params["pattern"]
                and not params["glob"]
                and self.fail(plan.get("fault"))
            ):
                return
        reply = self.answer(request["method"], params, plan)
        self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}).encode())
        self.wfile.write(b"\n")

    def fail(self, fault):
        if fault == "garbage":
            self.wfile.write(b"\xff not json\n")
        elif fault == "cut off":
            self.wfile.write(b'{"result": {"matches": [')
        elif fault == "short":
            self.wfile.write(b'{"result": {"matches": [], "num_matches": 5}}\n')
        elif fault == "error":
            self.wfile.write(b'{"error": {"code": -32603, "message": "no"}, "id": 1}\n')
        elif fault == "endless":
            while True:
                self.wfile.write(b" " * (1 << 20))
        elif fault == "silent":
            self.rfile.read()
        elif fault == "exit":
            os._exit(1)
        else:
            return False
        return True

    def answer(self, method, params, plan):
        dialect, is_built = plan["dialect"], built.is_set()
        if method == "status":
            status = {"indexing": not is_built and dialect != "late", "num_files": len(texts)}
            return {"result": status | ({"hidden_complete": is_built} if dialect == "late" else {})}
        if method == "files" and dialect == "0.1":
            return {"error": {"code": -32601, "message": "Method not found"}}
        if not is_built and (method == "files" or dialect == "late"):
            return {"error": {"code": -32001, "message": "not ready"}}
        if method == "files":
            return {"result": {"files": sorted(listed)}}
        pattern = re.compile(params["pattern"], re.I | re.A if params["case_insensitive"] else 0)
        found = [path for path, text in texts.items() if pattern.search(text)]
        rest = {} if dialect == "late" else {"line": 1, "content": "not to be trusted"}
        rows = [{"type": "match", "file": path, **rest} for path in found + ["../outside"] if found]
        rows = [] if plan.get("fault") == "damaged index" else rows
        return {"result": {"matches": rows, "num_matches": len(rows), "elapsed_ms": 0.1}}


def build(root, index):
    while script().get("fault") == "slow build":
        time.sleep(0.01)
    excluded = [
        name for flag, name in zip(sys.argv, sys.argv[1:], strict=False) if flag == "--exclude"
    ]
    names, read = read_tree(root, excluded)
    listed.extend(names)
    texts.update(read)
    built.set()
    (index / "filestamps.json").write_text(json.dumps(dict.fromkeys(names, {})))


listed, texts, built = [], {}, threading.Event()
if sys.argv[1] == "--version":
    print("tgrep", script().get("version") or VERSIONS[script()["dialect"]])
elif sys.argv[1] == "index":
    sys.exit("only the server builds")
elif sys.argv[2] == "--help":
    print("a grep for trees" if script().get("fault") == "unrelated" else "--index-path --no-watch")
else:
    index = Path(sys.argv[sys.argv.index("--index-path") + 1])
    index.mkdir(parents=True)
    socketserver.ThreadingTCPServer.request_queue_size = 64
    socketserver.ThreadingTCPServer.handle_error = lambda *_: None
    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
    pid = os.getppid() if script().get("fault") == "foreign pid" else os.getpid()
    (index / "serve.json").write_text(json.dumps({"pid": pid, "port": server.server_address[1]}))
    threading.Thread(target=build, args=(Path(sys.argv[2]), index)).start()
    server.serve_forever()
