"""Signs the hashes of some files, and checks such a signature.

The format is an in-toto statement in a DSSE envelope. securesystemslib does the cryptography.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, Field
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import CryptoSigner, SSlibKey  # type: ignore[attr-defined]

from leanref.errors import InputError, Problem
from leanref.files.hashing import json_line, pretty
from leanref.files.keys import PrivateKey, PublicKey
from leanref.files.reading import read_json
from leanref.files.tree import Sha256

_PAYLOAD_TYPE = "application/vnd.in-toto+json"


class _Digest(BaseModel):
    sha256: Sha256


class _Subject(BaseModel):
    name: str
    digest: _Digest


class _Attestation(BaseModel):
    type: Literal["https://in-toto.io/Statement/v1"] = Field(alias="_type")
    subject: list[_Subject]
    predicate_type: Literal["urn:leanref:result:v1"] = Field(alias="predicateType")
    predicate: dict[str, Any]


@dataclass(frozen=True)
class Signed:
    """What a signature states."""

    # The hash of each file by its name.
    hashes: dict[str, str]
    # How the files were made.
    predicate: dict[str, Any]
    # The key that was found to have signed this; None if there were no keys to try.
    key_id: str | None


def _library_key(public: PublicKey) -> SSlibKey:
    return SSlibKey.from_crypto(public.key, public.id)


def sign(key: PrivateKey, hashes: Mapping[str, str], predicate: Mapping[str, Any]) -> bytes:
    statement = {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": name, "digest": {"sha256": digest}} for name, digest in sorted(hashes.items())],
        "predicateType": "urn:leanref:result:v1",
        "predicate": predicate,
    }
    envelope = Envelope(json_line(statement), _PAYLOAD_TYPE, {})
    envelope.sign(CryptoSigner(key.key, _library_key(key.public)))
    return pretty(envelope.to_dict())


def _envelope(data: bytes, name: str) -> Envelope:
    try:
        envelope = Envelope.from_dict(read_json(data, name).value)
        if envelope.payload_type == _PAYLOAD_TYPE and all(isinstance(id, str) for id in envelope.signatures):
            return envelope
    except (KeyError, TypeError, ValueError, AttributeError):
        pass
    raise InputError(Problem("is not a DSSE envelope that holds an in-toto statement", name))


def _signer(envelope: Envelope, keys: Sequence[PublicKey], name: str) -> str:
    try:
        return next(iter(envelope.verify(list(map(_library_key, keys)), threshold=1)))
    except VerificationError:
        if any(key.id in envelope.signatures for key in keys):
            raise InputError(Problem("was changed after it was signed", name)) from None
        named = ", ".join(envelope.signatures)[:200] or "no key"
        raise InputError(Problem(f"is signed by none of the keys given; it names {named}", name)) from None


def read_signature(data: bytes, name: str, keys: Sequence[PublicKey] = ()) -> Signed:
    """What an envelope states. Given keys, it refuses one that none of them signed."""
    envelope = _envelope(data, name)
    key_id = _signer(envelope, keys, name) if keys else None
    statement = read_json(envelope.payload, f"{name}, payload").parse(_Attestation)
    return Signed({one.name: one.digest.sha256 for one in statement.subject}, statement.predicate, key_id)
