"""Asks a compiler which function calls which, for call_graph.py to score tgrepd against.

It needs gopls, rust-analyzer, TypeScript 7's tsc, pyright-langserver or dotnet on PATH. Binding
is static, a call in a lambda belongs to the named function around it, and only callees among the
chosen files are kept. Go and Rust get no constructions. oracle_format.py describes the output.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from fnmatch import fnmatch
from pathlib import Path

import oracle_python
from harness import Json
from lsp import Server
from oracle_braces import Asker
from oracle_format import Oracle

SUFFIXES = {"go": ".go", "rust": ".rs", "typescript": ".ts", "python": ".py", "csharp": ".cs"}
COMMANDS = {
    "go": ["gopls"],
    "rust": ["rust-analyzer"],
    "typescript": ["tsc", "--lsp", "--stdio"],
    "python": ["pyright-langserver", "--stdio"],
}
RUST_OPTIONS: Json = {
    "cargo": {"buildScripts": {"enable": False}, "features": "all"},
    "procMacro": {"enable": False},
    "cachePriming": {"enable": False},
    "checkOnSave": False,
}


def wait_until_ready(server: Server, language: str, files: Sequence[Path]) -> None:
    """rust-analyzer and pyright answer from part of a project while they load. The others block."""
    if language == "rust":
        status = server.wait_for("experimental/serverStatus", lambda status: status["quiescent"])
        if status["health"] != "ok":
            print(status.get("message"), file=sys.stderr)
    elif language == "python":
        last = files[-1].as_uri()
        server.wait_for("textDocument/publishDiagnostics", lambda report: report["uri"] == last)


def ask_server(root: Path, folder: str, language: str, files: Sequence[Path]) -> Oracle:
    options = RUST_OPTIONS if language == "rust" else {}
    with closing(Server(COMMANDS[language], root, options)) as server:
        for file in files:
            server.open(file, language)
        wait_until_ready(server, language, files)
        if language == "python":
            return oracle_python.ask(server, root, folder, files)
        return Asker(server, root, folder, language).ask(files)


def ask_roslyn(root: Path, folder: str, files: Sequence[Path], defines: Sequence[str]) -> Oracle:
    """Compiles roslyn/Oracle.cs against the SDK's own libraries, so NuGet is not needed."""
    listing = subprocess.check_output(["dotnet", "--list-sdks"], text=True)
    version, location = listing.splitlines()[-1].split(" ", 1)
    sdks = Path(location.strip("[]"))
    compiler = sdks / version / "Roslyn/bincore"
    roslyn = [compiler / f"Microsoft.CodeAnalysis{part}.dll" for part in ("", ".CSharp")]
    framework = sorted(sdks.parent.glob("packs/Microsoft.NETCore.App.Ref/*/ref/*/*.dll"))
    web = sorted(sdks.parent.glob("packs/Microsoft.AspNetCore.App.Ref/*/ref/*/*.dll"))
    with tempfile.TemporaryDirectory() as build:
        program = Path(build, "Oracle.dll")
        source = Path(__file__).resolve().parent / "roslyn/Oracle.cs"
        flags = ["-nologo", "-nullable:enable", f"-out:{program}"]
        flags += [f"-r:{library}" for library in framework + roslyn]
        subprocess.run(["dotnet", compiler / "csc.dll", *flags, source], check=True)
        shutil.copy(compiler / "csc.runtimeconfig.json", Path(build, "Oracle.runtimeconfig.json"))
        for library in roslyn:
            shutil.copy(library, build)
        job = {
            "Folder": folder,
            "Files": [str(file.relative_to(root)) for file in files],
            "References": [str(library) for library in framework + web + roslyn],
            "Defines": defines,
        }
        command = ["dotnet", str(program)]
        answer = subprocess.check_output(command, cwd=root, input=json.dumps(job), text=True)
    return Oracle.parse(answer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("folder", help="from the repository's root")
    parser.add_argument("language", choices=SUFFIXES)
    parser.add_argument("--exclude", action="append", default=[], metavar="GLOB")
    parser.add_argument("--define", action="append", default=[], help="a C# preprocessor symbol")
    parser.add_argument("--output", type=Path, help="default: NAME.oracle.json beside NAME")
    options = parser.parse_args()
    root, folder, language = options.repository.resolve(), options.folder, options.language
    listing = subprocess.check_output(["git", "ls-files", "-z", folder], cwd=root, text=True)
    files = [
        root / path
        for path in listing.split("\0")
        if path.endswith(SUFFIXES[language])
        and not any(fnmatch(path, glob) for glob in options.exclude)
    ]
    if not files:
        parser.error(f"Git tracks no {language} file in {root / folder}")
    if language == "csharp":
        oracle = ask_roslyn(root, folder, files, options.define)
    else:
        oracle = ask_server(root, folder, language, files)
    output = options.output or root.with_name(f"{root.name}.oracle.json")
    oracle.write(output)
    kinds = Counter(kind for _, _, kind in oracle.edges)
    print(
        f"{output.name}: {len(files)} files, {len(oracle.callers)} callers, "
        f"{kinds['calls']} calls, {kinds['constructs']} constructions"
    )


if __name__ == "__main__":
    main()
