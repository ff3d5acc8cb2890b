"""Seals and checks the attachments of a frozen run, such as transcripts and receipts.

They have an index of their own, so that the run's manifest lists only the files of the benchmark's format.
"""

from collections.abc import Collection, Mapping

from leanref.errors import Problem
from leanref.files.hashing import sha256
from leanref.files.sealing import MANIFEST, seal, seal_problems, sealed_hashes
from leanref.files.tree import is_safe_path

INDEX = "attachments.json"
FOLDER = "attachments/"


def name_problems(names: Collection[str]) -> list[str]:
    folders = {name[:end] for name in names for end, character in enumerate(name) if character == "/"}
    return [
        f"{name!r} cannot name an attachment: it has to be a short, plain relative path, and not hidden"
        for name in names
        if not is_safe_path(name) or "/." in f"/{name}" or name in folders or len(name.encode()) > 255
    ]


def attachment_files(attachments: Mapping[str, bytes], manifest: bytes) -> dict[str, bytes]:
    if not attachments:
        return {}
    files = {FOLDER + name: data for name, data in attachments.items()}
    return seal(files, {"schema_version": 1, "manifest_sha256": sha256(manifest)}, INDEX)


def attachment_problems(files: Mapping[str, bytes]) -> list[Problem]:
    listed = sealed_hashes(files, INDEX) if INDEX in files else {}
    unlisted = (name for name in files if name.startswith(FOLDER) and name not in listed)
    problems = [Problem(f"is not listed in {INDEX}", name) for name in unlisted]
    if INDEX in files and not (problems := seal_problems(files, INDEX) + problems):
        attached = {name.removeprefix(FOLDER): files[name] for name in listed}
        if attachment_files(attached, files[MANIFEST]).get(INDEX) != files[INDEX]:
            problems.append(Problem(f"does not belong to this {MANIFEST}; one of the two was changed", INDEX))
    return problems
