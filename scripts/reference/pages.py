"""The list of generated pages."""

from reference import commands, files, http, python, settings
from reference.markdown import ROOT

FOLDER = ROOT / "docs/generated"
_NOTICE = "<!-- `make docs` writes this page from the code. Edit the code, not the page. -->"


def generated_pages() -> dict[str, str]:
    """Each page's text, by its file's name. A module's `blocks` gives the paragraphs of its page."""
    return {
        f"{module.__name__.removeprefix('reference.')}.md": "\n\n".join([_NOTICE, *module.blocks()]) + "\n"
        for module in (commands, files, http, python, settings)
    }
