"""`leanref token`: making, limiting and revoking access tokens, directly in the service's database."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from leanref.cli.submit import JsonFlag
from leanref.errors import InputError
from leanref.render.pruned import DryRun, print_pruned
from leanref.render.terminal import say

if TYPE_CHECKING:
    from leanref.store import Store


Token = Annotated[str, typer.Argument(help="Its id or its name.")]
Priority = Annotated[
    int | None, typer.Option(min=-100, max=100, metavar="N", help="A job that asks for more gets this.")
]
Seconds = Annotated[float | None, typer.Option(min=1, max=86_400, metavar="S", help="For one item.")]
QueuedItems = Annotated[int | None, typer.Option(min=1, metavar="N", help="In all its unfinished jobs.")]
StoredMb = Annotated[int | None, typer.Option(min=0, metavar="MB", help="Uploads, jobs and results.")]


def _store() -> "Store":
    from leanref.settings import load_settings
    from leanref.store.space import open_despite_full_disk

    return open_despite_full_disk(load_settings())


def _given(
    priority: int | None, seconds: float | None, items: int | None, mb: int | None
) -> dict[str, float]:
    if seconds is not None and math.isnan(seconds):
        raise InputError("--max-seconds should be a number")
    ceilings = {"priority": priority, "seconds": seconds, "queued_items": items, "stored_mb": mb}
    return {name: value for name, value in ceilings.items() if value is not None}


def _in_words(ceilings: Mapping[str, float | None]) -> str:
    return " ".join(f"{name}={value:.10g}" for name, value in ceilings.items() if value is not None) or "none"


def create(
    name: Annotated[str, typer.Argument(help="Whose it is, or what it is for.")],
    scope: Annotated[
        list[str] | None,
        typer.Option(metavar="read|submit|upload|grade|admin", help="May be repeated. Default: read."),
    ] = None,
    max_priority: Priority = None,
    max_seconds: Seconds = None,
    max_queued_items: QueuedItems = None,
    max_stored_mb: StoredMb = None,
) -> None:
    """Make a token and print it. From then on the service needs a token for every request."""
    from leanref.store.tokens import Scope

    scopes = [one.strip() for flag in scope or ["read"] for one in flag.split(",")]
    if unknown := sorted(set(scopes) - set(Scope)):
        raise InputError(f"unknown scope {unknown[0]!r}; the scopes are {', '.join(Scope)}")
    ceilings = _given(max_priority, max_seconds, max_queued_items, max_stored_mb)
    with _store() as store:
        token, secret = store.tokens.create(name, scopes, **ceilings)
    say(f"Made token {token.id} with {', '.join(token.scopes)}. Only its hash is stored, so keep it now.")
    print(secret)


def list_tokens(as_json: JsonFlag = False) -> None:
    """List the tokens, without their secrets."""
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
            *(row["id"], ",".join(row["scopes"]), row["created_at"], row["revoked_at"], row["name"]),
            *(f"{row['queued_items']:,}", f"{row['stored_bytes'] / MIB:,.1f}", _in_words(row["ceilings"])),
        ]
        for row in rows
    ]
    print_columns(["ID", "SCOPES", "CREATED", "REVOKED", "NAME", "QUEUED", "MIB", "CEILINGS"], cells)


def limit(
    token: Token,
    max_priority: Priority = None,
    max_seconds: Seconds = None,
    max_queued_items: QueuedItems = None,
    max_stored_mb: StoredMb = None,
) -> None:
    """Change a token's ceilings, for what it submits from now on."""
    from leanref.store.space import despite_full_disk

    ceilings = _given(max_priority, max_seconds, max_queued_items, max_stored_mb)
    with _store() as store:
        changed = despite_full_disk(store.database, lambda: store.tokens.limit(token, **ceilings))
    say(f"Token {changed.id} has the ceilings {_in_words(asdict(changed.ceilings))}.")


def revoke(token: Token) -> None:
    """Revoke a token, with effect from the next request. It works on a full disk."""
    from leanref.store.space import despite_full_disk

    with _store() as store:
        revoked = despite_full_disk(store.database, lambda: store.tokens.revoke(token))
    say(f"Token {revoked.id} ({revoked.name}) is revoked.")


def drop(
    token: Annotated[str, typer.Argument(help="Its id or its name; or `local` or `admin`.")],
    records: Annotated[bool, typer.Option("--records", help="Also its frozen runs and scores.")] = False,
    dry_run: DryRun = False,
    as_json: JsonFlag = False,
) -> None:
    """Cancel and remove a token's jobs and uploads, and give back their space. It works on a full disk."""
    from leanref.store.prune import drop as drop_owner
    from leanref.store.tokens import ADMIN, LOCAL

    with _store() as store:
        is_built_in = token in (LOCAL, ADMIN) and all(one.name != token for one in store.tokens.all())
        owner = token if is_built_in else store.tokens.named(token).id
        print_pruned(drop_owner(store, owner, records=records, dry_run=dry_run), as_json)


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
    group.command(epilog="Example: leanref token create ci --scope upload")(create)
    group.command("list", epilog="Example: leanref token list")(list_tokens)
    group.command(epilog="Example: leanref token revoke ci")(revoke)
    group.command(epilog="Example: leanref token limit ci --max-priority 10 --max-stored-mb 500")(limit)
    group.command(epilog="Example: leanref token drop ci --dry-run")(drop)
    app.add_typer(
        group,
        name="token",
        help="Make, limit and revoke access tokens. Run it where the service's database is.",
        epilog="Example: leanref token create dashboard --scope read",
    )
