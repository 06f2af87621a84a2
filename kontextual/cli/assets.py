"""The commands that read assets."""

import contextlib
import sys
from typing import TYPE_CHECKING

import click
from msgspec.structs import asdict

import kontextual
from kontextual.cli import options
from kontextual.cli.options import POSITIVE, open_workspace
from kontextual.cli.printing import (
    counted,
    emit,
    emit_all,
    facts,
    json_output,
    note,
    say,
    say_text,
    shown,
    when,
    write_lines,
)

if TYPE_CHECKING:
    from kontextual import Asset, NormalizedDocument
    from kontextual.model.asset import History

FORMATS = click.Choice(["text", "markdown", "json"])


def print_document(document: "NormalizedDocument", form: str) -> None:
    if form == "json":
        emit(document)
    else:
        say_text(document.text if form == "text" else kontextual.to_markdown(document))


@click.command("list")
@click.option("--path", metavar="PATH", help="Only in this folder or file.")
@click.option("--type", metavar="TYPE", help="An extension or media type: pdf, text/*.")
@click.option(
    "--state",
    type=click.Choice(["current", "stale", "deleted"]),
    help="[default: current and stale]",
)
@options.since
@options.asking
@options.reporting
def list_assets(as_json: bool, principals: list[str] | None, **filters: object) -> None:
    """List the current assets, or those that have changed --since."""
    workspace = open_workspace()
    summaries = workspace.summaries(principals=principals)
    if any(filters.values()):
        summaries = options.every(workspace.list_assets, principals=principals, **filters)
    if as_json:
        return emit_all(summaries)
    say(f"{'ASSET':<14}{'VERSION':<9}{'EXTRACTOR':<14}PATH")
    for asset in summaries:
        path = shown(asset.uri) + " (stale)" * asset.stale
        say(f"{asset.asset_id[:12]:<14}{asset.version:<9}{asset.extractor:<13} {path}")
    return None


@click.command(short_help="Show an asset: its history, relationships and content.")
@click.argument("path_or_id")
@click.option("--version", type=POSITIVE, metavar="N", help="[default: the newest]")
@click.option(
    "--format",
    "form",
    type=click.Choice([*FORMATS.choices, "original"]),
    help="text and markdown print the content alone, and original the source's bytes.",
)
@options.asking
@options.reporting
def show(
    path_or_id: str,
    version: int | None,
    form: str | None,
    principals: list[str] | None,
    as_json: bool,
) -> None:
    """Show an asset by its path, or by the beginning of its id."""
    workspace = open_workspace()
    if form == "original":
        return _write_bytes(workspace.original(path_or_id, version, principals=principals))
    asset = workspace.asset(path_or_id, version, principals=principals)
    history = workspace.history(path_or_id, principals=principals)
    if as_json or form == "json":
        return emit(asdict(asset) | asdict(history))
    if not form:
        _describe(asset, history)
    return print_document(asset.document, form or "markdown")


def _write_bytes(data: bytes) -> None:
    if sys.stdout.isatty():
        raise click.UsageError("A file's bytes could upset the terminal. Add `> FILE`.")
    sys.stdout.buffer.write(data)


def _describe(asset: "Asset", history: "History") -> None:
    made, document = asset.provenance, asset.document
    state = " (deleted)" if history.deleted else " (stale)" * asset.stale
    facts([("Asset", asset.asset_id + state)])
    for source in asset.sources:
        rights = source.permissions
        access = " ".join(filter(None, (rights.owner, rights.group, rights.mode)))
        facts([("Source", shown(source.uri) + f" ({access})" * bool(access))])
        readers = "unknown" if rights.readers is None else ", ".join(rights.readers)
        facts([("Readers", readers or "nobody")])
    maker = f"{made.extractor} {made.extractor_version}"
    facts(
        [
            ("Version", f"{asset.version} of {history.versions[-1].version}"),
            ("Made", f"{when(made.time)} by {made.actor}, job {made.job_id[:8]}, with {maker}"),
            ("Title", document.title),
            (
                "Type",
                f"{document.media_type}, {document.depth}, confidence {document.confidence:g}",
            ),
            *(("Not read", message) for message in {u.message: 0 for u in document.unsupported}),
            *((r.kind.replace("_", " ").capitalize(), shown(r.uri)) for r in history.relationships),
        ]
    )
    say()


@click.command()
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "chunks", "passages", "markdown"]),
    default="jsonl",
    show_default=True,
)
@click.option("--output", metavar="PATH", help="A file, or a folder for markdown.")
@click.option(
    "--max-chars", type=POSITIVE, default=2000, metavar="N", help="In a chunk. [default: 2000]"
)
@options.asking
@options.common
def export(form: str, output: str | None, max_chars: int, principals: list[str] | None) -> None:
    """Write out every current asset."""
    if form == "markdown" and not output:
        raise click.UsageError("--format markdown needs --output DIR.")
    workspace = open_workspace()
    if form == "markdown" and output:
        written = workspace.export_markdown(output, principals=principals)
        return note(f"Wrote {counted(written, 'file')} to {output}.")
    workspace.summaries(principals=principals)  # Refuses an unknown user before a file is emptied.
    is_printed = output in (None, "", "-")
    with contextlib.nullcontext(json_output()) if is_printed else open(str(output), "wb") as file:
        if form == "chunks":
            return write_lines(file, workspace.chunks(max_chars, principals=principals))
        if form == "passages":
            return write_lines(file, workspace.passages(principals=principals))
        return workspace.export(file, principals=principals)


@click.command(short_help="Print the change feed: upserts, moves and deletes.")
@click.option(
    "--since", type=click.IntRange(0, 2**62), default=0, metavar="CURSOR", help="Resume after this."
)
@click.option("--documents", is_flag=True, help="Add each asset's export line.")
@click.option("--follow", is_flag=True, help="Wait for more, until Ctrl-C or SIGTERM.")
@options.reporting
def changes(since: int, documents: bool, follow: bool, as_json: bool) -> None:
    """Print a JSON line for each change to the export, in commit order."""
    with contextlib.suppress(*[KeyboardInterrupt] * follow):
        for change in open_workspace().changes(since, documents=documents, follow=follow):
            emit(change.record())
            if follow:
                sys.stdout.flush()
