"""A page of the manual as one shell script, to be run in an empty folder.

Run as a program, it plays the person who fills in a worksheet, with arbitrary marks.
"""

import json
import re
import shlex
import sys
from datetime import UTC, datetime
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
_ADDRESS = re.compile(r"(?:http://)?(?:localhost|127\.0\.0\.1):8000")
# A block is left out if it needs one of these.
_NEEDS = {
    "the repository": r"^make |benchmarks/",
    "Mathlib, or a download": r"mathlib|--official|^git clone",
    "a deployment": r"docker compose|^leanref worker",
    "another project's program": r"^harbor |^from (trl|kimina_client) ",
}
# The tests have installed leanref already.
_LINES_LEFT_OUT = re.compile(r"^pip install .*\n", re.M)
_BY_A_PERSON = re.compile(r"(\S+\.json) +#.*fills this in$", re.MULTILINE)
_VARYING = re.compile(r"\b([\d.]+ s|[0-9a-f]{12,})\b")
_MAY_FAIL = re.compile(r"^([^#\n]*\S) +#.*(exits with 1|refused).*$", re.MULTILINE)


def _blocks(text):
    for language, code in _BLOCK.findall(text):
        if language in ("sh", "console", "python") and not re.search("|".join(_NEEDS.values()), code, re.M):
            yield language, code


PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*/*.md")))
    if any(_blocks(page.read_text("utf-8")))
]


def _commands(language, code):
    if language == "python":
        return f"python - <<'END'\n{code}END"
    if language == "console":
        first, *rest = re.findall(r"^\$ (.*)", code, re.MULTILINE)
        # The first answer has the id that the others ask about.
        asked = (line.replace("/ID", "/'$ID'" if "'" in line else "/$ID") + " --fail" for line in rest)
        return "\n".join([f"ID=$({first} --fail | cut -d'\"' -f4)", *asked])
    code = _MAY_FAIL.sub(r"\1 || [ $? -le 2 ]", _LINES_LEFT_OUT.sub("", code))
    return _BY_A_PERSON.sub(rf"\1; python {shlex.quote(__file__)} \1", code)


def needs_service(text):
    return any(_ADDRESS.search(_commands(*block)) for block in _blocks(text))


def script_of(text, programs, url):
    """`url` is the service that stands for the one on port 8000."""
    start = [
        "set -eo pipefail; exec 2>&1",
        f"export PATH={shlex.quote(str(programs))}:$PATH USER=a-reader GIT_CONFIG_GLOBAL=/dev/null",
        "export GIT_{AUTHOR,COMMITTER}_NAME=test GIT_{AUTHOR,COMMITTER}_EMAIL=test@example.com",
    ]
    return "\n".join([*start, *(_ADDRESS.sub(url, _commands(*block)) for block in _blocks(text))])


def _steady(line):
    """The line without what differs from run to run: times, hashes, ids and the width of columns."""
    return " ".join(_VARYING.sub("N", line).split())


def _is_printed(shown, printed):
    """Output that is whole and never varies has to match exactly, and any other line by line, in order."""
    if "..." not in shown and not _VARYING.search(shown):
        return shown in printed
    remaining = map(_steady, printed.splitlines())
    return all(_steady(line) in remaining for line in shown.splitlines() if line != "...")


def unprinted_outputs(text, printed):
    """The outputs that a page shows, but that its commands did not print. `...` stands for any lines."""
    shown = [code for language, code in _BLOCK.findall(text) if language == "text"]
    return [code for code in shown if not _is_printed(code, printed)]


def _fill_in(path):
    def marked(entry):
        if "score" in entry:
            return entry | {"score": int(path.stem == "a"), "rationale": "test value"}
        return entry

    sheet, now = json.loads(path.read_bytes(), object_hook=marked), datetime.now(UTC).isoformat()
    fields = {"grader_id": path.stem, "adjudicated_at": now, "independent_initial_grade_attested": True}
    fields |= {"resolver_id": path.stem, "resolved_at": now}
    path.write_text(json.dumps(sheet | {name: fields[name] for name in fields.keys() & sheet.keys()}))


if __name__ == "__main__":
    _fill_in(Path(sys.argv[1]))
