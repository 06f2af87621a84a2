"""The operator's commands: backups, erasing, sources and duplicates."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click
from msgspec.structs import asdict

from kontextual import system
from kontextual.cli import options
from kontextual.cli.options import POSITIVE, open_workspace
from kontextual.cli.printing import counted, emit, emit_all, facts, note, say, shown, tell, when
from kontextual.model.errors import KontextualError

if TYPE_CHECKING:
    from kontextual.model.upkeep import SourceStatus

_yes = click.option("--yes", is_flag=True, help="Do not ask.")
_actor = click.option("--actor", metavar="NAME", help="Who is asking. [default: your user name]")


def _confirm(plan: Sequence[str], yes: bool, needs_yes: bool = True) -> None:
    """Say what will be done, and ask on a terminal. Elsewhere, what `needs_yes` is refused."""
    for line in plan:
        note(line)
    if yes:
        return
    if system.console.can_ask():
        try:
            click.confirm("Go on?", abort=True, err=True)
        except click.Abort:  # Ctrl-C and Ctrl-D are a no too.
            raise KontextualError("command.declined", "Nothing was changed.") from None
    elif needs_yes:
        hint = "There is no terminal to ask on. Add --yes to go on."
        raise KontextualError("command.declined", "Nothing was changed.", hint)


@click.command(short_help="Write a consistent copy of the workspace.")
@click.argument("file")
@_yes
@options.reporting
def backup(file: str, yes: bool, as_json: bool) -> None:
    """Write a consistent copy of the workspace to FILE, while it stays in use."""
    workspace = open_workspace()
    try:
        made = workspace.backup(file, replace=yes)
    except KontextualError as error:
        if error.diagnostic.code != "backup.exists" or not system.console.can_ask():
            raise
        _confirm([f"This replaces {file}."], yes)
        made = workspace.backup(file, replace=True)
    if as_json:
        return emit(made)
    return say(f"Wrote {file}: {counted(made.assets, 'asset')}, {made.size:,} bytes.")


@click.command()
@click.argument("file")
@_yes
@options.reporting
def restore(file: str, yes: bool, as_json: bool) -> None:
    """Verify the backup FILE, and make the workspace from it."""
    from kontextual.workspace import Workspace

    place = options.workspace_place()
    try:
        made = Workspace.restore(file, **place, replace=yes)
    except KontextualError as error:
        if error.diagnostic.code != "workspace.exists" or not system.console.can_ask():
            raise
        _confirm([str(error), "All that it holds will be replaced by the backup."], yes)
        made = Workspace.restore(file, **place, replace=True)
    if as_json:
        return emit(made)
    say(f"Restored {counted(made.assets, 'asset')} to {made.workspace}.")
    return say("Ingest again to catch up. `kontextual flow status` shows which flows must restart.")


@click.command(short_help="Remove a file's asset and all its history, for good.")
@click.argument("path_or_id")
@_yes
@_actor
@options.reporting
def erase(path_or_id: str, yes: bool, actor: str | None, as_json: bool) -> None:
    """Remove every trace of a file that should never have been taken.

    The file is not taken again until its content changes. It is deleted only if it was uploaded
    to the server.
    """
    workspace = open_workspace()
    plan = workspace.erase(path_or_id, dry_run=True)
    amount = f"{counted(plan.assets, 'asset')} with {counted(plan.versions, 'version')}"
    copies = [f"  {shown(uri)} (an earlier path)" for uri in plan.former]
    copies += [f"The upload {shown(uri)} is deleted." for uri in plan.uploads]
    copies += [f"The same content stays in {shown(uri)}" for uri in plan.copies]
    _confirm(
        [f"This erases for good {amount}:", *(f"  {shown(u)}" for u in plan.uris), *copies], yes
    )
    done = workspace.erase(path_or_id, actor=actor)
    return emit(done) if as_json else say("Erased. Backups and delivered files still hold it.")


@click.group()
def sources() -> None:
    """List, move and remove the roots."""


@sources.command("list")
@options.reporting
def list_sources(as_json: bool) -> None:
    """Show each root's options, last scan and counts."""
    found = open_workspace().sources.list()
    if as_json:
        return emit_all(found)
    for number, source in enumerate(found):
        if number:
            say()
        facts(
            [
                ("Source", shown(source.uri)),
                ("Last scan", when(source.last_scan) if source.last_scan else "unknown"),
                ("Files", ", ".join(f"{n:,} {verdict}" for verdict, n in source.files.items())),
                ("Held", source.held_deletions and counted(source.held_deletions, "deletion")),
                ("Options", _unusual(source)),
                ("Validators", ", ".join(source.validators)),
            ]
        )
        if source.fault:
            tell(source.fault, write=say)
    return None


def _unusual(source: "SourceStatus") -> str:
    usual = asdict(type(source.options)())
    chosen = {name: value for name, value in asdict(source.options).items() if value != usual[name]}
    return "; ".join(
        f"{name} = {', '.join(value) if isinstance(value, tuple) else value}"
        for name, value in chosen.items()
    )


@sources.command()
@click.argument("old")
@click.argument("new")
@_yes
@_actor
@options.reporting
def move(old: str, new: str, yes: bool, actor: str | None, as_json: bool) -> None:
    """Keep the assets of a share that now lies at NEW. No file is touched."""
    roots = open_workspace().sources
    plan = roots.move(old, new, dry_run=True)
    words = f"{counted(plan.assets, 'asset')} from {shown(plan.uri)} to {shown(plan.new_uri or '')}"
    _confirm([f"This moves {words}."], yes, needs_yes=False)
    done = roots.move(old, new, actor=actor)
    return emit(done) if as_json else say(f"Moved. From now on, ingest or watch {new}.")


@sources.command()
@click.argument("root")
@_yes
@_actor
@options.reporting
def remove(root: str, yes: bool, actor: str | None, as_json: bool) -> None:
    """End a root, and delete its assets. They keep their history, and no file is touched."""
    roots = open_workspace().sources
    plan = roots.remove(root, dry_run=True)
    words = f"{counted(plan.assets, 'asset')} of {counted(plan.files, 'file')}"
    _confirm([f"This ends {shown(plan.uri)}, and deletes {words}."], yes, needs_yes=False)
    done = roots.remove(root, actor=actor)
    return emit(done) if as_json else say("Removed. Ingesting it again brings its assets back.")


@click.command(short_help="List the files with equal bytes or equal text.")
@click.option("--path", metavar="PATH", help="Only in this folder.")
@click.option("--limit", type=POSITIVE, metavar="N", help="Only the N largest groups.")
@options.reporting
def duplicates(path: str | None, limit: int | None, as_json: bool) -> None:
    """List the files with equal bytes or equal text, largest waste first."""
    groups = open_workspace().duplicates(path=path)[:limit]
    if as_json:
        return emit_all(groups)
    for group in groups:
        files = counted(len(group.uris), "file")
        say(f"{files} with equal {group.kind}; {group.waste:,} bytes spare")
        for uri in group.uris:
            say(f"  {shown(uri)}")
    return None if groups else note("No two files are equal.")
