"""The real compose.yml with two workers, on the images that `.ci/compose-images` makes."""

import json
import os
import secrets
import shutil
import subprocess

import pytest

import support
from catalogs import cores_json, draft
from checking import built_fork_driver
from leanref.client import Client, Forbidden
from leanref.sandbox.programs import find_or_install
from leanref.settings import load_settings
from services import eventually, free_port
from support import ROOT, SAMPLE, leanref, leanref_json, write_files

pytestmark = pytest.mark.timeout(2400)
# Kept between runs, like any cache, since filling it takes minutes.
CACHE = "leanref-ci-cache"


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, **options)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()[-6000:]
    return done.stdout


class Deployment:
    def __init__(self, folder):
        port, self.token = free_port(), secrets.token_hex(16)
        self.url = f"http://127.0.0.1:{port}"
        self.secrets = {name: secrets.token_hex(16) for name in ("POSTGRES_PASSWORD", "REDIS_PASSWORD")}
        self.secrets["LEANREF_ADMIN_TOKEN"] = self.token
        self.env = {
            **os.environ,
            **{f"{name.upper()}_IMAGE": f"leanref-ci/{name}" for name in ("postgres", "redis", "python")},
            "LEANREF_IMAGE": "leanref-ci/service",
            "LEANREF_PUBLISH": f"127.0.0.1:{port}",
            "LEANREF_PARALLEL": "1",
        }
        write_files(
            folder, {"cache.yml": f"volumes: {{cache: {{name: {CACHE}, external: true}}}}", "env": ""}
        )
        self.command = [find_or_install("docker-compose", "docker-compose", load_settings())]
        self.command += ["-p", f"leanref-test-{secrets.token_hex(3)}", "--env-file", folder / "env"]
        self.command += ["-f", ROOT / "compose.yml", "-f", folder / "cache.yml"]
        self.as_client = {"LEANREF_SERVER": self.url, "LEANREF_TOKEN": self.token}

    def __call__(self, *arguments, **options):
        return run(*self.command, *arguments, env={**self.env, **self.secrets}, **options)

    def inspect(self, service):
        return json.loads(run("docker", "inspect", *self("ps", "--quiet", service).decode().split()))


@pytest.fixture(scope="module")
def compose(tmp_path_factory, request):
    if (
        not shutil.which("docker")
        or subprocess.run(["docker", "inspect", "leanref-ci/postgres"], capture_output=True).returncode
    ):
        support.missing("a Docker engine with the images of .ci/compose-images")
    # These two download packages, so they use this machine's network.
    base = ("--build-arg", "BASE=leanref-ci/python")
    run(
        "docker",
        "build",
        "--network=host",
        *base,
        "-f",
        ROOT / "service/Dockerfile",
        "-t",
        "leanref-ci/service",
        ROOT,
    )
    cache = ("-v", f"{CACHE}:/cache")
    with_cache = ("docker", "run", "--rm", "--network=none", *cache)
    if request.config.getoption("thorough"):
        # The image has to build its own driver, and an earlier run may have copied one there.
        run(*with_cache, "leanref-ci/debian", "rm", "-rf", "/cache/drivers")
    else:
        # Building the driver takes a minute or two. The image still installs Lean and runs the self-test.
        driver = built_fork_driver()
        source = ("-v", f"{driver}:/drivers/{driver.name}:ro")
        run(*with_cache, *source, "leanref-ci/debian", "cp", "-a", "/drivers", "/cache")
    run(
        "docker",
        "run",
        "--rm",
        "--network=host",
        "--user=root",
        *cache,
        "--volume=/var/run/docker.sock:/var/run/docker.sock",
        "leanref-ci/service",
        "setup",
        "--sandbox=docker",
    )
    deployment = Deployment(tmp_path_factory.mktemp("compose"))
    try:
        deployment("up", "--no-build", "--wait", "--scale", "worker=2")
        yield deployment
    finally:
        print(deployment("logs", "--tail", "40").decode())
        deployment("down", "--volumes")


def test_there_is_no_default_secret_and_none_is_logged(compose):
    for name in compose.secrets:
        env = {**compose.env, **compose.secrets, name: ""}
        refused = subprocess.run([*compose.command, "config"], env=env, capture_output=True, text=True)
        assert refused.returncode
        assert name in refused.stderr
    logs = compose("logs").decode()
    assert not any(secret in logs for secret in compose.secrets.values())
    with Client(compose.url) as stranger, pytest.raises(Forbidden):
        stranger.counts()


