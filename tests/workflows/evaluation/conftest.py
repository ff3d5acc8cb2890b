import json

import pytest

from leanref import cli
from support import write_files


@pytest.fixture
def command(capsys, monkeypatch):
    """Runs `leanref` in this process, which spares each run Python's start-up."""

    def run(*arguments, code=0):
        monkeypatch.setattr("sys.argv", ["leanref", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        printed = capsys.readouterr()
        assert ended.value.code == code, printed
        return printed

    return run


@pytest.fixture
def inputs(tmp_path):
    """Writes problems from their statements, and samples from lists of completions, both by name."""

    def write(statements, completions, name="samples"):
        tables = {
            "problems.jsonl": (
                {"name": one, "tags": [one[0]], "formal_statement": text} for one, text in statements.items()
            ),
            f"{name}.jsonl": (
                {"name": one, "completion": text, "verdict": place % 2}
                for one, texts in completions.items()
                for place, text in enumerate(texts)
            ),
        }
        write_files(tmp_path, {file: "\n".join(map(json.dumps, rows)) for file, rows in tables.items()})
        return [tmp_path / file for file in tables]

    return write
