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
# The files and folders of leanref that grading needs, keyed by their paths in an installed package.
INSTALLED = {path.name: path for path in _PACKAGE.iterdir() if path.name != "_data"} | {
    f"_data/{name}": _ROOT / name for name in ("sandbox", "lean-toolchain")
}


@cache
def source_sha256() -> str:
    """The hash of all this package's Python. The cache key holds it, so changed code reuses no verdict."""
    whole = hashlib.sha256()
    for path in sorted(_PACKAGE.rglob("*.py")):
        whole.update(hashlib.sha256(path.read_bytes()).digest())
    return whole.hexdigest()