def test_only_the_api_is_published_and_only_workers_reach_the_engine(compose):
    for service in ("postgres", "redis", "api", "worker"):
        for container in compose.inspect(service):
            bound = [
                to["HostIp"]
                for ports in (container["HostConfig"]["PortBindings"] or {}).values()
                for to in ports
            ]
            assert bound == (["127.0.0.1"] if service == "api" else [])
            assert any("docker.sock" in mount["Source"] for mount in container["Mounts"]) == (
                service == "worker"
            )


def test_the_sample_catalog_passes_with_the_local_hash(compose):
    secret = (
        compose("exec", "-T", "api", "leanref", "token", "create", "ci", "--scope", "upload").decode().strip()
    )
    result = leanref_json("check", SAMPLE, env={**compose.as_client, "LEANREF_TOKEN": secret}, code=0)
    assert result["result_sha256"] == leanref_json("check", SAMPLE, code=0)["result_sha256"]
    assert "bubblewrap" not in json.dumps(result["execution"])


def test_a_catalog_with_a_lake_dependency_waits_for_leanref_env(compose, tmp_path):
    project = tmp_path / "project"
    dependency = write_files(
        project / ".lake/packages/dep",
        {
            "lakefile.toml": 'name = "dep"\n[[lean_lib]]\nname = "Dep"\n',
            "Dep/Basic.lean": f"-- {secrets.token_hex()}\ndef Dep.seven := 7\n",
        },
    )
    git = ["git", "-C", dependency, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    url = "https://example.invalid/dep"
    for step in (["init"], ["add", "."], ["commit", "-m", "Start"], ["remote", "add", "origin", url]):
        run(*git, *step)
    package = {
        "type": "git",
        "name": "dep",
        "url": url,
        "rev": run(*git, "rev-parse", "HEAD").decode().strip(),
    }
    package |= {"inherited": False, "inputRev": None, "configFile": "lakefile.toml", "subDir": None}
    manifest = {"version": "1.1.0", "packagesDir": ".lake/packages", "packages": [package], "name": "lib"}
    files = {
        "lakefile.toml": f'name="lib"\n[[require]]\nname="dep"\ngit="{url}"\n[[lean_lib]]\nname="Lib"\n',
        "lake-manifest.json": json.dumps(manifest),
        "Lib/A.lean": "import Dep.Basic\ntheorem a : Dep.seven = 7 := rfl\n",
        "cores.json": cores_json([draft("a")]),
    }
    name = leanref(
        "check", write_files(project, files), "--no-wait", env=compose.as_client, code=0
    ).stdout.strip()
    with Client(compose.url, compose.token) as client:
        job = client.wait(name, timeout=2)
        assert (job.state, "leanref env" in job.waiting_for) == ("queued", True)
        compose("run", "--rm", "--no-deps", "-v", f"{project}:/project:ro", "worker", "env", "/project")
        assert client.wait(name, timeout=300).progress.passed == 1


def test_the_api_lists_a_key_that_it_cannot_read(compose):
    compose.env["LEANREF_SIGNING_KEY"] = path = "/keys/signing.key"
    created = json.loads(compose("run", "--rm", "--no-deps", "-T", "worker", "key", "create", "--json"))
    script = f"! cat {path} 2>/dev/null && leanref key list"
    listed = compose("run", "--rm", "--no-deps", "-T", "--entrypoint", "sh", "api", "-c", script)
    del compose.env["LEANREF_SIGNING_KEY"]
    assert created["public_key"] in listed.decode()


def test_backup_and_restore_as_documented(compose):
    with Client(compose.url, compose.token) as client:
        body = {"kind": "check-lean", "files": [{"id": "a", "source": "theorem t : True := trivial"}]}
        job = client.wait(client.submit(body).id, timeout=300)
        files = client.files(job)
        dump = compose("exec", "-T", "postgres", "pg_dump", "-U", "leanref", "-Fc", "leanref")
        compose("down", "--volumes")
        compose("up", "--wait", "postgres")
        compose("exec", "-T", "postgres", "pg_restore", "-U", "leanref", "-d", "leanref", "-1", input=dump)
        compose("up", "--no-build", "--wait")
        assert client.files(client.job(job.id)) == files
        eventually(lambda: client.readiness().ready)
        assert client.wait(client.submit(body).id, timeout=300).result_sha256 == job.result_sha256
