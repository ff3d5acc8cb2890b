"""Decides who owns a grader's draft. It is stored under a token, and passes to that token's replacement."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

from leanref.store import Store
from leanref.store.tokens import LOCAL
from leanref_service.dashboard.standing import Draft


def _to_take(heir: str, owners: Collection[str], stored: Mapping[str, Any]) -> str | None:
    """The first of `owners` who has work, whose draft the heir may take; None if the heir has work already.

    So taking a draft never replaces work, and nobody gets two places on a panel.
    """
    begun = [owner for owner, value in stored.items() if Draft.model_validate(value).has_work]
    return None if heir in begun else next((owner for owner in owners if owner in begun), None)


class Graders:
    """The tokens as graders. A revoked token's heir is the newest of its name; two live ones are
    two people.
    """

    def __init__(self, store: Store) -> None:
        self._drafts, tokens = store.drafts, store.tokens.all()
        self._names = {token.id: token.name for token in tokens}
        newest = {token.name: token for token in tokens}
        revoked = [token for token in reversed(tokens) if token.revoked_at is not None]
        self._heirs = {one.id: newest[one.name].id for one in revoked if newest[one.name].revoked_at is None}
        # Owners who cannot sign in again: revoked tokens with no heir, and the local user once there are
        # tokens.
        self.gone = {LOCAL, *(token.id for token in revoked if token.id not in self._heirs)}

    def name(self, owner: str) -> str:
        """A grader's name. The administrator's token has no record, and its id is its name."""
        return self._names.get(owner, owner)

    def replaced_by(self, heir: str) -> list[str]:
        """The revoked tokens that `heir` replaces, the latest first."""
        return [owner for owner, successor in self._heirs.items() if successor == heir]

    def take(self, job_id: str, heir: str, owners: Collection[str]) -> None:
        """Gives the heir the first of these owners' drafts, unless the heir has work on the run."""
        choose = partial(_to_take, heir, owners)
        if owners and choose(self._drafts.of_job(job_id)):
            self._drafts.move(job_id, heir, choose)

    def inherit(self, job_id: str, heir: str) -> None:
        self.take(job_id, heir, self.replaced_by(heir))
