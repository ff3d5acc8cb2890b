"""Checks what shows a folder to be unchanged: its manifest, a published hash, and a signature."""

from collections.abc import Sequence

from leanref.catalog.schema import EXPORT_ROWS
from leanref.errors import InputError, Problem
from leanref.export.harbor import ADAPTER_MANIFEST
from leanref.files.keys import PublicKey
from leanref.files.sealing import MANIFEST, SIGNATURE, listing_problems, sealed_hashes
from leanref.files.signatures import read_signature
from leanref.results.stored import EVALUATION, PACKET, RESULT
from leanref.results.subject import ResultToVerify, counted
from leanref.tracks.prose import attachments


def _check_listed_files(subject: ResultToVerify, manifest: str) -> dict[str, str]:
    listed = sealed_hashes(subject.files, manifest)
    problems = listing_problems(listed, subject.hashes, manifest)
    subject.record(f"the hashes of {counted(len(listed), 'file')} in {manifest}", problems)
    subject.covers(manifest, {"files": subject.fields(manifest)["files"]})
    return listed


def check_manifests(subject: ResultToVerify) -> None:
    if ADAPTER_MANIFEST in subject.files:
        _check_listed_files(subject, ADAPTER_MANIFEST)
    if MANIFEST not in subject.files:
        if RESULT in subject.files or EVALUATION in subject.files:
            subject.gaps.append(f"whether a file was added or removed, since there is no {MANIFEST}")
        return
    listed = _check_listed_files(subject, MANIFEST)
    unlisted = subject.hashes.keys() - {*listed, MANIFEST, SIGNATURE}
    if EXPORT_ROWS in listed:  # The benchmark's manifests list no `manifest.json`, even in a subfolder.
        unlisted = {name for name in unlisted if not name.endswith(f"/{MANIFEST}")}
    if PACKET not in listed:  # Worksheets and attachments lie beside a frozen run's sealed files.
        subject.problems += (Problem(f"is not listed in {MANIFEST}", name) for name in sorted(unlisted))


def check_published_hash(subject: ResultToVerify, expected: str) -> None:
    candidates = [name for name in (subject.main, MANIFEST, subject.folder.only) if name in subject.hashes]
    if name := next((name for name in candidates if name and subject.hashes[name] == expected), None):
        subject.record(f"that {name} has the expected hash, {expected}")
    elif candidates and (name := candidates[0]):
        subject.problems.append(Problem(f"has the hash {subject.hashes[name]}, not {expected}", name))
    else:
        subject.problems.append(Problem("there is no result or manifest here to hold to --expect"))


def _needs_signing(subject: ResultToVerify, name: str) -> bool:
    # Graders keep their worksheets in a frozen run's folder, and those need no signature.
    if subject.main == MANIFEST and PACKET in subject.files:
        return name in (MANIFEST, attachments.INDEX) or name.startswith(attachments.FOLDER)
    # A manifest that has only hashes needs no signature, since it just repeats the hashes of the signed
    # files.
    return name != SIGNATURE and not (name == MANIFEST and subject.fields(MANIFEST).keys() == {"files"})


def check_signature(subject: ResultToVerify, keys: Sequence[PublicKey]) -> None:
    if SIGNATURE not in subject.files:
        if keys:
            raise InputError(Problem("is missing, so this result is not signed", SIGNATURE))
        return
    signed = read_signature(subject.files[SIGNATURE], SIGNATURE, keys)
    hashes = signed.hashes
    if (only := subject.folder.only) and len(hashes) == 1:
        hashes = dict.fromkeys([only], *hashes.values())
    subject.problems += listing_problems(hashes, subject.hashes, SIGNATURE)
    unsigned = (name for name in subject.hashes if name not in hashes and _needs_signing(subject, name))
    subject.problems += (Problem(f"is not listed in {SIGNATURE}", name) for name in unsigned)
    if subject.main and signed.predicate.get("result_sha256") != subject.hashes[subject.main]:
        subject.problems.append(Problem(f"is the signature of another {subject.main}", SIGNATURE))
    if signed.key_id:
        subject.record(f"that the key {signed.key_id} signed {counted(len(hashes), 'file')}")
        envelope = subject.fields(SIGNATURE)
        accepted = [
            {"keyid": signed.key_id, "sig": one["sig"]} if one["keyid"] == signed.key_id else {}
            for one in envelope["signatures"]
        ]
        subject.covers(SIGNATURE, {"payload": None, "payloadType": None, "signatures": accepted})
    else:
        subject.gaps.append(f"who made {SIGNATURE}; give --key")
