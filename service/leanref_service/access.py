"""Who is asking, and what they may see. Every rule about scopes is here."""

import secrets
from dataclasses import dataclass, field

from leanref.files.hashing import sha256
from leanref.settings import Settings
from leanref.store import Store
from leanref.store.ceilings import Ceilings
from leanref.store.records import JobRecord, Lane
from leanref.store.tokens import ADMIN, LOCAL, Scope, granted
from leanref_service.problems import Refusal

# The kinds that run no Lean, but whose result is a run of Lean proofs.
RUNS_OF_LEAN = ("publish-run", "score-episodes")


@dataclass(frozen=True)
class Principal:
    """Whoever sent a request: a token, with its scopes and ceilings."""

    # The token's id: it owns the jobs, uploads and drafts made with the token.
    id: str
    name: str
    scopes: frozenset[Scope]
    ceilings: Ceilings = field(default_factory=Ceilings)
    # If set, the one run of episodes that the token may work on. Such a token has no scope.
    run: str | None = None

    def require(self, scope: str) -> None:
        if scope not in self.scopes:
            raise Refusal(403, f"this needs a token with the scope `{scope}`")

    @property
    def sees_gold(self) -> bool:
        """Whether it may see what can hold gold answers: objects, reference diagnostics and full reports."""
        return bool(self.scopes & {Scope.UPLOAD, Scope.GRADE})

    def require_gold(self) -> None:
        if not self.sees_gold:
            raise Refusal(403, "this may hold gold answers, so it needs the scope `upload` or `grade`")

    def sees_details(self, job: JobRecord) -> bool:
        """Whether it may have all of a job's result, and not only verdicts and reasons."""
        untrusted_lean = (job.lane == Lane.LEAN or job.kind in RUNS_OF_LEAN) and job.scope == Scope.SUBMIT
        return self.sees_gold or (untrusted_lean and job.owner == self.id)

    def controls(self, owner: str) -> bool:
        """Whether it may cancel, retry or add to what `owner` submitted."""
        return Scope.ADMIN in self.scopes or (Scope.SUBMIT in self.scopes and owner == self.id)

    def require_control(self, owner: str) -> None:
        if not self.controls(owner):
            raise Refusal(403, "only the token that submitted it, or one with the scope `admin`, may do this")


class Access:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._tokens = store.tokens
        self._admin = settings.admin_token and sha256(settings.admin_token.get_secret_value())
        self._closed = self._admin is not None

    def is_open(self) -> bool:
        """Whether no token has ever been made. The service then answers only this machine, and
        allows it all.
        """
        self._closed = self._closed or self._tokens.exist()
        return not self._closed

    def authenticate(self, secret: str | None) -> Principal:
        if self.is_open():
            return Principal(LOCAL, LOCAL, frozenset(Scope))
        if not secret:
            raise Refusal(401, "this needs a token: send `Authorization: Bearer TOKEN`, or set LEANREF_TOKEN")
        if self._admin and secrets.compare_digest(sha256(secret.encode(errors="replace")), self._admin):
            return Principal(ADMIN, ADMIN, frozenset(Scope))
        if token := self._tokens.find(secret):
            return Principal(token.id, token.name, granted(token.scopes), token.ceilings, token.run)
        raise Refusal(401, "the token is unknown or revoked")
