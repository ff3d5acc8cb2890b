"""Real samples for miniF2F, right and wrong as they came: `leanref eval` and the reward, beside warm REPLs.

FOLDER is `data/proofs_miniF2F-test` of script-jpg/non-overlapping-failures, and the problems are
`datasets/minif2f.jsonl` of deepseek-ai/DeepSeek-Prover-V1.5.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from peers import Repl, is_accepted, through_repls

from leanref.files.hashing import jsonl
from leanref.reward import LeanReward
from leanref.syntax.header import split_header
from leanref.syntax.responses import readings
from leanref.tracks.dataset.targets import make_target

_PROBLEMS_A_CALL = _SAMPLES_A_PROBLEM = 8


@dataclass(frozen=True)
class Sample:
    file: Path
    problem: dict

    @property
    def row(self) -> dict:
        return {"name": self.problem["name"], "completion": self.file.read_text(encoding="utf-8")}

    @property
    def text(self) -> str:
        """The file that leanref reads it as, for the REPLs."""
        target = make_target(self.problem["formal_statement"], self.problem["header"]).text
        return next(iter(readings(target, self.row["completion"])), target)


def evaluate(samples: list[Sample], timeout: float, *flags: str) -> tuple[float, list[dict], dict]:
    """The seconds from starting the command to its report, each sample's row, and the report."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        problems = {one.problem["name"]: one.problem for one in samples}
        (folder / "problems.jsonl").write_bytes(jsonl(problems.values()))
        (folder / "samples.jsonl").write_bytes(jsonl(one.row for one in samples))
        command = [
            "leanref",
            "eval",
            "problems.jsonl",
            "samples.jsonl",
            "--k",
            "1",
            "--output",
            "run",
            "--json",
        ]
        command += ["--no-cache", "--timeout", str(timeout), *flags]
        start = time.perf_counter()
        done = subprocess.run([sys.executable, "-m", *command], cwd=folder, capture_output=True, text=True)
        seconds = time.perf_counter() - start
        if done.returncode:
            sys.exit(done.stderr)
        rows = (folder / "run/samples.jsonl").read_bytes().splitlines()
        return seconds, list(map(json.loads, rows)), json.loads((folder / "run/evaluation.json").read_bytes())


def usable_samples(options: Namespace) -> list[list[Sample]]:
    """Those of each problem whose statement compiles under the header."""
    header = options.header.read_text(encoding="utf-8")
    rows = [
        row for row in map(json.loads, options.minif2f.read_bytes().splitlines()) if row["split"] == "test"
    ]
    problems = [
        {"name": row["name"], "formal_statement": row["formal_statement"], "header": header} for row in rows
    ]
    groups = [
        [Sample(file, problem) for file in sorted((options.folder / str(place)).glob("*/*.txt"))]
        for place, problem in enumerate(problems)
    ]
    report = evaluate([Sample(Path(os.devnull), problem) for problem in problems], options.timeout)[2]
    invalid = {row["name"] for row in report["invalid_statements"]}
    print(f"{len(problems) - len(invalid)} of {len(problems)} statements compile", flush=True)
    return [group for group in groups if group[0].problem["name"] not in invalid]


def timed_repls(repls: list[Repl], samples: list[Sample], timeout: float) -> tuple[float, list[dict | None]]:
    """They are warm when the clock starts, so `starts` is left with their restarts."""
    texts = [one.text for one in samples]
    for repl in repls:
        repl.load(str(split_header(texts[0])[0]))
        repl.starts.clear()
    start = time.perf_counter()
    replies = through_repls(repls, texts, timeout)
    return time.perf_counter() - start, replies


def print_run(name: str, seconds: float, rows: list[dict]) -> None:
    verdicts = dict(Counter(row["verdict"] for row in rows))
    by_verdict = {
        one: round(sum(row["seconds"] for row in rows if row["verdict"] == one)) for one in verdicts
    }
    print(
        f"{name}: {seconds:.1f} s, {len(rows) / seconds:.2f} /s; {verdicts}; their seconds: {by_verdict}",
        flush=True,
    )


