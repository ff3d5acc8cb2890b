"""Drafts cores for theorems drawn at random from a library, to measure how many pass unedited.

python benchmarks/draft_theorems.py PROJECT FOLDER_OR_FILE... --count 100 --seed 0
leanref check PROJECT/drawn
"""

import argparse
import random
from pathlib import Path

from leanref.catalog.authoring import add_cores, start_catalog
from leanref.catalog.drafting.drafter import Drafter
from leanref.catalog.drafting.library import Library
from leanref.catalog.model import Config
from leanref.cli.flags import runner_for
from leanref.settings import load_settings
from leanref.syntax.scanner import THEOREMS
from leanref.workflows.drafting import LocalLean


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("places", nargs="+", help="folders or files, from the project's root")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folder", default="drawn")
    parser.add_argument(
        "--generated", action="store_true", help="draw from what to_additive and its like make"
    )
    parser.add_argument("--no-check", action="store_true", help="draft by names alone")
    options = parser.parse_args()
    root = options.project.resolve()
    start_catalog(folder := root / options.folder, None)
    lean = None if options.no_check else LocalLean(folder, runner_for(load_settings()))
    places = [root / place for place in options.places]
    files = sorted(
        file for place in places for file in ([place] if place.is_file() else place.rglob("*.lean"))
    )
    library = Library(root, Config())
    paths = [library.path_of(file) for file in files]
    if options.generated:
        theorems = [(one.path, one.name) for one in Drafter(library, lean, print).generated_in(paths)]
    else:
        theorems = [
            (path, name)
            for path in paths
            for name, command in sorted(library.sources[path].declarations.items())
            if command.keyword in THEOREMS
        ]
    drawn = sorted(random.Random(options.seed).sample(theorems, options.count))
    for path in dict(drawn):
        names = [name for other, name in drawn if other == path]
        print(f"{path}: {len(names)}", flush=True)
        add_cores(folder, names, file=root / path, lean=lean, warn=print)
    print(f"drafted {len(drawn)} of {len(theorems):,} theorems in {folder}")


if __name__ == "__main__":
    main()
