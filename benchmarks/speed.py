"""Files a second: plain `lean`, a container for each file, warm REPLs, and leanref through its service.

python benchmarks/speed.py FOLDER [--repl PATH] [--runs 3] [--sample N]
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from peers import Repl, container_for_each, plain_lean, through_repls

from leanref.catalog.scanner import Source
from leanref.catalog.theorem import proof_start
from leanref.client import Client
from leanref.lean.checker import Checker
from leanref.settings import load_settings

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
from services import running_service


def finish(client: Client, body: dict) -> list[dict]:
    job = client.wait(client.submit({**body, "no_cache": True}).id)
    return client.result(job.id)["items"]


def as_target(text: str) -> str | None:
    """The file up to its last theorem or example, with `sorry` for every proof."""
    source, parts, position = Source(text), [], 0
    for command in source.commands:
        if command.keyword in ("theorem", "example") and not command.parent:
            command.name_end = command.name_end or command.keyword_end
            if (start := proof_start(source, command)) is not None:
                parts += [text[position:start], ":= sorry"]
                position = command.end
    return "".join(parts) + "\n" if parts else None


def rates(ways: dict[str, tuple[int, Callable[[], object]]], runs: int) -> dict[str, float]:
    """Takes the ways in turn, so that a slow spell of the machine falls on all alike."""
    seen: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(runs):
        for name, (count, work) in ways.items():
            start = time.perf_counter()
            work()
            seen[name].append(count / (time.perf_counter() - start))
    for name, values in seen.items():
        each = " ".join(f"{value:.1f}" for value in values)
        print(
            f"{name:<34} {ways[name][0]:>5} files {statistics.median(values):>7.1f} /s  ({each})", flush=True
        )
    return {name: statistics.median(values) for name, values in seen.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repl", type=Path, help="a built leanprover-community/repl")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument(
        "--sample", type=int, help="time plain lean and containers on this many files; 0 skips them"
    )
    parser.add_argument("--sandbox", default="docker")
    parser.add_argument("--no-compare", action="store_true", help="skip comparing errors with plain lean's")
    options = parser.parse_args()
    files = sorted(options.folder.resolve().rglob("*.lean"))
    texts = {str(file): file.read_text(encoding="utf-8") for file in files}
    few = (
        files
        if options.sample is None
        else [files[i * len(files) // options.sample] for i in range(options.sample)]
    )

    with ExitStack() as stack:
        checker = stack.enter_context(Checker(load_settings(sandbox=options.sandbox)))
        cores, prefix = checker.slots, checker.toolchain().prefix
        home = stack.enter_context(tempfile.TemporaryDirectory())
        service = stack.enter_context(running_service(home, LEANREF_SANDBOX=options.sandbox))
        client = stack.enter_context(Client(service.url))
        repls = [
            stack.enter_context(closing(Repl(options.repl, prefix)))
            for _ in range(cores if options.repl else 0)
        ]

        check = {
            "kind": "check-lean",
            "files": [{"id": name, "source": text} for name, text in texts.items()],
        }
        items = finish(client, check)  # Also warms the service.
        pairs = [
            {"id": item["id"], "source": texts[item["id"]], "target": target}
            for item in items
            if item["verdict"] == "passed" and (target := as_target(texts[item["id"]]))
        ]
        passed = {
            item["id"]
            for item in finish(client, {"kind": "grade-lean", "pairs": pairs})
            if item["verdict"] == "passed"
        }
        print(f"{len(files)} files, {cores} cores; {len(passed)} of {len(pairs)} pass as their own proofs")
        pairs = [pair for pair in pairs if pair["id"] in passed]

        ways = {"check-lean": (len(files), lambda: finish(client, check))}
        if repls:
            through_repls(repls, list(texts.values())[:20])
            ways["warm REPLs"] = (len(files), lambda: through_repls(repls, list(texts.values())))
            ways["warm REPLs, the proofs"] = (
                len(pairs),
                lambda: through_repls(repls, [pair["source"] for pair in pairs]),
            )
        ways["grade-lean, the proofs"] = (
            len(pairs),
            lambda: finish(client, {"kind": "grade-lean", "pairs": pairs}),
        )
        if few:
            ways["plain lean, one at a time"] = (len(few), lambda: plain_lean(prefix, few, 1))
            ways["plain lean, all cores"] = (len(few), lambda: plain_lean(prefix, few, cores))
            ways[f"a {options.sandbox} sandbox for each file"] = (
                len(few),
                lambda: container_for_each(checker, few, cores),
            )
        ways["one file, submit to result"] = (
            1,
            lambda: finish(client, {**check, "files": check["files"][:1]}),
        )
        ways["one file, plain lean"] = (1, lambda: plain_lean(prefix, files[:1], 1))
        rates(ways, options.runs)

        if not options.no_compare:
            theirs = plain_lean(prefix, files, cores)
            differing = [item["id"] for item in items if error_lines(item) != theirs[item["id"]]]
            broken = sum(map(bool, theirs.values()))
            print(
                f"plain lean has errors in {broken} files; the lines with errors differ in {len(differing)}",
                *differing,
            )


def error_lines(item: dict) -> set[int]:
    found = item["diagnostics"] if item["reason"] == "compile-error" else []
    return {diagnostic["line"] for diagnostic in found if diagnostic["severity"] == "error"}


if __name__ == "__main__":
    main()
