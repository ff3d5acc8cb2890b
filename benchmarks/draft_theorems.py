"""Drafts cores for theorems drawn at random from a library, to measure how many pass unedited.

python benchmarks/draft_theorems.py PROJECT LIBRARY_FOLDER --count 100 --seed 0
leanref check PROJECT/drawn
"""

import argparse
import random
from pathlib import Path

from leanref.catalog.authoring import add_cores, start_catalog
from leanref.catalog.scanner import THEOREMS, Source


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("library")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folder", default="drawn")
    options = parser.parse_args()
    theorems = [
        (file, name)
        for file in sorted((options.project / options.library).rglob("*.lean"))
        for name, command in sorted(Source(file.read_text(encoding="utf-8")).declarations.items())
        if command.keyword in THEOREMS
    ]
    drawn = sorted(random.Random(options.seed).sample(theorems, options.count))
    folder = options.project / options.folder
    start_catalog(folder, None)
    for file in dict(drawn):
        add_cores(folder, [name for other, name in drawn if other == file], file=file)
    print(f"drafted {len(drawn)} of {len(theorems):,} theorems in {folder}")


if __name__ == "__main__":
    main()
