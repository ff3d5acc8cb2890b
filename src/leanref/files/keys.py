"""Creates and reads the Ed25519 keys that sign results. They are stored as PEM files."""

import base64
import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from leanref.errors import Conflict, InputError, Problem
from leanref.files.reading import decode, read_file
from leanref.files.writing import write_file
from leanref.settings import Settings

_PUBLIC_BLOCK = re.compile(r"-----BEGIN PUBLIC KEY-----[^-]*-----END PUBLIC KEY-----")


@dataclass(frozen=True)
class PublicKey:
    key: Ed25519PublicKey

    @property
    def id(self) -> str:
        """The key's OpenSSH fingerprint, which is the id that cosign expects in a signature's envelope."""
        encoded = self.key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).split()[1]
        digest = hashlib.sha256(base64.b64decode(encoded)).digest()
        return f"SHA256:{base64.b64encode(digest).decode().rstrip('=')}"

    @property
    def pem(self) -> str:
        return self.key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()


@dataclass(frozen=True)
class PrivateKey:
    key: Ed25519PrivateKey

    @property
    def public(self) -> PublicKey:
        return PublicKey(self.key.public_key())


def private_key_path(settings: Settings) -> Path:
    return settings.signing_key or settings.home / "keys" / "signing.key"


def public_keys_path(private: Path) -> Path:
    """The file that holds a private key's public key, followed by the public keys that it replaced."""
    return private.with_name(f"{private.name}.pub")


def read_private_key(path: Path) -> PrivateKey:
    try:
        key = serialization.load_pem_private_key(read_file(path), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        cause = "is not an Ed25519 private key in PEM without a password; make one with `leanref key create`"
        raise InputError(Problem(cause, str(path)))
    return PrivateKey(key)


def read_public_keys(path: Path) -> list[PublicKey]:
    """Reads every PEM public key in a file.

    The file may also be the JSON reply of `GET /v1/keys`, in which the keys' line breaks are escaped.
    """
    text, keys = decode(read_file(path), str(path)), []
    for block in _PUBLIC_BLOCK.finditer(text):
        try:
            key = serialization.load_pem_public_key(
                block[0].replace("\\n", "\n").replace("\\/", "/").encode()
            )
        except (ValueError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, Ed25519PublicKey):
            line = text.count("\n", 0, block.start()) + 1
            raise InputError(Problem("this is not an Ed25519 public key", str(path), line))
        keys.append(PublicKey(key))
    if not keys:
        found = "is a private key" if "PRIVATE KEY-----" in text else "holds no public key in PEM"
        raise InputError(Problem(f"{found}; `leanref key list` prints the public ones", str(path)))
    return keys


def create_key(path: Path, *, rotate: bool = False) -> PublicKey:
    """Writes a new private key to `path`, and returns its public key.

    With `rotate`, an existing key is replaced. Its public key stays listed, so old signatures still verify.
    """
    if path.exists() and not rotate:
        raise Conflict(Problem("exists already; to replace it with a new key, give --rotate", str(path)))
    new = PrivateKey(Ed25519PrivateKey.generate())
    pems = dict.fromkeys(key.pem for key in [new.public, *known_public_keys(path)])
    # The public key first, so that nothing is ever signed by a key that is not listed.
    write_file(public_keys_path(path), "".join(pems).encode(), replace=True)
    secret = new.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    write_file(path, secret, replace=rotate, mode=0o600)
    return new.public


def known_public_keys(private: Path) -> list[PublicKey]:
    """The public key of the private key at `private`, and the public keys of the keys that it replaced."""
    listed = public_keys_path(private)
    # The API may run as a user who can read the list of public keys, but not the private key.
    keys = [read_private_key(private).public] if os.access(private, os.R_OK) else []
    keys += read_public_keys(listed) if listed.exists() else []
    return list({key.id: key for key in keys}.values())
