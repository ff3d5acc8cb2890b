"""Official builds of Lean, through a real elan.

No release can be downloaded here. The stand-in is the real Lean under another version, with a commit stamped
where an official build has one, served from loopback as GitHub would serve it.
"""

import io
import os
import shutil
import ssl
import subprocess
import tarfile
from http.server import BaseHTTPRequestHandler

import pytest

from checking import built_fork_driver, shared_checker
from lake_projects import environment_of, listening, mathlib_stand_in, serving, verdicts
from leanref.lean.programs import program_folder
from leanref.lean.project.installs import builds_of, find_elan
from leanref.lean.project.toolchain import inspect_toolchain
from leanref.sandbox.bubblewrap import find_bubblewrap
from leanref.settings import load_settings
from services import Cluster, eventually
from support import leanref, leanref_json, missing, write_files

VERSION = "4.33.0-rc9"
NAME = f"leanprover/lean4:v{VERSION}"
ASSET = f"/leanprover/lean4/releases/download/v{VERSION}/lean-{VERSION}-linux.tar.gz"
PROOF = "example : 1 = 1 := rfl\n"


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setenv("LEANREF_SANDBOX", "bubblewrap")  # Docker would need an image of the stand-in.


@pytest.fixture(scope="module")
def stand_in(prepared, request):
    real = shared_checker().machine.toolchain().prefix
    # Beside the real one, so that its files can be hard links.
    folder = real.parent / f".stand-in-{os.getpid()}"
    (folder / "bin").mkdir(parents=True)
    subprocess.run(["cp", "-al", real / "lib", real / "include", folder], check=True)
    for program in ("lean", "lake", "leanir", "leantar", "cadical"):  # An official build has no `cc`.
        (folder / "bin" / program).hardlink_to(real / "bin" / program)
    olean, header = folder / "lib/lean/Init.olean", folder / "include/lean/version.h"
    data, text = olean.read_bytes(), header.read_text()
    olean.unlink(), header.unlink()
    olean.write_bytes(data[:40] + b"c0" * 20 + data[80:])
    header.write_text(text.replace('DESC ""', 'DESC "rc9"'))
    # The cache outlives a run, and --thorough must not find a driver that an earlier run copied there.
    driver = program_folder("fork", inspect_toolchain(folder), load_settings())
    shutil.rmtree(driver, ignore_errors=True)
    if not request.config.getoption("thorough"):
        # Building the driver takes a minute or two, and the real Lean's copy serves the same libraries.
        shutil.copytree(built_fork_driver(), driver)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def github(stand_in, tmp_path, monkeypatch):
    """A proxy that answers for github.com itself, and connects to nothing. Yields the paths asked for."""
    if not find_elan():
        missing("elan")
    trusted = tmp_path / "certs"
    trusted.mkdir()
    key, certificate, asked = tmp_path / "key.pem", trusted / "ca-certificates.crt", []
    # Debian's elan reads no variable for its certificates, so it alone is shown ours in their usual place.
    view = f"{find_bubblewrap(load_settings())} --dev-bind / / --ro-bind {trusted} /etc/ssl/certs"
    wrapper = write_files(tmp_path / "bin", {"elan": f'#!/bin/sh\nexec {view} {find_elan()} "$@"\n'})
    (wrapper / "elan").chmod(0o755)
    monkeypatch.setenv("PATH", str(wrapper), prepend=os.pathsep)
    subject = ["-subj", "/CN=github.com", "-addext", "subjectAltName=DNS:github.com"]
    request = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-keyout",
        key,
        "-out",
        certificate,
    ]
    subprocess.run([*request, *subject], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    release = io.BytesIO()
    with tarfile.open(fileobj=release, mode="w:gz") as archive:
        for name in ("bin", "lib", "include"):
            link = tarfile.TarInfo(f"lean-{VERSION}-linux/{name}")
            link.type, link.linkname = tarfile.SYMTYPE, str(stand_in / name)
            archive.addfile(link)
    pages = {
        f"/leanprover/lean4/releases/expanded_assets/v{VERSION}": f'<a href="{ASSET}">'.encode(),
        ASSET: release.getvalue(),
    }

    class Site(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            self.send_response(200)
            self.end_headers()
            with tls.wrap_socket(self.connection, server_side=True) as inner:
                Site(inner, self.client_address, self.server)

        def do_GET(self):
            asked.append(path := "/" + self.path.lstrip("/"))
            self.send_response(200 if path in pages else 404)
            self.send_header("Content-Length", str(len(pages.get(path, b""))))
            self.end_headers()
            self.wfile.write(pages.get(path, b""))

    with listening(Site) as port:
        for name in ("https_proxy", "HTTPS_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{port}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.setenv(name, "127.0.0.1")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        yield asked


def test_only_a_build_with_a_commit_is_official(stand_in):
    lean = inspect_toolchain(stand_in)
    assert (lean.version, lean.commit, lean.is_official) == (VERSION, "c0" * 20, True)
    assert builds_of("4.33.0", load_settings(official=True)) == []


def test_a_mathlib_project_gets_the_official_lean_that_it_names(github, make_project, tmp_path):
    with serving(write_files(tmp_path / "served", {"file": "downloaded"})) as port:
        project = make_project(files=mathlib_stand_in(port), name="mathlib")
        write_files(project, {"lean-toolchain": NAME})
        assert "with elan" in leanref("env", project, code=0).stderr
    assert ASSET in github
    environment = environment_of(project)
    assert environment.record.lean_build == builds_of(NAME, load_settings())[0].build
    assert (environment.volume.folder / "mathlib/.lake/got").exists()
    assert verdicts(project / "bench") == [("passed", None)]
    assert f"Lean {VERSION} in" in leanref("setup", project, code=0).stderr
    assert github.count(ASSET) == 1


def test_setup_installs_an_official_build_on_request(github):
    assert f"Lean {VERSION} in" in leanref("setup", "--toolchain", NAME, "--official", code=0).stderr


def test_mathlib_is_not_rebuilt_with_conda_forges_lean_unless_that_is_asked_for(github, make_project):
    project = make_project(files=mathlib_stand_in(0), name="mathlib")
    said = leanref("env", project, code=3).stderr
    assert "elan could not install leanprover/lean4:v4.33.0" in said and "--build" in said
    assert environment_of(project) is None
    leanref("env", project, "--build", code=0)
    assert verdicts(project / "bench") == [("passed", None)]


def test_a_linked_toolchain_is_found_by_its_name(stand_in, tmp_path):
    subprocess.run([find_elan() or missing("elan"), "toolchain", "link", "my-lean", stand_in], check=True)
    for name in ("my-lean", NAME):
        write_files(tmp_path, {"lean-toolchain": name, "A.lean": PROOF})
        assert verdicts(tmp_path / "A.lean") == [("passed", None)]


def test_advisories_are_those_of_the_lean_that_ran(stand_in, tmp_path):
    subprocess.run([find_elan() or missing("elan"), "toolchain", "link", "safe-9.9.9", stand_in], check=True)
    write_files(tmp_path, {"lean-toolchain": "safe-9.9.9", "A.lean": PROOF})
    toolchain = leanref_json("check", tmp_path / "A.lean", code=0)["toolchain"]
    assert "4.33.1" in [advisory["fixed_in"] for advisory in toolchain["advisories"]]


def test_jobs_go_to_a_worker_that_has_their_lean(stand_in, tmp_path):
    other = write_files(tmp_path / "other", {"lean-toolchain": NAME, "A.lean": PROOF}) / "A.lean"
    with Cluster(tmp_path / "service") as cluster:
        client = cluster.client
        cluster.add_worker(lean=stand_in)
        assert cluster.workers()[0]["toolchains"] == [VERSION]
        usual = client.submit({"kind": "check-lean", "files": [{"id": "a", "source": PROOF}]})
        assert verdicts(other, "--server", cluster.url) == [("passed", None)]
        assert "no worker has Lean 4.33.0" in eventually(lambda: client.job(usual.id).waiting_for)
        assert client.job(usual.id).state == "queued"
        cluster.add_worker()
        assert client.wait(usual.id).progress.passed == 1
