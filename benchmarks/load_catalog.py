"""Times the reading, validation, extraction and hashing of a large catalog.

python benchmarks/load_catalog.py --cores 500 --modules 100
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

from leanref.catalog.load import load_catalog
from leanref.catalog.snapshot import snapshot_catalog
from leanref.files.tree import MemoryObjects
from leanref.resources import SAMPLE_CATALOG


def write_catalog(root: Path, cores: int, modules: int) -> None:
    """Copies of one of the sample's cores, over a chain of modules with 20 theorems each."""
    whole = json.loads((SAMPLE_CATALOG / "cores.json").read_bytes())
    model = whole["cores"][0]
    proof = (
        "  induction n with\n  | zero => simp\n  | succ n ih =>\n    rw [Nat.add_comm] -- swap\n    omega\n"
    )
    for module in range(modules):
        theorems = (
            f"/-- Doc. -/\ntheorem t{n} (n : Nat) :\n    n + {n} = {n} + n := by\n{proof}\n"
            for n in range(20)
        )
        header = f"import M{module - 1}\n" if module else ""
        (root / f"M{module}.lean").write_text(
            f"{header}namespace M{module}\n{''.join(theorems)}end M{module}\n"
        )
    whole["cores"] = [
        {**model, "id": f"c{n}", "declaration": f"M{n % modules}.t{n // modules % 20}"}
        | {"source_file": f"M{n % modules}.lean"}
        for n in range(cores)
    ]
    (root / "cores.json").write_text(json.dumps(whole, indent=2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=int, default=500)
    parser.add_argument("--modules", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_catalog(Path(folder), options.cores, options.modules)
        start = time.process_time()
        catalog = load_catalog(snapshot_catalog(Path(folder), MemoryObjects()))
        seconds = time.process_time() - start
    extracted = sum(core.reference is not None for core in catalog.cores.values())
    print(f"{extracted} cores extracted in {seconds:.2f} s of CPU")


if __name__ == "__main__":
    main()
