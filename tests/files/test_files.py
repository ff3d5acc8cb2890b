import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leanref.errors import Conflict, Fault, InputError
from leanref.files.tree import MemoryObjects, Tree
from leanref.files.writing import write_file, write_folder
from leanref.lean.replies import read_reply
from leanref.lean.verdict import Stop
from leanref.limits import Limits
from leanref.sandbox.archives import pack, unpack
from leanref.sandbox.driver import Ended, split_frames
from leanref.sandbox.programs import is_complete, make_once
from leanref.syntax.header import Header, Import, parse_header
from support import write_files


@pytest.mark.parametrize("path", ["../x", "/x", "a//b", "a\\b", "./a", "", "a\nb"])
def test_no_path_of_a_tree_can_leave_it(path):
    with pytest.raises(InputError, match="not a plain relative path"):
        Tree.of({path: b""}, MemoryObjects())


def test_output_is_whole_or_absent_and_never_overwritten(tmp_path):
    with pytest.raises(Fault):
        write_folder(tmp_path / "out", {"a": b"1", "a/b": b"2"})
    assert not list(tmp_path.iterdir())
    write_folder(tmp_path / "out", {"a": b"1"})
    with pytest.raises(Conflict):
        write_folder(tmp_path / "out", {"a": b"2"})
    with pytest.raises(Conflict):
        write_file(tmp_path / "out" / "a", b"2")
    assert [path.read_bytes() for path in (tmp_path / "out").iterdir()] == [b"1"]


def test_a_killed_or_concurrent_set_up_does_no_harm(tmp_path):
    folder, fills = tmp_path / "prefix", []
    killed = (
        "import os, sys, pathlib; from leanref.sandbox.programs import make_once;"
        "p = pathlib.Path(sys.argv[1]);"
        "make_once(p, lambda: ((p / 'half').touch(), os.kill(os.getpid(), 9)))"
    )
    assert subprocess.run([sys.executable, "-c", killed, folder]).returncode == -9
    assert not is_complete(folder)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: make_once(folder, lambda: fills.append(list(folder.iterdir()))), range(4)))
    assert fills == [[]]


names = st.lists(st.sampled_from(["A", "b_1", "αβ", "x'", "«a b»"]), min_size=1, max_size=3).map(".".join)
headers = st.builds(
    Header, st.lists(st.builds(Import, names, *[st.booleans()] * 3)).map(tuple), st.booleans(), st.booleans()
)


@given(headers, st.sampled_from([" ", "\r\n", " -- import No\n", " /- /- import No -/ -/ "]))
def test_a_header_is_found_among_comments_and_ends_at_documentation(header, gap):
    text = gap + str(header).replace("\n", gap) + "/-! import No -/\nimport No\n"
    assert parse_header(text) == header


@given(st.binary(max_size=40), st.booleans())
def test_stray_bytes_are_no_reply(data, framed):
    frames = [data] if framed else split_frames(data)
    with pytest.raises(Stop):
        read_reply(Ended(None, 0, 0, 0, "", frames, "nonce"), Limits())


def test_a_folder_survives_the_engines_archives_but_no_link_leads_out(tmp_path):
    source = write_files(tmp_path / "source", {"a/é " + "long" * 40: "x" * 513, "empty": ""})
    (source / "link").symlink_to("empty")
    unpack(pack({"work": source}), tmp_path / "copy")
    assert (tmp_path / "copy/work/a" / ("é " + "long" * 40)).read_text() == "x" * 513
    assert (tmp_path / "copy/work/link").readlink().name == "empty"
    (source / "out").symlink_to("../..")
    with pytest.raises(Fault, match="leads outside"):
        unpack(pack({"work": source}), tmp_path / "other")
