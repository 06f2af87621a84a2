"""The commands for what needs a person: problem files and held deletions."""

import click

from kontextual.cli import options, reports
from kontextual.cli.options import every, open_workspace
from kontextual.cli.printing import emit_all, note, say, shown


@click.command()
@click.option("--code", metavar="CODE", help="Only this problem, such as extraction.corrupt.")
@click.option("--path", metavar="PATH", help="Only in this folder or file.")
@options.reporting
def problems(code: str | None, path: str | None, as_json: bool) -> None:
    """List the files that failed or are quarantined."""
    found = every(open_workspace().problems, code=code, path=path)
    return emit_all(found) if as_json else reports.problems(found)


@click.group()
def holds() -> None:
    """List and allow held deletions."""


@holds.command("list")
@click.argument("path", required=False)
@options.reporting
def list_holds(path: str | None, as_json: bool) -> None:
    """List the missing files whose assets are kept until you allow their deletion."""
    found = every(open_workspace().holds, path=path)
    if as_json:
        return emit_all(found)
    for file in found:
        say(shown(file.uri))
    return None


@holds.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@options.reporting
def allow(paths: tuple[str, ...], as_json: bool) -> None:
    """Apply the held deletions in these files or folders."""
    workspace = open_workspace()
    if not (ran := workspace.allow_deletions(*paths)):
        note("No deletion is held there.")
    reports.conclude(workspace, ran, as_json)
