"""Access tokens. Only their hashes are stored; being random, they need no slow hash."""

import secrets
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from leanref.errors import InputError
from leanref.files.hashing import sha256
from leanref.store.ceilings import Ceilings, TokenUsage, usage_of
from leanref.store.database import Database
from leanref.store.schema import tokens

# The owner of what is done with no token: by the CLI alone, or on a service that has none.
LOCAL = "local"
# The owner of what is done with LEANREF_ADMIN_TOKEN.
ADMIN = "admin"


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
_COLUMNS = sa.select(*(column for column in tokens.c if column.name != "sha256"))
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
    ceilings: Ceilings
    run: str | None = None


def _record(row: sa.Row[Any]) -> TokenRecord:
    return TokenRecord(**{**row._mapping, "ceilings": Ceilings(**row.ceilings)})


def usual_ceilings(scopes: Iterable[str]) -> Ceilings:
    """A new token's ceilings. One that can only submit may not raise its priority; the rest are generous."""
    is_trusted = granted(scopes) > _INCLUDES[Scope.SUBMIT]
    return Ceilings(100 if is_trusted else 0, seconds=3600, queued_items=1_000_000, stored_mb=20_480)


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(
        self, name: str, scopes: Iterable[str], run: str | None = None, **ceilings: Any
    ) -> tuple[TokenRecord, str]:
        """A new token and its secret, which cannot be had again. `run` limits it to one run's episodes."""
        if not 0 < len(name) <= 100 or not name.isprintable():
            raise InputError("a token's name is 1 to 100 printable characters")
        secret = f"lr_{secrets.token_urlsafe(32)}"
        with self._database.write() as connection:
            names = sorted({Scope(scope).value for scope in scopes})
            chosen = replace(usual_ceilings(names), **ceilings)
            token = TokenRecord(
                secrets.token_hex(6), name, names, self._database.now(connection), None, chosen, run
            )
            connection.execute(sa.insert(tokens), {**asdict(token), "sha256": sha256(secret)})
        return token, secret

    def find(self, secret: str) -> TokenRecord | None:
        with self._database.read() as connection:
            row = connection.execute(_FIND, {"digest": sha256(secret.encode(errors="replace"))}).first()
        return _record(row) if row else None

    def all(self) -> list[TokenRecord]:
        with self._database.read() as connection:
            return [_record(row) for row in connection.execute(_COLUMNS.order_by(tokens.c.created_at))]

    def exist(self) -> bool:
        """Whether any token was ever made. Revoked ones count, or revoking the last would open the
        service.
        """
        with self._database.read() as connection:
            return connection.execute(_ANY).first() is not None

    def usage(self, owner: str) -> TokenUsage:
        with self._database.read() as connection:
            return usage_of(connection, owner)

    def named(self, id_or_name: str) -> TokenRecord:
        """The token with this id or name. A live token comes first, and then the latest revoked one."""
        found = [token for token in self.all() if id_or_name in (token.id, token.name)]
        live = [token for token in found if token.revoked_at is None]
        if not found:
            raise InputError(f"no token has the id or name {id_or_name!r}; see `leanref token list`")
        if len(live) > 1:
            raise InputError(
                f"{len(live)} tokens have that name; give an id: {', '.join(t.id for t in live)}"
            )
        return (live or found)[-1]

    def limit(self, id_or_name: str, **ceilings: Any) -> TokenRecord:
        token = self.named(id_or_name)
        token = replace(token, ceilings=replace(token.ceilings, **ceilings))
        with self._database.write() as connection:
            connection.execute(sa.update(tokens).filter_by(id=token.id), {"ceilings": asdict(token.ceilings)})
        return token

    def revoke(self, id_or_name: str) -> TokenRecord:
        token = self.named(id_or_name)
        if token.revoked_at is None:
            with self._database.write() as connection:
                now = self._database.now(connection)
                connection.execute(sa.update(tokens).filter_by(id=token.id), {"revoked_at": now})
        return token
