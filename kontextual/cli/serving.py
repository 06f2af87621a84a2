"""`kontextual serve`, `mcp` and `tokens`."""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import click

from kontextual import system
from kontextual.cli import ingestion, options
from kontextual.cli.options import given, open_workspace
from kontextual.cli.printing import emit, emit_all, note, say, table, when
from kontextual.model.errors import AdapterUnavailableError, KontextualError
from kontextual.model.uri import is_within, lies_under, to_uri

TOKEN = "KONTEXTUAL_TOKEN"
SHORTEST_TOKEN = 16  # Characters. A shorter one may be guessed.


@click.command(short_help="Watch sources, and serve the API, the console and MCP.")
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8765, help="[default: 8765]")
@click.option("--url", metavar="URL", help="Where people find it, if that is behind a proxy.")
@click.option(
    "--uploads",
    type=click.Path(file_okay=False),
    metavar="DIR",
    help="Where sent files are kept. [default: beside the workspace]",
)
@ingestion.pacing
@options.scanning
@options.reporting
def serve(
    sources: tuple[str, ...],
    host: str,
    port: int,
    url: str | None,
    uploads: str | None,
    as_json: bool,
    **rest: Any,
) -> None:
    """Keep SOURCE in step, run the queue, the index and the configured flows, and answer requests.

    The administrator's token is taken from KONTEXTUAL_TOKEN, or else made and printed as a link.
    """
    from kontextual import Workspace
    from kontextual.config import Config, load
    from kontextual.service import Service
    from kontextual.tokens import new_token
    from kontextual.wiring import location_of

    with _needing("server"):
        from kontextual.server import address, app
        from kontextual.server.guard import Keys
        from kontextual.server.site import Site, job_options

    own_token = os.environ.pop(TOKEN, "").strip()  # Workers read hostile files, and need not know.
    token, chosen = own_token or new_token(), given(rest)
    listener = click.get_current_context().with_resource(address.listen(host, port))
    where = address.address_of(listener, host, url)
    roots = _roots(sources, chosen)
    place = options.workspace_place()
    config = load(place["config"]) if place["config"] else Config()
    folder = _uploads(location_of(place["location"], config), uploads)
    max_size = config.job_options(job_options(chosen)).max_size
    workspace = open_workspace(create=True)
    if not address.is_loopback(listener):
        note(f"Warning: on {host} this is plain HTTP, so the network can read tokens and files.")
    if len(token) < SHORTEST_TOKEN:
        note(f"Warning: {TOKEN} is short enough to be guessed. `openssl rand -hex 24` makes one.")

    def announce() -> None:
        link = where.url + ("/" if own_token else f"/sign-in#token={token}")
        if as_json:
            emit({"url": where.url, "link": link})
        else:
            say(f"Serving at {link}")
        sys.stdout.flush()

    with contextlib.suppress(KeyboardInterrupt), Service(workspace) as service:
        scratch = partial(Workspace.in_memory, **_scratch_settings())
        keys = Keys(where, token, workspace.tokens)
        site = Site(workspace, service, where, keys, folder, max_size, chosen, scratch)
        workspace.subscribe(site.monitor)
        site.catch_up_with_uploads()
        for root in roots:
            service.watch(root, **chosen)
        service.run_queue()
        service.keep_index()
        service.run_flows()
        app.run(site, listener, announce)


def _roots(sources: tuple[str, ...], chosen: dict[str, Any]) -> list[str]:
    """A mistake is an error now. A known source that is away, as at a boot, is waited for."""
    from kontextual.server.site import job_options

    uris = set(map(to_uri, sources))
    roots = sorted(uri for uri in uris if not lies_under(uri.rpartition("/")[0], uris - {uri}))
    with contextlib.closing(open_workspace(optional=True)) as workspace:
        known = workspace.status().sources
        for root in roots:
            try:
                workspace._request([root], None, None, job_options(chosen))
            except KontextualError as error:
                if root not in known or not error.diagnostic.code.startswith("source."):
                    raise
    return roots


def _scratch_settings() -> dict[str, Any]:
    """The plugins and the config of this command, with one worker."""
    plugins = click.get_current_context().meta["kontextual.plugin"]
    return {"config": options.workspace_place()["config"], "plugins": plugins, "workers": 1}


def _uploads(location: str, named: str | None) -> Path:
    own = None if "://" in location else os.path.realpath(location)
    folder = Path(named or f"{own or '.kontextual'}-uploads").resolve()
    if own and is_within(to_uri(folder), to_uri(own)):
        message = f"{folder} lies in the workspace, which is never read as a source."
        raise KontextualError("source.is_workspace", message, "Choose another --uploads.")
    return folder


@click.command(
    short_help="Give an agent tools to read the workspace, on standard input and output."
)
@options.asking
@options.common
def mcp(principals: list[str] | None) -> None:
    """Speak the Model Context Protocol on standard input and output."""
    from kontextual.service import Service

    with _needing("mcp"):
        from kontextual.server.mcp import create_server

    workspace = open_workspace()
    workspace.list_assets(principals=principals, limit=1)  # A mistyped user is an error now.
    # The SDK cannot be interrupted while it waits for a line, and the index survives any end.
    for number in system.console.STOP_SIGNALS:
        signal.signal(number, lambda *_: os._exit(130))
    with Service(workspace) as service:
        service.keep_index()
        create_server(workspace, lambda _: principals, lambda: service.index_wait).run()


@click.group()
def tokens() -> None:
    """Create, list and revoke the tokens of the server's readers."""


@tokens.command()
@click.argument("name")
@options.asking
@options.reporting
def create(name: str, principals: list[str] | None, as_json: bool) -> None:
    """Print a new reader's token. Without --as, it reads only what everyone may."""
    token = open_workspace(create=True).tokens.create(name, principals or ())
    if as_json:
        return emit({"name": name, "principals": principals or [], "token": token})
    say(token)
    return note("Keep it now: only its digest is stored, so it cannot be shown again.")


@tokens.command("list")
@options.reporting
def list_tokens(as_json: bool) -> None:
    """List the readers, and as whom they read."""
    readers = open_workspace().tokens.readers()
    if as_json:
        return emit_all(readers)
    rows = ([r.name, when(r.created_at), ", ".join(r.principals) or "everyone"] for r in readers)
    return table(["NAME", "CREATED", "READS AS"], rows)


@tokens.command()
@click.argument("name")
@options.reporting
def revoke(name: str, as_json: bool) -> None:
    """End a token at once, also for a server that is running."""
    open_workspace().tokens.revoke(name)
    return emit({"name": name, "revoked": True}) if as_json else say(f"{name} is revoked.")


@contextlib.contextmanager
def _needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        hint = f'Install the `{extra}` extra: run `pip install ".[{extra}]"` in the clone.'
        message = f"This command needs {error.name}, which is missing."
        raise AdapterUnavailableError("adapter.unavailable", message, hint) from error
