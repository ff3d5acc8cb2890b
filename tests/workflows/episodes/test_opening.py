"""What `leanref episodes open` and `leanref mcp` say before they freeze a run."""

from catalogs import draft, write_catalog
from support import leanref


def test_a_reference_that_another_task_imports_is_named_and_drafts_are_refused(tmp_path):
    files = {
        "Lib/A.lean": "theorem a : 1 = 1 := rfl\n",
        "Lib/B.lean": "import Lib.A\ntheorem b : 1 = 1 := a\n",
    }
    catalog = write_catalog(tmp_path / "catalog", [draft("a"), draft("b", "Lib/B.lean")], files)
    both, one = (
        leanref("mcp", catalog, "--output", tmp_path / "run", *only, code=2).stderr
        for only in ((), ("--only", "b"))
    )
    assert "import the reference proofs of a," in both
    assert ("import the reference" in one, "b is not admitted" in one) == (False, True)
    assert not (tmp_path / "run").exists()
