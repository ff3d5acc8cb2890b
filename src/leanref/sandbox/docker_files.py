"""The image of a root, and volumes named by hash, in a Docker engine."""

import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any

import docker
from docker.errors import APIError, NotFound

from leanref.errors import Fault
from leanref.files.hashing import sha256
from leanref.resources import DOCKERFILE
from leanref.sandbox import archives
from leanref.sandbox.base import Root, Volume
from leanref.sandbox.programs import locked, notice
from leanref.settings import Settings


def image_tag(root: Root, settings: Settings) -> str:
    return "leanref-sandbox:" + sha256(root.name + settings.base_image + DOCKERFILE.read_text())[:16]


def _is_needed(path: Path) -> bool:
    # Lean's static libraries and the editor's indexes: a sixth of the toolchain, and no check reads them.
    return path.suffix != ".ilean" and not (path.suffix == ".a" and path.parent.name == "lean")


def build_image(
    api: docker.APIClient,
    files: Mapping[str, Path],
    tag: str,
    arguments: dict[str, str],
    wanted: Callable[[Path], bool],
    network: str | None = None,
) -> None:
    events = api.build(
        fileobj=archives.pack(files, wanted=wanted),  # type: ignore[arg-type]
        custom_context=True,
        tag=tag,
        buildargs=arguments,
        network_mode=network,
        forcerm=True,
        decode=True,
        timeout=3600,
    )
    printed = ""
    for event in events:
        printed = (printed + event.get("stream", ""))[-2000:]
        if cause := build_error(event):
            raise Fault(f"the image {tag} did not build: {cause}\n{printed}".strip())


def ensure_image(api: docker.APIClient, root: Root, settings: Settings) -> str:
    tag = image_tag(root, settings)
    with locked(settings.cache / "docker" / "image"):
        if not api.images(tag):
            notice(f"building the sandbox image {tag}; this takes a minute or two, once")
            files = {"Dockerfile": DOCKERFILE, **{f"root{path}": file for path, file in root.files.items()}}
            build_image(api, files, tag, {"BASE": settings.base_image}, _is_needed)
    return tag


def build_error(event: Mapping[str, Any]) -> str | None:
    """Newer engines send only `errorDetail`, and older ones may send only `error`."""
    cause: str | None = event.get("errorDetail", {}).get("message") or event.get("error")
    return cause


def _pointer(volume_name: str) -> str:
    return f"leanref-{volume_name[:32]}"


def drop_volume(api: docker.APIClient, volume_name: str) -> bool:
    """False while a container has it."""
    for found in api.volumes({"name": _pointer(volume_name)})["Volumes"] or ():
        try:
            api.remove_volume(found["Name"])
        except NotFound:
            continue
        except APIError as error:
            if error.status_code == HTTPStatus.CONFLICT:
                return False
            raise
    return True


def ensure_volume(api: docker.APIClient, image: str, volume: Volume, settings: Settings) -> str:
    """The engine's volume that holds all of a folder.

    The engine cannot rename a volume. So a full one is published by making an empty one, named by the
    hash, whose label points at it; of several workers that try, the first wins.
    """
    pointer = _pointer(volume.name)
    with locked(settings.cache / "docker" / pointer):
        with suppress(NotFound):
            name: str = api.inspect_volume(pointer)["Labels"]["leanref.content"]
            try:
                api.inspect_volume(name)
                return name
            except NotFound:  # Someone has pruned it.
                api.remove_volume(pointer)
        name, published = f"{pointer}-{secrets.token_hex(4)}", None
        api.create_volume(name, labels={"leanref.volume": volume.name})
        try:
            config = api.create_host_config(binds={name: {"bind": "/volume", "mode": "rw"}})
            holder = api.create_container(image, ["unused"], host_config=config, network_disabled=True)["Id"]
            try:
                api.put_archive(holder, "/volume", archives.pack({".": volume.folder}))
            finally:
                api.remove_container(holder, force=True)
            published = api.create_volume(pointer, labels={"leanref.content": name})["Labels"][
                "leanref.content"
            ]
            return str(published)
        finally:
            if published != name:
                with suppress(APIError):
                    api.remove_volume(name)
