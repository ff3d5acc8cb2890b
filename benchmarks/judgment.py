"""Time and peak memory of the judgment commands, on synthetic records of several sizes.

python benchmarks/judgment.py [CAPTURES...]
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import yaml

ANSWER = Path(__file__).resolve().parent.parent / "examples" / "answer_judgment.py"
WORDS = ["convex", "kernel", "graph", "bound", "measure", "chain", "limit", "norm", "tree", "flow", "mean"]
ACTOR = {"name": "benchmarks/judgment.py", "kind": "program"}


def write_record(folder, captures):
    """Each capture has four candidates, a source and a promoted note. One index links to every capture."""
    draw = random.Random(0)
    files, labels = {}, []
    for n in range(captures):
        sentences = [" ".join(draw.choices(WORDS, k=12)) + "." for _ in range(20)]
        candidates = [
            {
                "id": f"k{i}",
                "claim": text,
                "quotes": [{"text": text, "source": f"{n}.txt"}],
                "ruling": "decline",
            }
            for i, text in enumerate(sentences[:4])
        ]
        candidates[0] |= {"ruling": "promote", "promoted_to": f"[[note {n}]]"}
        header = yaml.safe_dump({"title": f"Capture {n}", "status": "judged", "candidates": candidates})
        body = f"See [[topic {n // 20}]] and [[capture {draw.randrange(captures)}]]."
        files[f"vault/captures/capture {n}.md"] = f"---\n{header}---\n{body}\n"
        files[f"vault/notes/note {n}.md"] = f"{sentences[0]} From [[capture {n}]].\n"
        topic = f"vault/topics/topic {n // 20}.md"
        files[topic] = files.get(topic, "") + f"- [[note {n}]]\n"
        files[f"sources/{n}.txt"] = "\n".join(sentences)
        labels.append(
            {"capture": f"capture {n}", "candidate": "k0", "supported": n % 5 > 0, "labelled_by": ACTOR}
        )
    files["vault/index.md"] = "".join(f"- [[capture {n}]]\n" for n in range(captures))
    files["support.jsonl"] = "".join(json.dumps(label) + "\n" for label in labels)
    about = {"name": "benchmark", "version": "1", "judge": ACTOR, "terms": "Synthetic.", "synthetic": True}
    files["record.json"] = json.dumps({"schema_version": 1, **about})
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return sum(map(len, files.values()))


def measure(folder, *arguments):
    """Wall seconds, CPU seconds and peak MiB of one command."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "leanref", "judgment", *arguments]
    environment = {**os.environ, "LEANREF_HOME": tempfile.mkdtemp(dir=folder), "LEANREF_SERVER": ""}
    process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main(sizes):
    print("| Captures | Record MiB | Command | Seconds | CPU seconds | Peak MiB |\n|---|---|---|---|---|---|")
    for captures in sizes:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            # In a process of its own, since a child's peak memory starts at its parent's.
            with ProcessPoolExecutor(1) as writer:
                size = writer.submit(write_record, folder / "record", captures).result() / 2**20
            runs = {
                "export": [measure(folder, "export", "--record=record", f"--output=ex{i}") for i in range(3)]
            }
            runs["leak-check"] = [measure(folder, "leak-check", "ex0") for _ in range(3)]
            subprocess.run([sys.executable, ANSWER, "ex0", "run"], cwd=folder, check=True)
            run = ["--export=ex0", "--submissions=run/responses.jsonl", "--run-metadata=run/run.json"]
            runs["grade"] = [measure(folder, "grade", *run) for _ in range(3)]
            for command, figures in runs.items():
                wall, cpu, peak = map(statistics.median, zip(*figures, strict=True))
                print(
                    f"| {captures:,} | {size:.1f} | `{command}` | {wall:.1f} | {cpu:.1f} | {peak:.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [1000, 10_000])
