"""Access tokens. Only their hashes are stored; being random, they need no slow hash."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

import sqlalchemy as sa

from leanref.errors import InputError
from leanref.files.hashing import sha256
from leanref.store.database import Database
from leanref.store.schema import tokens

# The owner of what is done with no token: by the CLI alone, or on a service that has none.
LOCAL = "local"


class Scope(StrEnum):
    READ = "read"  # States, counts, verdicts and reasons.
    SUBMIT = "submit"  # Also runs and untrusted Lean, with the diagnostics of its own jobs.
    UPLOAD = "upload"  # Also catalogs and trusted Lean, and all that holds gold answers.
    GRADE = "grade"  # As `submit`, with scoring and all that holds gold answers.
    ADMIN = "admin"  # Everything.


_INCLUDES = {
    Scope.READ: {Scope.READ},
    Scope.SUBMIT: {Scope.READ, Scope.SUBMIT},
    Scope.UPLOAD: {Scope.READ, Scope.SUBMIT, Scope.UPLOAD},
    Scope.GRADE: {Scope.READ, Scope.SUBMIT, Scope.GRADE},
    Scope.ADMIN: set(Scope),
}
_COLUMNS = sa.select(tokens.c.id, tokens.c.name, tokens.c.scopes, tokens.c.created_at, tokens.c.revoked_at)
_FIND = _COLUMNS.where(tokens.c.sha256 == sa.bindparam("digest"), tokens.c.revoked_at.is_(None))
_ANY = sa.select(tokens.c.id).limit(1)


def granted(scopes: Iterable[str]) -> frozenset[Scope]:
    """The scopes with all that they include."""
    return frozenset(included for scope in scopes for included in _INCLUDES[Scope(scope)])


@dataclass(frozen=True)
class TokenRecord:
    id: str
    name: str
    scopes: list[str]
    created_at: float
    revoked_at: float | None


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, name: str, scopes: Iterable[str]) -> tuple[TokenRecord, str]:
        """A new token and its secret, which cannot be had again."""
        if not 0 < len(name) <= 100 or not name.isprintable():
            raise InputError("a token's name is 1 to 100 printable characters")
        secret = f"lr_{secrets.token_urlsafe(32)}"
        with self._database.write() as connection:
            names = sorted({Scope(scope).value for scope in scopes})
            token = TokenRecord(secrets.token_hex(6), name, names, self._database.now(connection), None)
            connection.execute(sa.insert(tokens), {**vars(token), "sha256": sha256(secret)})
        return token, secret

    def find(self, secret: str) -> TokenRecord | None:
        with self._database.read() as connection:
            row = connection.execute(_FIND, {"digest": sha256(secret.encode(errors="replace"))}).first()
        return TokenRecord(*row) if row else None

    def all(self) -> list[TokenRecord]:
        with self._database.read() as connection:
            return [TokenRecord(*row) for row in connection.execute(_COLUMNS.order_by(tokens.c.created_at))]

    def exist(self) -> bool:
        """Revoked ones count, so that revoking the last token does not open the service to all."""
        with self._database.read() as connection:
            return connection.execute(_ANY).first() is not None

    def revoke(self, id_or_name: str) -> TokenRecord:
        found = [token for token in self.all() if id_or_name in (token.id, token.name)]
        live = [token for token in found if token.revoked_at is None]
        if not found:
            raise InputError(f"no token has the id or name {id_or_name!r}; see `leanref token list`")
        if len(live) > 1:
            raise InputError(
                f"{len(live)} tokens have that name; give an id: {', '.join(t.id for t in live)}"
            )
        if not live:
            return found[-1]
        with self._database.write() as connection:
            now = self._database.now(connection)
            connection.execute(sa.update(tokens).filter_by(id=live[0].id), {"revoked_at": now})
        return live[0]
