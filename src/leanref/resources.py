"""Where the files that ship beside the code are: in the wheel, or in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_ROOT = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent.parent

DOCKERFILE = _ROOT / "sandbox" / "Dockerfile"
DRIVER_SOURCE = _ROOT / "sandbox" / "driver"
DESCRIBING_LAKEFILE = _ROOT / "sandbox" / "Describe.lean"
SAMPLE_CATALOG = _ROOT / "catalog"
EXAMPLES = _ROOT / "examples"
SAMPLE_DATASET = _PACKAGE / "datasets" / "sample"
PINNED_TOOLCHAIN = (_ROOT / "lean-toolchain").read_text(encoding="utf-8").strip()
