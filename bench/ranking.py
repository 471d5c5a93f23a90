"""Scores tgrepd's ranked search beside semble's, as NDCG@10 on labelled queries.

Each ranker returns 10 chunks. A target file, relevant or secondary, gains 1 at its first chunk;
its later chunks gain nothing but keep their places. The mean is over repositories.

The queries in ranking/ are model-labelled. Tune on ranking/tuning only: a held-out set stops
measuring anything once its queries have been read, so do not run --explain on it.
"""

import argparse
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from call_graph import call, open_shim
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

K = 10
EXPLAIN_BELOW = 0.8
BUILD_TIMEOUT_SECONDS = 600
INDEX_RUNS = 3
QUERY_RUNS = 11
# semble's weight for its embeddings; with None it picks one for each query.
SEMBLE_MODES = {"semble, BM25 + ranking rules": 0.0, "semble, hybrid": None}


@dataclass(frozen=True)
class Query:
    text: str
    category: str
    targets: tuple[str, ...]


@dataclass(frozen=True)
class Labels:
    root: Path
    folder: str
    queries: tuple[Query, ...]


@dataclass(frozen=True)
class Ranking:
    """One query's answer: each chunk's file, from the repository's root."""

    query: Query
    files: list[str]

    @property
    def ndcg(self) -> float:
        top, targets = self.files[:K], self.query.targets
        gain = sum(1 / math.log2(top.index(file) + 2) for file in targets if file in top)
        return gain / sum(1 / math.log2(place + 2) for place in range(min(K, len(targets))))


