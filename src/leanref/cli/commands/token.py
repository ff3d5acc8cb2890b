"""`leanref token`: making and revoking access tokens, directly in the service's database."""

from typing import TYPE_CHECKING, Annotated

import typer

from leanref.cli.submit import JsonFlag
from leanref.cli.terminal import say
from leanref.errors import InputError

if TYPE_CHECKING:
    from leanref.store import Store


def _store() -> "Store":
    from leanref.settings import load_settings
    from leanref.store import Store

    return Store(load_settings())


def create(
    name: Annotated[str, typer.Argument(help="Whose it is, or what it is for.")],
    scope: Annotated[
        list[str] | None,
        typer.Option(metavar="read|submit|upload|grade|admin", help="May be repeated. Default: read."),
    ] = None,
) -> None:
    """Make a token and print it. From then on the service needs a token for every request."""
    from leanref.store.tokens import Scope

    scopes = [one.strip() for flag in scope or ["read"] for one in flag.split(",")]
    if unknown := sorted(set(scopes) - set(Scope)):
        raise InputError(f"unknown scope {unknown[0]!r}; the scopes are {', '.join(Scope)}")
    with _store() as store:
        token, secret = store.tokens.create(name, scopes)
    say(f"Made token {token.id} with {', '.join(token.scopes)}. Only its hash is stored, so keep it now.")
    print(secret)


def list_tokens(as_json: JsonFlag = False) -> None:
    """List the tokens, without their secrets."""
    from datetime import UTC, datetime

    from leanref.cli.columns import print_columns, print_json

    def day(seconds: float | None) -> str | None:
        return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")

    with _store() as store:
        rows = [
            {**vars(token), "created_at": day(token.created_at), "revoked_at": day(token.revoked_at)}
            for token in store.tokens.all()
        ]
    if as_json:
        print_json(rows)
    else:
        cells = [[r["id"], ",".join(r["scopes"]), r["created_at"], r["revoked_at"], r["name"]] for r in rows]
        print_columns(["ID", "SCOPES", "CREATED", "REVOKED", "NAME"], cells)


def revoke(token: Annotated[str, typer.Argument(help="Its id or its name.")]) -> None:
    """Revoke a token, with effect from the next request."""
    with _store() as store:
        revoked = store.tokens.revoke(token)
    say(f"Token {revoked.id} ({revoked.name}) is revoked.")


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
    group.command(epilog="Example: leanref token create ci --scope upload")(create)
    group.command("list", epilog="Example: leanref token list")(list_tokens)
    group.command(epilog="Example: leanref token revoke ci")(revoke)
    app.add_typer(
        group,
        name="token",
        help="Make and revoke access tokens. Run it where the service's database is.",
        epilog="Example: leanref token create dashboard --scope read",
    )
