"""Sandboxes as Docker containers."""

import posixpath
import secrets
import shutil
import struct
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any

import docker
from docker.errors import APIError, DockerException, NotFound
from docker.types import LogConfig, Mount
from docker.utils import parse_repository_tag
from filelock import FileLock

from leanref.errors import Fault
from leanref.limits import MIB
from leanref.sandbox import archives
from leanref.sandbox.base import (
    DRIVER,
    WORK,
    Backend,
    Deadline,
    Lost,
    Process,
    Root,
    SandboxCommand,
    SandboxSpec,
)
from leanref.sandbox.docker_files import build_image, drop_volume, ensure_image, ensure_volume
from leanref.settings import Settings

OWNER_LABEL = "leanref.owner"
_USER = 65534
# The cgroup controller behind each ability that an engine reports.
_CONTROLLERS = {"MemoryLimit": "memory", "PidsLimit": "pids", "CpuCfsQuota": "cpu"}
_JOB, _WORK_NAME = posixpath.split(WORK)


@contextmanager
def _lost_on_error(doing: str) -> Iterator[None]:
    try:
        yield
    except (DockerException, OSError) as error:  # The SDK's connection errors are `OSError`s.
        raise Lost(f"Docker could not {doing}: {error}") from None


def connect() -> docker.APIClient:
    try:
        api = docker.from_env(timeout=10, max_pool_size=64).api
    except DockerException as error:
        cause = "permission denied on its socket" if "Permission" in str(error) else "none answers"
        raise Fault(f"no Docker engine: {cause}") from None
    api.timeout = 3600  # Sending a volume of several gigabytes is one request.
    return api


def require_limits(info: Mapping[str, Any]) -> None:
    """Refuses an engine that lacks a cgroup controller, since it would drop that limit and run anyway."""
    lacking = [controller for key, controller in _CONTROLLERS.items() if not info.get(key)]
    if not lacking:
        return
    if "name=rootless" not in (info.get("SecurityOptions") or ()):
        cure = "enable what is missing in the kernel of the engine's machine"
    elif info.get("CgroupVersion") != "2" or info.get("CgroupDriver") != "systemd":
        cure = "rootless Docker can set limits only with cgroup v2 and systemd"
    else:
        cure = (
            "for rootless Docker, put `Delegate=cpu memory pids` under `[Service]` in "
            "/etc/systemd/system/user@.service.d/delegate.conf, run `sudo systemctl daemon-reload`, "
            "then log in again and restart Docker"
        )
    raise Fault(f"the Docker engine cannot enforce limits (no {' or '.join(lacking)} controller); {cure}")


def build_from(files: Mapping[str, Path], tag: str, arguments: dict[str, str]) -> None:
    """An image that the operator has asked for. Its build reaches the network as this machine does."""
    with connect() as api, _lost_on_error("build an image"):
        # Without their .ilean files, Lake would build the dependencies again.
        build_image(api, files, tag, arguments, lambda path: path.suffix != ".pyc", network="host")


def run_and_commit(tag: str, command: list[str], cap_add: list[str], security_opt: list[str]) -> None:
    """Runs a last step for an image, with privileges that `docker build` cannot give. It has no network."""
    with connect() as api, _lost_on_error(f"try the image {tag}"):
        config = api.create_host_config(network_mode="none", cap_add=cap_add, security_opt=security_opt)
        identifier = api.create_container(tag, command, host_config=config)["Id"]
        try:
            api.start(identifier)
            if api.wait(identifier)["StatusCode"]:
                said = api.logs(identifier).decode(errors="replace")[-2000:]
                raise Fault(f"`{' '.join(command)}` fails in the image {tag}:\n{said}")
            api.commit(identifier, *parse_repository_tag(tag), changes=['CMD ["bash"]'])
        finally:
            api.remove_container(identifier, force=True)


def remove_volume(name: str, seconds: float) -> bool:
    """Frees the engine's copy of a volume. False if a sandbox still has it after so many seconds."""
    try:
        api = connect()
    except Fault:
        return True  # No engine, so no copy.
    deadline = time.monotonic() + seconds
    with api, _lost_on_error("remove a volume"):
        while not drop_volume(api, name):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.5)
    return True


class _Container(Process):
    def __init__(self, api: docker.APIClient, identifier: str) -> None:
        self._api, self.id = api, identifier
        self._pending = bytearray()
        self._errors = b""
        try:
            # Attached before it starts, and for its whole life: the driver exits when this closes.
            self._attachment = api.attach_socket(
                identifier, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
            )
            super().__init__(getattr(self._attachment, "_sock", self._attachment))
            api.start(identifier)
        except BaseException:
            api.remove_container(identifier, force=True, v=True)
            raise

    def read(self, deadline: Deadline) -> bytes:
        # The engine sends both outputs down one stream, each part behind its number and length.
        output = bytearray()
        while not output and (part := super().read(deadline)):
            self._pending += part
            while len(self._pending) >= 8:
                stream, size = struct.unpack_from(">BxxxL", self._pending)
                if len(self._pending) < 8 + size:
                    break
                if stream == 1:
                    output += self._pending[8 : 8 + size]
                else:
                    self._errors = (self._errors + self._pending[8 : 8 + size])[-4096:]
                del self._pending[: 8 + size]
        return bytes(output)

    def complaint(self) -> str:
        return self._errors.decode(errors="replace").strip()

    def end(self) -> None:
        with suppress(DockerException, OSError):
            for _ in range(200):
                try:
                    self._api.remove_container(self.id, force=True, v=True)
                    break
                except NotFound:
                    break
                except APIError:  # The engine is already removing it.
                    time.sleep(0.05)
        self._attachment.close()
        self.stream.close()


