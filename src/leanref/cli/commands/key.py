"""`leanref key`: the key that signs results."""

from typing import Annotated

import typer

from leanref.cli.app import command, group
from leanref.cli.flags import JsonFlag, Server, client_for
from leanref.render.columns import print_json
from leanref.render.terminal import inert, say

group("key", "Make and list signing keys.", example="create")


@command("key create")
def create(
    rotate: Annotated[
        bool, typer.Option("--rotate", help="Replace the present key. Its public half is kept.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Make the key that signs this machine's results, in LEANREF_HOME or at LEANREF_SIGNING_KEY.

    Sandboxes are given files of Lake projects, of Lean's installation and of the cache. A key that lies in
    one of those is refused, as is a job whose files include a copy of it. Under compose, put
    `LEANREF_SIGNING_KEY=/keys/signing.key` into .env, run `docker compose run --rm --no-deps worker key
    create`, start the service again, and back up the `keys` volume.
    """
    from leanref.files.keys import create_key, private_key_path, public_keys_path
    from leanref.jobs.signing import require_out_of_reach
    from leanref.settings import load_settings

    settings = load_settings()
    path = private_key_path(settings)
    require_out_of_reach(path, settings)
    public = create_key(path, rotate=rotate)
    files = {"private_key_file": str(path), "public_key_file": str(public_keys_path(path))}
    if as_json:
        print_json({"id": public.id, "public_key": public.pem, **files})
        return
    say(f"results are now signed with the key {public.id}")
    say("keep {private_key_file} secret, and publish {public_key_file}:".format(**files))
    print(public.pem, end="")


@command("key list", example="> keys.pem")
def list_keys(as_json: JsonFlag = False, server: Server = None) -> None:
    """Print this machine's public keys, or a service's, newest first, as `verify --key` takes them."""
    from leanref.files.keys import known_public_keys, private_key_path
    from leanref.settings import load_settings

    settings = load_settings(server=server or None)
    if settings.server:
        with client_for(server) as client:
            keys = [key.model_dump(mode="json") for key in client.signing_keys()]
    else:
        keys = [
            {"id": key.id, "public_key": key.pem} for key in known_public_keys(private_key_path(settings))
        ]
    if as_json:
        print_json({"keys": keys})
    elif keys:
        print(inert("".join(f"{key['id']}\n{key['public_key']}" for key in keys)), end="")
    else:
        say("there is no key; `leanref key create` makes one on the machine that runs jobs")
