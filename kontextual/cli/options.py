"""The options that commands share, and the workspace that they name."""

import os
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

import click

from kontextual.cli.printing import WANTS_JSON
from kontextual.model.errors import KontextualError

if TYPE_CHECKING:
    from kontextual.model.status import Page
    from kontextual.workspace import Workspace

T = TypeVar("T")
Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
CONFIG = "kontextual.toml"
SECONDS = click.FloatRange(0, 1e9, min_open=True)
POSITIVE = click.IntRange(1, 2**31)


def group(*options: Decorator) -> Decorator:
    def apply(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def _remember(ctx: click.Context, option: click.Parameter, value: object) -> object:
    ctx.meta[f"kontextual.{option.name}"] = value
    return value


def _setting(*names: str, **details: Any) -> Decorator:
    """An option that goes to the workspace rather than to the command."""
    return click.option(*names, expose_value=False, callback=_remember, **details)


def _size(ctx: click.Context, option: click.Parameter, text: str | None) -> int | None:
    from kontextual.model.options import parse_size

    try:
        return None if text is None else parse_size(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


def _time(ctx: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    from kontextual.model.options import parse_time

    try:
        return None if text is None else parse_time(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


def _pairs(ctx: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    parts = [pair.partition("=") for pair in pairs]
    if not all(map(all, parts)):
        raise click.BadParameter("write it as EXT=NAME, such as .md=commonmark")
    return {extension: name for extension, _, name in parts}


def _flag(*names: str, help: str) -> Decorator:
    return click.option(*names, is_flag=True, default=None, help=help)


def _json(ctx: click.Context, option: click.Parameter, value: bool) -> bool:
    ctx.meta[WANTS_JSON] = value
    return value


common = group(
    _setting(
        "--workspace",
        metavar="DIR",
        envvar="KONTEXTUAL_WORKSPACE",
        help="A folder or postgresql:// URL. [default: .kontextual, or KONTEXTUAL_WORKSPACE]",
    ),
    _setting("--config", metavar="FILE", help=f"[default: {CONFIG}]"),
    _setting("--plugin", metavar="FILE|MODULE", multiple=True, help="Load this plugin too."),
)
reporting = group(
    click.option("--json", "as_json", is_flag=True, callback=_json, help="Print JSON."), common
)
running = group(
    _setting("--workers", type=POSITIVE, metavar="N", help="[default: one for each core]"),
    _setting("--executor", metavar="NAME", help="local, dask or dask://HOST:PORT."),
)
asking = click.option(
    "--as",
    "principals",
    metavar="WHO",
    multiple=True,
    callback=lambda _, __, names: list(names) or None,
    help="Show only what this local user, user:NAME or group:NAME may read.",
)
since = click.option(
    "--since", metavar="TIME", callback=_time, help="Such as 2026-03-01, 2026-03-01T14:00 or 2h."
)
signing = group(
    click.option("--actor", metavar="NAME", help="Who is asking. [default: your user name]"),
    click.option("--correlation-id", metavar="ID", help="Your own id for this request."),
)
reading = group(
    click.option(
        "--extractor",
        "extractors",
        metavar="EXT=NAME",
        multiple=True,
        callback=_pairs,
        help="Read files with this extension with that extractor.",
    ),
    click.option("--encoding", metavar="NAME", help="The encoding of text files, if it is known."),
    _flag("--ocr", help="Read images and scanned pages with Tesseract."),
    click.option("--ocr-language", metavar="LANG", help="Such as deu or eng+fra. [default: eng]"),
    click.option("--password-file", metavar="FILE", help="Passwords to try, one on each line."),
    _flag("--libreoffice", help="Have LibreOffice convert what nothing else reads."),
    click.option("--timeout", type=SECONDS, metavar="SECONDS", help="Per file. [default: 300]"),
    click.option("--max-size", metavar="SIZE", callback=_size, help="Per file. [default: 256MB]"),
    click.option("--max-memory", metavar="SIZE", callback=_size, help="Per worker. [default: 4GB]"),
)
scanning = group(
    click.option(
        "--identity",
        type=click.Choice(["source-location", "content-digest"]),
        help="Whether an asset follows its path or its content. "
        "[default: as last time, at first source-location]",
    ),
    click.option("--include", metavar="PATTERN", multiple=True, help="Read only these files."),
    click.option("--exclude", metavar="PATTERN", multiple=True, help="Leave these out."),
    click.option(
        "--default-ignores/--no-default-ignores",
        default=None,
        help="Leave out hidden, lock and temporary files. [default: yes]",
    ),
    _flag("--follow-symlinks", help="Follow links that leave the root."),
    _flag("--force", help="Read unchanged files again."),
    _flag("--allow-deletes", help="Apply deletions that would be held."),
    click.option(
        "--drop-validator",
        "drop_validators",
        metavar="NAME",
        multiple=True,
        help="Go on without a validator that the source was read with.",
    ),
    reading,
    signing,
    running,
)


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Only what was typed, so that the rest can come from the config file."""
    return {name: value for name, value in options.items() if value not in (None, (), {})}


def every(page_of: "Callable[..., Page[T]]", **filters: object) -> Iterator[T]:
    """All items of a list that comes in pages."""
    cursor = None
    while True:
        page = page_of(cursor=cursor, limit=1000, **filters)
        yield from page.items
        if not (cursor := page.next):
            return


def workspace_place() -> dict[str, Any]:
    """Its `location` and `config`, as they were typed."""
    typed = click.get_current_context().meta
    config = typed["kontextual.config"] or (CONFIG if os.path.exists(CONFIG) else None)
    return {"location": typed["kontextual.workspace"], "config": config}


def open_workspace(
    *, create: bool = False, optional: bool = False, memory: bool = False
) -> "Workspace":
    """It is closed when the command ends. An `optional` one that is absent is taken for empty."""
    from kontextual.workspace import Workspace

    ctx = click.get_current_context()
    typed = {key.removeprefix("kontextual."): value for key, value in ctx.meta.items()}
    settings = {
        "config": workspace_place()["config"],
        "plugins": typed["plugin"],
        "workers": typed.get("workers"),
        "executor": typed.get("executor"),
    }
    if not memory:
        try:
            return ctx.with_resource(Workspace(typed["workspace"], create=create, **settings))
        except KontextualError as error:
            if not optional or error.diagnostic.code != "workspace.not_found":
                raise
    return ctx.with_resource(Workspace.in_memory(**settings))
