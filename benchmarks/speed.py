"""Files a second: plain `lean`, a container for each file, warm REPLs, and leanref through its service.

python benchmarks/speed.py FOLDER [--project DIR] [--repl PATH] [--runs 3] [--sample N] [--containers N]
python benchmarks/speed.py FOLDER --project DIR --repl PATH --minif2f FILE --header FILE [--count N]
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psutil
import real_samples
from peers import Repl, container_for_each, plain_lean, through_repls

from leanref.client import Client
from leanref.lean.checker import Checker
from leanref.lean.prepare import Wishes, prepare_environment
from leanref.settings import load_settings
from leanref.syntax.scanner import Source
from leanref.syntax.theorem import proof_start

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
from services import running_service

WRONG = "by intros; exfalso; first | linarith | omega"


def finish(client: Client, body: dict) -> list[dict]:
    job = client.submit({**body, "no_cache": True})
    if "leanref env" in (job.waiting_for or ""):
        sys.exit(job.waiting_for)
    job = client.wait(job.id)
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


def print_rates(ways: dict[str, tuple[int, Callable[[], object]]], runs: int) -> None:
    """Takes the ways in turn, so that a slow spell of the machine falls on all alike."""
    seen: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(runs):
        for name, (count, work) in ways.items():
            start = time.perf_counter()
            work()
            seen[name].append(count / (time.perf_counter() - start))
    rates = {name: statistics.median(values) for name, values in seen.items()}
    for name, values in seen.items():
        each = " ".join(f"{value:.2f}" for value in values)
        peer = rates.get(f"warm REPLs{name.partition('-lean')[2]}") if "-lean" in name else None
        share = f"  {rates[name] / peer:.2f} of the REPLs'" if peer else ""
        print(f"{name:<34} {ways[name][0]:>5} files {rates[name]:>7.2f} /s  ({each}){share}", flush=True)


def spread(files: list, count: int | None) -> list:
    count = len(files) if count is None else min(count, len(files))
    return [files[index * len(files) // count] for index in range(count)]


def own_proofs(client: Client, items: list[dict], texts: dict[str, str]) -> list[dict]:
    """The files that pass as solutions to themselves, once their proofs have become holes."""
    pairs = [
        {"id": item["id"], "source": texts[item["id"]], "target": target}
        for item in items
        if item["verdict"] == "passed" and (target := as_target(texts[item["id"]]))
    ]
    graded = finish(client, {"kind": "grade-lean", "pairs": pairs}) if pairs else []
    passed = {item["id"] for item in graded if item["verdict"] == "passed"}
    print(f"{len(passed)} of {len(pairs)} files with proofs pass against themselves", flush=True)
    return [pair for pair in pairs if pair["id"] in passed]


def samples_of(pairs: list[dict]) -> list[dict]:
    """Sixteen different answers to each of some targets. Every other one tries a tactic that should fail."""
    return [
        {
            "id": f"{pair['id']}#{number}",
            "target": pair["target"],
            "source": (pair["target"].replace("sorry", WRONG) if number % 2 else pair["source"])
            + f"-- {number}\n",
        }
        for pair in spread(pairs, 12)
        for number in range(16)
    ]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--project", type=Path, help="a built Lake project whose dependencies the files import"
    )
    parser.add_argument("--repl", type=Path, help="a built leanprover-community/repl")
    parser.add_argument("--runs", type=int, default=3, help="0 only compares errors with plain lean's")
    parser.add_argument("--sample", type=int, help="give plain lean only this many of the files")
    parser.add_argument("--containers", type=int, default=20, help="how many files get a container each")
    parser.add_argument(
        "--engines",
        nargs="+",
        default=[],
        choices=["check", "grade"],
        help="also compare the engines' verdicts",
    )
    parser.add_argument(
        "--soak", type=int, default=0, help="then grade this many proofs, and print the memory held"
    )
    parser.add_argument(
        "--tuning", default="parking", help="LEANREF_FORK_TUNING; official builds gain nothing from more"
    )
    parser.add_argument("--sandbox", default="docker")
    real = parser.add_argument_group("real samples", real_samples.__doc__)
    real.add_argument("--minif2f", type=Path, help="the problems")
    real.add_argument("--header", type=Path, help="a Lean file to use as every problem's header")
    real.add_argument("--count", type=int, default=300, help="how many samples to draw")
    real.add_argument("--seed", type=int, default=2)
    real.add_argument("--timeout", type=float, default=20, help="seconds for a sample, on both sides")
    real.add_argument("--reward-calls", type=int, default=0, help="then time this many calls of the reward")
    real.add_argument("--all-errors", action="store_true", help="compare with that flag, and not with REPLs")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    files = sorted(options.folder.resolve().rglob("*.lean"))
    texts = {str(file): file.read_text(encoding="utf-8") for file in files}
    sample, few = spread(files, options.sample), spread(files, options.containers)
    check = {"kind": "check-lean", "files": [{"id": name, "source": text} for name, text in texts.items()]}

    with ExitStack() as stack:
        checker = stack.enter_context(Checker(load_settings(sandbox=options.sandbox)))
        cores, prefix = checker.slots, checker.machine.toolchain().prefix
        home = stack.enter_context(tempfile.TemporaryDirectory())
        project = options.project and options.project.resolve()
        settings = {"LEANREF_SANDBOX": options.sandbox}
        if project:
            prepare_environment(project, checker, Wishes(name="benchmark"))
            settings["LEANREF_ENVIRONMENT"] = "benchmark"
        settings["LEANREF_FORK_TUNING"] = options.tuning
        repls = [
            stack.enter_context(closing(Repl(options.repl, prefix, project)))
            for _ in range(cores if options.repl else 0)
        ]
        if options.minif2f:
            os.environ.update(settings, LEANREF_HOME=home)
            real_samples.measure(options, repls)
            return
        service = stack.enter_context(running_service(home, **settings))
        client = stack.enter_context(Client(service.url))
        print(f"{len(files)} files, {cores} cores", flush=True)
        items = finish(client, check)  # Also warms the service.
        theirs: dict[str, set[int]] = {}
        pairs = own_proofs(client, items, texts)

        if options.runs:
            proofs, samples = [pair["source"] for pair in pairs], samples_of(pairs)
            ways = {"check-lean": (len(files), lambda: finish(client, check))}
            if repls:
                through_repls(repls, list(texts.values())[:20])
                ways["warm REPLs"] = (len(files), lambda: through_repls(repls, list(texts.values())))
                ways["warm REPLs, the proofs"] = (len(pairs), lambda: through_repls(repls, proofs))
                sources = [one["source"] for one in samples]
                ways["warm REPLs, the samples"] = (len(samples), lambda: through_repls(repls, sources))
            grade, one = {"kind": "grade-lean", "pairs": pairs}, {**check, "files": check["files"][:1]}
            ways |= {
                "grade-lean, the proofs": (len(pairs), lambda: finish(client, grade)),
                "grade-lean, the samples": (
                    len(samples),
                    lambda: finish(client, {**grade, "pairs": samples}),
                ),
                "plain lean, one at a time": (len(sample), lambda: plain_lean(prefix, sample, 1, project)),
                "plain lean, all cores": (
                    len(sample),
                    lambda: theirs.update(plain_lean(prefix, sample, cores, project)),
                ),
                "a container for each file": (len(few), lambda: container_for_each(checker, few, cores)),
                "one file, submit to result": (1, lambda: finish(client, one)),
                "one file, plain lean": (1, lambda: plain_lean(prefix, files[:1], 1, project)),
            }
            print_rates({name: way for name, way in ways.items() if way[0]}, options.runs)

        theirs = theirs or plain_lean(prefix, sample, cores, project)
        ours = {item["id"]: error_lines(item) for item in items}
        differing = [name for name, lines in theirs.items() if ours[name] != lines]
        print(f"plain lean has errors in {sum(map(bool, theirs.values()))} of {len(theirs)} files")
        print(f"the lines with errors differ in {len(differing)}", *differing, sep="\n  ")
        if "check" in options.engines:
            compare_engines(client, check, "files")
        if "grade" in options.engines:
            compare_engines(client, {"kind": "grade-lean", "pairs": pairs}, "pairs")
        if options.soak:
            soak(client, pairs, options.soak)


def soak(client: Client, pairs: list[dict], count: int) -> None:
    """Its sandboxes are known by the variable that the default `--tuning` sets in them."""

    def held_mb(is_wanted: Callable[[psutil.Process], bool]) -> float:
        sizes = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                sizes += (
                    [process.memory_info().rss - process.memory_info().shared] if is_wanted(process) else []
                )
        return sum(sizes) / 2**20

    for start in range(0, count, 250):
        some = (pairs[number % len(pairs)] for number in range(start, start + 250))
        different = [
            {**pair, "id": str(n), "source": f"{pair['source']}-- {start} {n}\n"}
            for n, pair in enumerate(some)
        ]
        passed = sum(
            item["verdict"] == "passed" for item in finish(client, {"kind": "grade-lean", "pairs": different})
        )
        mine = psutil.Process().children(recursive=True)
        sandboxes = held_mb(
            lambda process: process.name() == "driver" and process.environ().get("LEANREF_NO_ALLOCATOR")
        )
        held = f"sandboxes {sandboxes:.0f} MiB, service {held_mb(mine.__contains__):.0f} MiB"
        print(f"{start + 250} proofs, {passed} of the last 250 passed; {held}", flush=True)


def compare_engines(client: Client, check: dict, field: str) -> None:
    """The fork engine gets the files in two orders, since its processes serve many."""

    def verdicts(found: list[dict]) -> dict[str, tuple]:
        return {one["id"]: (one["verdict"], one["reason"], one["axioms"], error_lines(one)) for one in found}

    first = verdicts(finish(client, check))
    for name, change in (
        ("fork, backwards", {field: check[field][::-1]}),
        ("plain", {"engine": "plain"}),
    ):
        start = time.perf_counter()
        other = verdicts(finish(client, check | change))
        rate = len(first) / (time.perf_counter() - start)
        differing = [f"{id}: {first[id]} {other[id]}" for id in first if first[id] != other[id]]
        print(
            f"{check['kind']}, {name}: {rate:.2f} /s; {len(differing)} of {len(first)} differ",
            *differing,
            sep="\n  ",
            flush=True,
        )


def error_lines(item: dict) -> set[int]:
    found = item["diagnostics"] if item["reason"] == "compile-error" else []
    return {diagnostic["line"] for diagnostic in found if diagnostic["severity"] == "error"}


if __name__ == "__main__":
    main()