def git(root: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", "-C", str(root), *arguments], text=True)


def load_labels(repositories: Path, argument: str) -> Labels:
    file, folder = argument, ""
    if ":" in argument and not Path(argument).is_file():
        file, folder = argument.rsplit(":", 1)
    document = json.loads(Path(file).read_text())
    if isinstance(document, list):
        document = {"queries": document}
    root = (repositories / Path(file).stem).resolve()
    if not root.is_dir():
        sys.exit(f"{file}: no clone of {document.get('repository', root.name)} at {root}")
    if "commit" in document and git(root, "rev-parse", "HEAD").strip() != document["commit"]:
        sys.exit(f"{file}: check out {document['commit']} in {root}")
    folder = folder or document.get("folder", ".")
    queries = []
    for entry in document["queries"]:
        targets = tuple(dict.fromkeys(entry["relevant"] + entry.get("secondary", [])))
        # A target that no ranker could return would lower every score unnoticed.
        for target in targets:
            if not (root / target).is_file() or not PurePosixPath(target).is_relative_to(folder):
                sys.exit(f"{file}: {target} is not a file under {root / folder}")
        queries.append(Query(entry["query"], entry["category"], targets))
    return Labels(root, folder, tuple(queries))


@contextmanager
def started_daemon(binary: Path, embeddings: str | None) -> Iterator[Tgrepd]:
    with private_daemon(binary) as tgrepd:
        if embeddings:
            # The daemon has another working directory than ours.
            model = str(Path(embeddings).resolve()) if Path(embeddings).is_dir() else embeddings
            with (tgrepd.home / "config.toml").open("a") as config:
                config.write(f"embedding_model = {json.dumps(model, ensure_ascii=False)}\n")
        tgrepd.run("start")
        yield tgrepd


def search_arguments(query: Query, folder: str) -> Json:
    return {"query": query.text, "path": folder, "k": K}


def complete_answer(shim: Shim, arguments: Json, embeddings: str | None) -> Json:
    unfinished = ["building", "embedding"] if embeddings else ["building"]
    deadline = time.monotonic() + BUILD_TIMEOUT_SECONDS
    while True:
        reply = call(shim, "search_code", arguments)
        progress = {key: reply[key] for key in unfinished if reply.get(key) not in (None, False)}
        if not progress:
            return reply
        if time.monotonic() > deadline:
            raise TimeoutError(f"search_code has not finished: {progress}")
        time.sleep(0.002)


def rank_with_tgrepd(binary: Path, embeddings: str | None, labels: Labels) -> list[Ranking]:
    rankings = []
    with (
        started_daemon(binary, embeddings) as tgrepd,
        closing(open_shim(tgrepd, labels.root)) as shim,
    ):
        for query in labels.queries:
            reply = complete_answer(shim, search_arguments(query, labels.folder), embeddings)
            rankings.append(Ranking(query, [result["path"] for result in reply["results"]]))
    return rankings


def semble_index(folder: Path, model: Path) -> Any:
    # Imported late, so that scoring tgrepd alone needs nothing installed.
    from semble import SembleIndex  # type: ignore[import-not-found, unused-ignore]

    return SembleIndex.from_path(folder, model_path=str(model))


def rank_with_semble(index: Any, alpha: float | None, labels: Labels) -> list[Ranking]:
    def files(query: Query) -> list[str]:
        results = index.search(query.text, top_k=K, alpha=alpha)
        return [Path(labels.folder, result.chunk.file_path).as_posix() for result in results]

    return [Ranking(query, files(query)) for query in labels.queries]


def print_scores(sets: Sequence[Labels], rankers: dict[str, list[list[Ranking]]]) -> None:
    def mean(rankings: Sequence[Ranking]) -> float:
        return statistics.fmean(ranking.ndcg for ranking in rankings)

    rows = [
        [labels.root.name, str(len(labels.queries))]
        + [f"{mean(answers[place]):.3f}" for answers in rankers.values()]
        for place, labels in enumerate(sets)
    ]
    categories = [query.category for labels in sets for query in labels.queries]
    means = [statistics.fmean(map(mean, answers)) for answers in rankers.values()]
    rows.append(["Mean", str(len(categories)), *(f"{value:.3f}" for value in means)])
    print_table(["Repository", "Queries", *rankers], rows)

    rows = []
    for category in sorted(set(categories)):
        row = [category, str(categories.count(category))]
        for answers in rankers.values():
            chosen = [one for answer in answers for one in answer if one.query.category == category]
            row.append(f"{mean(chosen):.3f}")
        rows.append(row)
    print_table(["Category", "Queries", *rankers], rows)


def explain(labels: Labels, rankings: Sequence[Ranking]) -> None:
    for ranking in rankings:
        if ranking.ndcg >= EXPLAIN_BELOW:
            continue
        query = ranking.query
        print(f"\n{ranking.ndcg:.3f} {labels.root.name} ({query.category}): {query.text}")
        print(f"  targets: {', '.join(query.targets)}")
        for place, file in enumerate(ranking.files[:K], 1):
            print(f"  {place:2} {'*' if file in query.targets else ' '} {file}")


@contextmanager
def own_root(labels: Labels) -> Iterator[Path]:
    """tgrepd indexes a whole Git root and semble a folder: this gives both the same files."""
    with tempfile.TemporaryDirectory(prefix="tgrepd-ranking-") as scratch:
        copy = Path(scratch, labels.root.name).resolve()
        source = labels.root / labels.folder
        shutil.copytree(source, copy, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        git(copy, "init", "--quiet")
        git(copy, "add", "--all")
        yield copy


def warm_query_ms(actions: Sequence[Callable[[], object]]) -> float:
    for action in actions:
        action()
    return statistics.median(median_ms(action, QUERY_RUNS) for action in actions)


def time_tgrepd(
    binary: Path, embeddings: str | None, root: Path, queries: Sequence[Query]
) -> tuple[float, float]:
    arguments = [search_arguments(query, ".") for query in queries]
    requests = [
        Shim.request("tools/call", {"name": "search_code", "arguments": one}) for one in arguments
    ]
    first, warm = [], []
    for _ in range(INDEX_RUNS):
        with started_daemon(binary, embeddings) as tgrepd:
            # The shim's start counts, since the daemon may begin indexing as it connects.
            start = time.perf_counter()
            with closing(open_shim(tgrepd, root)) as shim:
                complete_answer(shim, arguments[0], embeddings)
                first.append((time.perf_counter() - start) * 1000)
                # The timed replies go unread, so check here that none is an error.
                for one in arguments:
                    complete_answer(shim, one, embeddings)
                warm.append(warm_query_ms([partial(shim.exchange, one) for one in requests]))
    return statistics.median(first), statistics.median(warm)


def time_semble(model: Path, root: Path, queries: Sequence[Query]) -> tuple[float, float]:
    # Untimed: this loads the model and the grammars, which semble then keeps.
    index = semble_index(root, model)
    build = partial(semble_index, root, model)
    built = statistics.median(milliseconds(build) for _ in range(INDEX_RUNS))
    return built, warm_query_ms([partial(index.search, query.text, top_k=K) for query in queries])


def print_speed(
    sets: Sequence[Labels], binary: Path | None, embeddings: str | None, model: Path | None
) -> None:
    timers: dict[str, Callable[[Path, Sequence[Query]], tuple[float, float]]] = {}
    if binary:
        timers["tgrepd"] = partial(time_tgrepd, binary, embeddings)
    if model:
        timers["semble"] = partial(time_semble, model)
    header = ["Repository"]
    for measure in ("index", "query"):
        header += [f"{name} {measure}, ms" for name in timers]
        header += ["Times faster"] if len(timers) == 2 else []
    rows = []
    for labels in sets:
        with own_root(labels) as root:
            timings = [timer(root, labels.queries) for timer in timers.values()]
        row = [labels.root.name]
        for times in zip(*timings, strict=True):
            row += [f"{value:.2f}" for value in times]
            row += [f"{times[1] / times[0]:.1f}"] if len(timers) == 2 else []
        rows.append(row)
    print_table(header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", type=Path, help="holds a clone named as each label file")
    parser.add_argument("labels", nargs="+", metavar="LABEL_FILE[:FOLDER]")
    parser.add_argument("--tgrepd", type=Path, default=RELEASE_BINARY, metavar="BINARY")
    parser.add_argument("--no-tgrepd", action="store_true", help="run semble alone")
    parser.add_argument("--semble", type=Path, metavar="MODEL_FOLDER", help="also run semble")
    parser.add_argument("--embeddings", metavar="MODEL", help="tgrepd's embedding_model")
    parser.add_argument("--explain", action="store_true", help="list the queries we rank badly")
    parser.add_argument("--speed", action="store_true", help="also time indexing and queries")
    options = parser.parse_args()
    binary = None if options.no_tgrepd else options.tgrepd.resolve()
    model = options.semble and options.semble.resolve()
    if binary and not binary.is_file():
        parser.error(f"{binary} does not exist: build it, or pass --tgrepd or --no-tgrepd")
    if model and not model.is_dir():
        parser.error(f"{model} is not a folder")
    if not binary and (not model or options.explain or options.embeddings):
        parser.error("--no-tgrepd needs --semble, and excludes --explain and --embeddings")
    sets = [load_labels(options.repositories, argument) for argument in options.labels]

    rankers: dict[str, list[list[Ranking]]] = {}
    with tempfile.TemporaryDirectory(prefix="semble-cache-") as cache:
        # semble would reuse an index from the user's cache, and log every search there.
        os.environ["SEMBLE_CACHE_LOCATION"] = cache
        if binary:
            rankers["tgrepd"] = [rank_with_tgrepd(binary, options.embeddings, one) for one in sets]
        for labels in sets if model else []:
            index = semble_index(labels.root / labels.folder, model)
            for name, alpha in SEMBLE_MODES.items():
                rankers.setdefault(name, []).append(rank_with_semble(index, alpha, labels))
        if options.explain:
            for labels, rankings in zip(sets, rankers["tgrepd"], strict=True):
                explain(labels, rankings)
        print_scores(sets, rankers)
        if options.speed:
            print_speed(sets, binary, options.embeddings, model)


if __name__ == "__main__":
    main()
