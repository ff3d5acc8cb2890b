import json
import shutil

import pytest

from leanref import cli
from leanref.files.hashing import jsonl
from releases import unpack
from support import leanref, write_files


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    return unpack("8a0c0c6", tmp_path_factory.mktemp("made"))


@pytest.fixture(scope="session")
def second(tmp_path_factory):
    """The second release's folders. Its results are signed by the newer key in `keys.pub`."""
    return unpack("fe8f31b", tmp_path_factory.mktemp("second"))


@pytest.fixture(scope="session")
def evaluated(made, tmp_path_factory):
    """Adds `evaluation`, which 0.1.0 did not have. It is signed by the key in `keys.pub`."""
    folder = tmp_path_factory.mktemp("evaluating")
    statements = {"easy": "1 = 1", "false": "1 = 2", "broken": "Missing.name"}
    problems = [
        {"name": name, "topic": name[0], "statement": f"theorem t : {text} := sorry"}
        for name, text in statements.items()
    ]
    samples = [
        {"name": name, "completion": text, "seed": seed}
        for name in statements
        for seed, text in enumerate(["rfl", "-- no idea\nsorry", "'-'"])
    ]
    write_files(folder, {"problems.jsonl": jsonl(problems), "samples.jsonl": jsonl(samples)})
    env = {"LEANREF_HOME": folder / "home"}
    write_files(made, {"keys.pub": leanref("key", "create", env=env, code=0).stdout})
    flags = ["--k", "1,2", "--by", "topic", "--by", "seed", "--output", made / "evaluation"]
    leanref("eval", "problems.jsonl", "samples.jsonl", *flags, cwd=folder, env=env, code=0)
    return made / "evaluation"


@pytest.fixture
def copy(made, tmp_path):
    return lambda name: shutil.copytree(made / name, tmp_path / name)


@pytest.fixture
def command(capsys, monkeypatch):
    """Runs `leanref` in this process. With --json it gives the value, and else all that was printed."""

    def run(*arguments, code=0):
        monkeypatch.setattr("sys.argv", ["leanref", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        printed = capsys.readouterr()
        assert ended.value.code == code, printed
        return json.loads(printed.out) if "--json" in arguments else printed.out + printed.err

    return run
