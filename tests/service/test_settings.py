import re

from leanref.settings import Settings
from support import ROOT


def test_the_manual_lists_every_setting():
    table = (ROOT / "docs/operations.md").read_text().split("## Settings")[1].split("\n## ")[0]
    first_cells = "".join(re.findall(r"^\| (`.*?) \|", table, re.MULTILINE))
    assert set(re.findall(r"`(\w+)`", first_cells)) == {name.upper() for name in Settings.model_fields}
