"""`leanref token`: making, limiting and revoking access tokens, directly in the service's database."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from leanref.cli.app import command, group
from leanref.cli.flags import DryRun, JsonFlag
from leanref.errors import InputError
from leanref.render.terminal import say

if TYPE_CHECKING:
    from leanref.store import Store


Token = Annotated[str, typer.Argument(help="Its id or its name.")]


group(
    "token",
    "Make, limit and revoke access tokens. Run it where the service's database is.",
    example="create dashboard --scope read",
)


def _store() -> "Store":
    from leanref.settings import load_settings
    from leanref.store.space import open_despite_full_disk

    return open_despite_full_disk(load_settings())


@dataclass(frozen=True)
class CeilingFlags:
    max_priority: Annotated[
        int | None,
        typer.Option(
            min=-100,
            max=100,
            metavar="N",
            help="A job that asks for a higher priority gets this one. A new token has 0, or 100 with "
            "the scope upload, grade or admin.",
        ),
    ] = None
    max_seconds: Annotated[
        float | None,
        typer.Option(
            min=1, max=86_400, metavar="S", help="The most time that an item gets. A new token has 3600."
        ),
    ] = None
    max_queued_items: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="The most items in all its unfinished jobs; past it, requests get 429. A new token has "
            "1,000,000.",
        ),
    ] = None
    max_stored_mb: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="MB",
            help="The most that its uploads, jobs and results may take before compression; past it, "
            "requests get 413 and a running job is errored. A new token has 20,480.",
        ),
    ] = None

    def given(self) -> dict[str, float]:
        if self.max_seconds is not None and math.isnan(self.max_seconds):
            raise InputError("--max-seconds should be a number")
        return {name.removeprefix("max_"): value for name, value in vars(self).items() if value is not None}


def _in_words(ceilings: Mapping[str, float | None]) -> str:
    return " ".join(f"{name}={value:.10g}" for name, value in ceilings.items() if value is not None) or "none"


@command("token create", example="ci --scope upload")
def create(
    flags: CeilingFlags,
    name: Annotated[str, typer.Argument(help="Whose it is, or what it is for.")],
    scope: Annotated[
        list[str] | None,
        typer.Option(metavar="read|submit|upload|grade|admin", help="May be repeated. Default: read."),
    ] = None,
    episodes: Annotated[
        str | None, typer.Option(metavar="ID", help="In place of a scope: it may only work on this run.")
    ] = None,
) -> None:
    """Make a token and print it. From then on the service needs a token for every request.

    Only its hash is stored. Tokens from release 0.1.0, LEANREF_ADMIN_TOKEN and a service with no token have
    no ceilings.
    """
    from leanref.store.tokens import Scope

    if scope and episodes:
        raise InputError("a token for one run's episodes has no scope; leave out --scope")
    scopes = [one.strip() for flag in scope or ([] if episodes else ["read"]) for one in flag.split(",")]
    if unknown := sorted(set(scopes) - set(Scope)):
        raise InputError(f"unknown scope {unknown[0]!r}; the scopes are {', '.join(Scope)}")
    ceilings = flags.given()
    with _store() as store:
        if episodes and not ((run := store.jobs.get(episodes)) and run.kind == "open-episodes"):
            raise InputError(
                f"no run of episodes has the id {episodes!r}; `leanref episodes open` prints one"
            )
        token, secret = store.tokens.create(name, scopes, episodes, **ceilings)
    granted = f"for run {episodes}" if episodes else f"with {', '.join(token.scopes)}"
    say(f"Made token {token.id} {granted}. Only its hash is stored, so keep it now.")
    print(secret)


@command("token list")
def list_tokens(as_json: JsonFlag = False) -> None:
    """List the tokens, with what each uses and its ceilings, and without their secrets."""
    from datetime import UTC, datetime

    from leanref.limits import MIB
    from leanref.render.columns import print_columns, print_json

    def day(seconds: float | None) -> str | None:
        return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")

    with _store() as store:
        rows = [
            {
                **asdict(token),
                "created_at": day(token.created_at),
                "revoked_at": day(token.revoked_at),
                "queued_items": (usage := store.tokens.usage(token.id)).queued_items,
                "stored_bytes": usage.stored_bytes,
            }
            for token in store.tokens.all()
        ]
    if as_json:
        print_json(rows)
        return
    cells = [
        [
            *(
                row["id"],
                ",".join(row["scopes"]) or f"run {row['run']}",
                row["created_at"],
                row["revoked_at"],
                row["name"],
            ),
            *(f"{row['queued_items']:,}", f"{row['stored_bytes'] / MIB:,.1f}", _in_words(row["ceilings"])),
        ]
        for row in rows
    ]
    print_columns(["ID", "SCOPES", "CREATED", "REVOKED", "NAME", "QUEUED", "MIB", "CEILINGS"], cells)


@command("token limit", example="ci --max-priority 10 --max-stored-mb 500")
def limit(flags: CeilingFlags, token: Token) -> None:
    """Change a token's ceilings, for what it submits from now on."""
    from leanref.store.space import despite_full_disk

    ceilings = flags.given()
    with _store() as store:
        changed = despite_full_disk(store.database, lambda: store.tokens.limit(token, **ceilings))
    say(f"Token {changed.id} has the ceilings {_in_words(asdict(changed.ceilings))}.")


@command("token revoke", example="ci")
def revoke(token: Token) -> None:
    """Revoke a token, with effect from the next request. It works on a full disk."""
    from leanref.store.space import despite_full_disk

    with _store() as store:
        revoked = despite_full_disk(store.database, lambda: store.tokens.revoke(token))
    say(f"Token {revoked.id} ({revoked.name}) is revoked.")


@command("token drop", example="ci --dry-run")
def drop(
    token: Annotated[str, typer.Argument(help="Its id or its name; or `local` or `admin`.")],
    records: Annotated[bool, typer.Option("--records", help="Also its frozen runs and scores.")] = False,
    dry_run: DryRun = False,
    as_json: JsonFlag = False,
) -> None:
    """Cancel and remove a token's jobs, uploads and cached verdicts, however recent.

    It spares what other tokens' jobs need. It works on a full disk.
    """
    from leanref.render.listings import print_pruned
    from leanref.store.prune import drop as drop_owner
    from leanref.store.tokens import ADMIN, LOCAL

    with _store() as store:
        is_built_in = token in (LOCAL, ADMIN) and all(one.name != token for one in store.tokens.all())
        owner = token if is_built_in else store.tokens.named(token).id
        print_pruned(drop_owner(store, owner, records=records, dry_run=dry_run), as_json)
