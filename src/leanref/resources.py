"""Where the files that ship beside the code are: in the wheel, or in a checkout."""

import hashlib
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_ROOT = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent.parent

DOCKERFILE = _ROOT / "sandbox" / "Dockerfile"
HARBOR_DOCKERFILE = _ROOT / "sandbox" / "Harbor.Dockerfile"
DRIVER_SOURCE = _ROOT / "sandbox" / "driver"
DESCRIBING_LAKEFILE = _ROOT / "sandbox" / "Describe.lean"
SAMPLE_CATALOG = _ROOT / "catalog"
EXAMPLES = _ROOT / "examples"
SAMPLE_DATASET = _PACKAGE / "tracks" / "dataset" / "sample"
PINNED_TOOLCHAIN = (_ROOT / "lean-toolchain").read_text(encoding="utf-8").strip()
# All that grading needs of leanref, by its place in an installed package.
INSTALLED = {path.name: path for path in _PACKAGE.iterdir() if path.name != "_data"} | {
    f"_data/{name}": _ROOT / name for name in ("sandbox", "lean-toolchain")
}


@cache
def source_sha256() -> str:
    """Of all of this package's Python. A verdict that other code gave is never taken from a cache."""
    whole = hashlib.sha256()
    for path in sorted(_PACKAGE.rglob("*.py")):
        whole.update(hashlib.sha256(path.read_bytes()).digest())
    return whole.hexdigest()
