"""What other versions of Lean and Lake print and lay out, which the version that the tests run on does not.

The samples of 4.27 are as that version prints them. The older ones follow published logs and source.
"""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from leanref.errors import Fault
from leanref.lean.plain.messages import split_output
from leanref.lean.project.compiling import c_files
from leanref.lean.project.files import Project
from leanref.lean.project.lake import CompiledFile, Lake
from leanref.lean.project.lake_versions import LakeVersion, allow_writing, stale_targets
from leanref.lean.project.lean_versions import SORRY_WARNING
from leanref.lean.project.package_modules import PackageModules
from leanref.lean.project.rebuilds import explain_rebuild, find_stale
from leanref.lean.project.toolchain import Toolchain
from leanref.limits import Limits

MESSAGES = {
    "4.9": '{"severity":"warning","pos":{"line":2,"column":8},"keepFullRange":false,"fileName":"A.lean",'
    '"endPos":{"line":2,"column":9},"data":DATA,"caption":""}',
    "4.15": '{"severity":"warning","pos":{"line":2,"column":8},"kind":"hasSorry","keepFullRange":false,'
    '"fileName":"A.lean","endPos":{"line":2,"column":9},"data":DATA,"caption":""}',
    "4.27": '{"caption":"","data":DATA,"endPos":{"column":9,"line":2},"fileName":"A.lean","isSilent":false,'
    '"keepFullRange":false,"kind":"hasSorry","pos":{"column":8,"line":2},"severity":"warning"}',
}
# The heading of a failed job, the file as Lake names it, and the summary.
FAILED_BUILDS = {
    "4.9.0": ("✖ [2/3] Building Lib.A", "././././Lib/A.lean", "Some builds logged failures:"),
    "4.15.0": ("✖ [2/3] Building Lib.A", "././././Lib/A.lean", "Some required builds logged failures:"),
    "4.27.0": ("✖ [2/3] Building Lib.A (310ms)", "Lib/A.lean", "Some required targets logged failures:"),
}


def toolchain(version):
    return Toolchain(Path("/nowhere"), version, "build", "")


def lake(version):
    return toolchain(version).lake


@pytest.mark.parametrize("version", MESSAGES)
@pytest.mark.parametrize("printed", ["", "no newline", '{"a":{"b":' * 40])
@pytest.mark.parametrize("data", ["declaration uses 'sorry'", 'declaration uses `sorry` {"caption": {'])
def test_a_message_is_read_whatever_the_order_of_its_keys(version, printed, data):
    row = MESSAGES[version].replace("DATA", json.dumps(data))
    [message], rest = split_output(f'{{"own":1}}\n{printed}{row}')
    assert (message.severity, message.line, message.column, message.end_column) == ("warning", 2, 8, 9)
    assert message.message == data and SORRY_WARNING.match(data)
    assert rest == f'{{"own":1}}\n{printed}'


def failure(version, *errors):
    heading, file, summary = FAILED_BUILDS[version]
    rows = [heading, *(f"error: {error.replace('FILE', file)}" for error in errors), summary, "- Lib.A"]
    runner = Lake(Project({}), toolchain(version), None, None, Path(), 1)
    return runner.failure_of(CompiledFile("Lib.A", "Lib/A.lean"), "\n".join(rows), Limits())


@pytest.mark.parametrize("version", FAILED_BUILDS)
def test_a_failed_build_is_read_in_each_version_s_words(version):
    [error] = failure(version, "FILE:3:7: unknown identifier 'x'").errors
    assert (error.file, error.line, error.column) == ("Lib/A.lean", 3, 7)
    assert error.message == "unknown identifier 'x'"
    assert failure(version, "Lean exited with code 134").reason == "crash"
    with pytest.raises(Fault, match="cut short"):
        failure(version, "Lean exited with code 137")


@pytest.mark.parametrize(
    ("version", "flags", "overrides"),
    [
        ("4.9.0-rc1", [], False),
        ("4.11.0", ["--log-level=error"], False),
        ("4.15.0", ["--no-cache", "--log-level=error"], False),
        ("4.27.0", ["--no-cache", "--log-level=error"], True),
    ],
)
def test_lake_is_given_only_what_it_knows(version, flags, overrides):
    assert (lake(version).build_flags, lake(version).has_package_overrides) == (flags, overrides)


