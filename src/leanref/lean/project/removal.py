"""Giving back the disk that environments take, in the cache and in a Docker engine."""

import shutil
import time
from collections.abc import Collection
from contextlib import suppress

from leanref.errors import InputError
from leanref.lean.project.dependencies import environment_name
from leanref.lean.project.environments import (
    environments_folder,
    held_environments,
    held_volumes,
    load_environment,
    record_file,
)
from leanref.lean.project.named import held_names, name_file
from leanref.sandbox.programs import notice
from leanref.settings import Settings

_DAY = 86_400
# A running worker ends its warm sandboxes of a removed environment at its next heartbeat.
_WORKER_SECONDS = 15
_SHORTEST_ID = 8


def _find_by_id(start: str, settings: Settings) -> str:
    """The environment whose id starts so. The hash of its contents, which names its folder, serves too."""
    held = {name: load_environment(name, settings) for name in held_environments(settings)}
    found = [
        name
        for name, environment in held.items()
        if name.startswith(start) or (environment and environment.record.content_sha256.startswith(start))
    ]
    if len(found) != 1 or len(start) < _SHORTEST_ID:
        raise InputError(f"no one environment has the name or id {start!r}; see `leanref env --list`")
    return found[0]


def remove_environment(name_or_id: str, settings: Settings) -> list[str]:
    """Forgets a name, and removes its packages unless other names share them. Returns those names.
    An id stands for the packages and for all their names."""
    names = {name: environment_name(named.project) for name, named in held_names(settings).items()}
    if name_or_id in names:
        packages, forgotten = names[name_or_id], [name_or_id]
    else:
        packages = _find_by_id(name_or_id, settings)
        forgotten = [name for name, other in names.items() if other == packages]
    for name in forgotten:
        del names[name]
        name_file(name, settings).unlink()
    if packages is None:
        return []
    sharing = [name for name, other in names.items() if other == packages]
    if not sharing:
        environment = load_environment(packages, settings)
        record_file(packages, settings).unlink(missing_ok=True)
        if environment:
            remove_unused(settings, [environment.volume.name, *environment.record.superseded])
    return sharing


def remove_unused(settings: Settings, at_once: Collection[str] = ()) -> None:
    """Removes the contents that no environment has had for a day, and those given."""
    from leanref.sandbox.docker import remove_volume

    used = {volume.folder for volume in held_volumes(settings)}
    for folder in set(environments_folder(settings).glob("[0-9a-f]" * 64)) - used:
        with suppress(OSError):
            if folder.name not in at_once and time.time() - folder.stat().st_ctime < _DAY:
                continue
            if remove_volume(folder.name, _WORKER_SECONDS if folder.name in at_once else 0):
                shutil.rmtree(folder.rename(folder.with_name(f".{folder.name}")))
            elif folder.name in at_once:
                notice("a running check still uses its Docker volume; a `leanref env` tomorrow will free it")