def beside_repls(samples: list[Sample], repls: list[Repl], timeout: float) -> None:
    ours, rows, _ = evaluate(samples, timeout)
    print_run("leanref eval", ours, rows)
    theirs, replies = timed_repls(repls, samples, timeout)
    restarts = [seconds for repl in repls for seconds in repl.starts]
    without = theirs - sum(restarts) / len(repls)
    print(f"REPLs: {theirs:.1f} s; {sum(map(is_accepted, replies))} accepted, {replies.count(None)} killed")
    print(f"their {len(restarts)} restarts took {sum(restarts):.1f} s of a core")
    print(f"leanref is {theirs / ours:.2f} times as fast, and {without / ours:.2f} without the restarts")
    for sample, row, reply in zip(samples, rows, replies, strict=True):
        if is_accepted(reply) != (row["verdict"] == "passed"):
            said = "was killed" if reply is None else "accepted" if is_accepted(reply) else "refused"
            print(
                f"  {sample.file}: the REPL {said}; {row['verdict']} {row['reason']} {row['message']!r:.200}"
            )


def reward_calls(groups: list[list[Sample]], repls: list[Repl], options: Namespace) -> None:
    """A trainer calls one reward many times, so the first call only warms it."""
    draw, seconds = random.Random(options.seed), {"the reward": [], "REPLs": []}
    with LeanReward(timeout=options.timeout) as reward:
        for call in range(options.reward_calls + 1):
            chosen = draw.sample(groups, _PROBLEMS_A_CALL)
            samples = [one for group in chosen for one in draw.sample(group, _SAMPLES_A_PROBLEM)]
            columns = {
                name: [one.problem[name] for one in samples] for name in ("formal_statement", "header")
            }
            completions = [one.row["completion"] if call else f"sorry -- {one.file}" for one in samples]
            start = time.perf_counter()
            rewards = reward(completions, **columns)
            if call:
                seconds["the reward"].append(ours := time.perf_counter() - start)
                theirs, replies = timed_repls(repls, samples, options.timeout)
                seconds["REPLs"].append(theirs)
                passing = f"{rewards.count(1)} and {sum(map(is_accepted, replies))} pass"
                print(f"call {call}: the reward {ours:.1f} s, REPLs {theirs:.1f} s; {passing}", flush=True)
    for name, values in seconds.items():
        print(f"{name}: median {statistics.median(values):.1f} s, slowest {max(values):.1f} s", flush=True)


def with_and_without_all_errors(samples: list[Sample], timeout: float) -> None:
    runs = []
    for flags in ([], ["--all-errors"]):
        seconds, rows, _ = evaluate(samples, timeout, *flags)
        print_run(" ".join(["leanref eval", *flags]), seconds, rows)
        runs.append(rows)
    pairs = list(zip(samples, *runs, strict=True))
    differing = [
        pair for pair in pairs if (pair[1]["verdict"] == "passed") != (pair[2]["verdict"] == "passed")
    ]
    failed = [(first, whole) for _, first, whole in pairs if first["verdict"] == whole["verdict"] == "failed"]
    same = sum(first["errors"][:1] == whole["errors"][:1] for first, whole in failed)
    print(f"{same} of the {len(failed)} that fail both ways have the same first error")
    print(f"{len(differing)} of {len(pairs)} pass one way only", flush=True)
    for sample, *rows in differing:
        print(
            f"  {sample.file}:", *(f"{row['verdict']} {row['reason']} in {row['seconds']} s;" for row in rows)
        )


def measure(options: Namespace, repls: list[Repl]) -> None:
    groups = usable_samples(options)
    everything = [one for group in groups for one in group]
    # A larger draw begins with a smaller one of the same seed.
    random.Random(options.seed).shuffle(everything)
    samples = everything[: options.count]
    if options.all_errors:
        with_and_without_all_errors(samples, options.timeout)
    elif samples:
        beside_repls(samples, repls, options.timeout)
    if options.reward_calls:
        reward_calls(groups, repls, options)