def package(folder, version, library, built):
    """A chain of modules, in which C imports B and B imports A."""
    files = {"A.lean": "", "B.lean": "import A", "C.lean": "import B", "lakefile.lean": ""}
    for name in built:
        files |= {f"{library}/{name}.olean": "", f"{library.partition('/lib')[0]}/ir/{name}.c": ""}
    for path, text in files.items():
        (folder / "dep" / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / "dep" / path).write_text(text)
    modules = PackageModules(folder, ["dep"], lake(version))
    assert modules.keep_built() == set(built)
    return modules


@pytest.mark.parametrize(
    ("version", "library"),
    [
        ("4.9.0", ".lake/build/lib"),
        ("4.15.0", "elsewhere/lib"),
        ("4.18.0", ".lake/build/lib/lean"),
        ("4.27.0", "elsewhere/lib/lean"),
    ],
)
def test_built_modules_and_their_c_files_are_found_in_each_layout(tmp_path, version, library):
    [(_, found)] = package(tmp_path, version, library, "AB").libraries()
    assert found == tmp_path / "dep" / library
    assert [file.name for file in c_files([found], lake(version))] == ["A.c", "B.c"]


def test_a_lake_that_lists_stale_modules_is_believed(tmp_path):
    said = (
        "✖ [3/4] Building B\nerror: target is out-of-date and needs to be rebuilt\n"
        "Some required targets logged failures:\n- B\n"
    )
    modules = package(tmp_path, "4.27.0", ".lake/build/lib/lean", "ABC")
    assert find_stale(modules, ["C"], lake("4.27.0"), lambda _: stale_targets(said)) == ["B", "C"]


@pytest.mark.parametrize(
    ("built", "answer", "asked", "stale"),
    [
        ("ABC", None, [["C"]], None),
        ("AB", None, [["B"]], ["C"]),
        ("AC", None, [["A"]], ["B", "C"]),
        ("AB", [], [["B"]], ["A", "B", "C"]),
        ("", None, [], ["A", "B", "C"]),
    ],
)
def test_a_lake_that_lists_nothing_is_asked_about_the_builds_that_exist(
    tmp_path, built, answer, asked, stale
):
    modules, questions = package(tmp_path, "4.15.0", ".lake/build/lib", built), []
    assert find_stale(modules, ["C"], lake("4.15.0"), lambda some: questions.append(some) or answer) == stale
    assert questions == asked


def test_no_module_is_blamed_that_lake_has_not_named(tmp_path):
    modules, lean = package(tmp_path, "4.15.0", ".lake/build/lib", "AB"), toolchain("4.15.0")
    assert "build of a module out of date" in explain_rebuild(["A"], modules, lean)
    assert "build of A out of date" in explain_rebuild(["A"], modules, replace(lean, version="4.27.0"))


@pytest.mark.parametrize(("minor", "is_linked"), [(26, False), (27, True), (29, True), (30, False)])
def test_compiled_lakefiles_go_to_scratch_where_lake_would_write_them_again(tmp_path, minor, is_linked):
    config = tmp_path / "dep/.lake/config"
    (config / "dep").mkdir(parents=True)
    (config / "dep/lakefile.olean.trace").touch()
    LakeVersion((4, minor, 0)).allow_read_only(tmp_path, ["dep"])
    assert config.is_symlink() == is_linked
    assert config.exists() != is_linked, "a copy that follows the link would take files of the host's"
    allow_writing(tmp_path, ["dep"])
    assert config.exists() != is_linked


def test_nothing_is_removed_through_a_link_that_a_build_has_left(tmp_path):
    (tmp_path / "host/config").mkdir(parents=True)
    (tmp_path / "packages/dep").mkdir(parents=True)
    (tmp_path / "packages/dep/.lake").symlink_to(tmp_path / "host")
    with pytest.raises(Fault, match="leads outside"):
        lake("4.27.0").allow_read_only(tmp_path / "packages", ["dep"])
    assert (tmp_path / "host/config").is_dir()