class Docker(Backend):
    name = "docker"
    enforcement = MappingProxyType(
        {
            "network": "namespace",
            "timeout": "watchdog",
            "memory_mb": "cgroup",
            "cpus": "cgroup",
            "processes": "cgroup",
            "scratch_mb": "tmpfs size",
            "output_kb": "watchdog",
        }
    )

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._api = connect()
        with _lost_on_error("describe itself"):
            info = self._api.info()
        require_limits(info)
        self._cpus: int = info["NCPU"]
        self._images: dict[Root, str] = {}
        # The lock is held as long as this process lives, which is how others know that it does.
        self._owners = settings.cache / "docker" / "owners"
        self._owners.mkdir(parents=True, exist_ok=True)
        self.owner = secrets.token_hex(8)
        self._alive = FileLock(self._owners / self.owner, thread_local=False)
        self._alive.acquire()

    def prepare(self, root: Root) -> None:
        if root not in self._images:
            with _lost_on_error("build the sandbox image"):
                self._images[root] = ensure_image(self._api, root, self._settings)

    def remove_orphans(self) -> None:
        with _lost_on_error("remove old sandboxes"):
            dead = []
            for file in self._owners.iterdir():
                with suppress(TimeoutError), FileLock(file, timeout=0):
                    dead.append(file)
            for found in self._api.containers(all=True, filters={"label": OWNER_LABEL}):
                if self._owners / found["Labels"][OWNER_LABEL] in dead:
                    with suppress(APIError):
                        self._api.remove_container(found["Id"], force=True, v=True)
        for file in dead:
            file.unlink(missing_ok=True)

    def _create(self, spec: SandboxSpec, command: SandboxCommand | None = None) -> str:
        self.prepare(spec.root)
        api, image, limits = self._api, self._images[spec.root], spec.limits
        mounts = [
            Mount(path, ensure_volume(api, image, volume, self._settings), read_only=True)
            for path, volume in spec.mounts
        ]
        config = api.create_host_config(
            network_mode="host" if command and command.network else "none",
            read_only=True,
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            ipc_mode="none",
            mem_limit=limits.memory_mb * MIB,
            memswap_limit=limits.memory_mb * MIB,
            nano_cpus=min(limits.cpus, self._cpus) * 10**9,
            pids_limit=limits.processes,
            # The mode lets our user write. The option `uid=` would too, but Podman refuses it.
            tmpfs={"/tmp": f"size={limits.scratch_mb}m,mode=1777,exec"},
            mounts=mounts,
            log_config=LogConfig(type="none"),
            init=False,
            auto_remove=command is None,
        )
        try:
            created = api.create_container(
                image,
                entrypoint=[DRIVER, *(command.arguments if command else ())],
                user=f"{_USER}:{_USER}",
                hostname="sandbox",
                environment=spec.environment,
                use_config_proxy=False,
                stdin_open=True,
                volumes=[_JOB] if command else None,
                # If this were /tmp, the engine would make that folder first, and give its mode to the tmpfs.
                working_dir=command.directory if command else "/",
                labels={OWNER_LABEL: self.owner},
                host_config=config,
            )
        except NotFound:  # Someone has pruned the image; the next try builds it again.
            self._images.pop(spec.root, None)
            raise
        return str(created["Id"])

    def start(self, spec: SandboxSpec) -> Process:
        with _lost_on_error("start a sandbox"):
            return _Container(self._api, self._create(spec))

    def run(self, spec: SandboxSpec, command: SandboxCommand, cancel: threading.Event) -> tuple[int, str]:
        with _lost_on_error("run a command in a sandbox"):
            identifier = self._create(spec, command)
            try:
                self._api.put_archive(
                    identifier, _JOB, archives.pack({_WORK_NAME: command.folder}, owner=_USER)
                )
                container = _Container(self._api, identifier)
                output = container.read_to_end(Deadline.after(spec.limits.timeout, cancel), command.on_output)
                code: int = self._api.wait(identifier)["StatusCode"]
                if code == 0 or command.keep_failure:
                    self._copy_back(identifier, command.folder)
                container.end()
                return code, output + container.complaint()
            finally:
                with suppress(APIError):
                    self._api.remove_container(identifier, force=True, v=True)

    def _copy_back(self, identifier: str, folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder.parent) as copy:
            archives.unpack(self._api.get_archive(identifier, WORK)[0], Path(copy))
            shutil.rmtree(folder)
            Path(copy, _WORK_NAME).rename(folder)
