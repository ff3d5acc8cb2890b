"""Who a draft belongs to. It is stored under a token, and passes to the token that replaces that one."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

from leanref.store import Store
from leanref.store.tokens import LOCAL
from leanref_service.dashboard.standing import Draft


def _to_take(heir: str, owners: Collection[str], stored: Mapping[str, Any]) -> str | None:
    """Taking a draft never replaces work, and so nobody has two places on a panel."""
    begun = [owner for owner, value in stored.items() if Draft.model_validate(value).has_work]
    return None if heir in begun else next((owner for owner in owners if owner in begun), None)


class Graders:
    """A revoked token is replaced by the newest of its name. Two live tokens are two people."""

    def __init__(self, store: Store) -> None:
        self._drafts, tokens = store.drafts, store.tokens.all()
        self._names = {token.id: token.name for token in tokens}
        newest = {token.name: token for token in tokens}
        revoked = [token for token in reversed(tokens) if token.revoked_at is not None]
        self._heirs = {one.id: newest[one.name].id for one in revoked if newest[one.name].revoked_at is None}
        # Owners who cannot come back as things stand. Once there is a token, nobody is the local user.
        self.gone = {LOCAL, *(token.id for token in revoked if token.id not in self._heirs)}

    def name(self, owner: str) -> str:
        """The administrator's token has no record, and its id is its name."""
        return self._names.get(owner, owner)

    def replaced_by(self, heir: str) -> list[str]:
        """The latest first."""
        return [owner for owner, successor in self._heirs.items() if successor == heir]

    def take(self, job_id: str, heir: str, owners: Collection[str]) -> None:
        """Gives the heir the first of these owners' drafts, unless the heir has work on the run."""
        choose = partial(_to_take, heir, owners)
        if owners and choose(self._drafts.of_job(job_id)):
            self._drafts.move(job_id, heir, choose)

    def inherit(self, job_id: str, heir: str) -> None:
        self.take(job_id, heir, self.replaced_by(heir))
