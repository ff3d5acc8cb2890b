"""The manual as a site. tests/cli/test_wheel.py runs its commands."""

import re
import subprocess
import sys

from leanref.settings import Settings
from reference.markdown import description
from reference.pages import FOLDER, generated_pages
from support import ROOT


def test_the_generated_pages_are_those_of_the_code():
    stored = {page.name: page.read_text(encoding="utf-8") for page in FOLDER.iterdir()}
    assert stored == generated_pages(), "run `make docs`"


def test_every_setting_is_described():
    assert [name for name in Settings.model_fields if not description(Settings, name)] == []


def test_the_site_builds_with_search_and_no_broken_link(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "unconfirmed-answer" in (tmp_path / "search/search_index.json").read_text()


def test_links_into_the_manual_from_outside_it_lead_somewhere():
    patterns = ("*.md", "*.yml", "src/**/*.py", "sandbox/**/*.lean")
    text = "".join(file.read_text(encoding="utf-8") for pattern in patterns for file in ROOT.glob(pattern))
    links = set(re.findall(r"docs/[a-z/-]+\.(?:md|png)(?:#[a-z-]+)?", text))
    assert links
    for link in links:
        path, _, anchor = link.partition("#")
        assert (ROOT / path).is_file(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", (ROOT / path).read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", one.lower().replace(" ", "-")) for one in headings], link
