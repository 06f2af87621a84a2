"""The commands that read files."""

import contextlib
import os
import sys
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from kontextual.cli import options, reports
from kontextual.cli.assets import FORMATS, print_document
from kontextual.cli.options import SECONDS, given, open_workspace
from kontextual.cli.printing import (
    counted,
    emit,
    note,
    progress_bar,
    say,
    say_text,
    shown,
    tell,
    trace,
)
from kontextual.model.errors import KontextualError
from kontextual.model.uri import MEMBER, to_uri

if TYPE_CHECKING:
    from kontextual import Outcome, Workspace

_INDEXING = click.option(
    "--index/--no-index",
    default=None,
    help="Keep the index current, so that no question waits for it. [default: no]",
)


def _workspace_for(*sources: str, dry_run: bool = False) -> "Workspace":
    from kontextual.ingest.requests import require_present

    for source in sources:
        require_present(to_uri(source))
    return open_workspace(create=not dry_run, optional=dry_run)


@click.command(short_help="Bring the workspace in step with files, folders or URLs.")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option("--dry-run", is_flag=True, help="Say what would be read or deleted, and stop.")
@click.option("--queue", is_flag=True, help="Only queue the job, for `kontextual work`.")
@_INDEXING
@options.scanning
@options.reporting
def ingest(
    sources: tuple[str, ...], dry_run: bool, queue: bool, as_json: bool, **rest: Any
) -> None:
    """Make a document of every file in SOURCE, or record why not.

    Run it again at any time: unchanged files are skipped, and an interrupted run is finished.
    Patterns are written as in .gitignore, and may be given more than once.
    """
    workspace = _workspace_for(*sources, dry_run=dry_run)
    if dry_run:
        return _preview(workspace, sources, rest, as_json)
    with progress_bar() as show:
        job = workspace.ingest(*sources, queue=queue, on_progress=show, **given(rest))
    if queue and not as_json:
        return say(f"Job {job.job_id} is queued. `kontextual work` runs it.")
    return reports.conclude(workspace, [job], as_json)


def _preview(
    workspace: "Workspace", sources: tuple[str, ...], rest: dict[str, Any], as_json: bool
) -> None:
    chosen = given(rest | dict.fromkeys(["actor", "correlation_id", "index"]))
    preview = workspace.preview(*sources, **chosen)
    if as_json:
        return emit(preview)
    for word, uris in (("read", preview.read), ("missing", preview.missing)):
        for uri in uris:
            say(f"{word:<12}{shown(uri)}")
    others = f"{preview.unchanged:,} unchanged, {len(preview.missing):,} missing"
    return say(f"Dry run: {counted(len(preview.read), 'file')} to read, {others}.")


pacing = options.group(
    click.option(
        "--settle",
        type=click.FloatRange(0, 1e9),
        metavar="SECONDS",
        help="How long a file must be still before it is read. [default: 1]",
    ),
    click.option(
        "--poll", is_flag=True, default=None, help="Scan, for shares that give no events."
    ),
    click.option(
        "--rescan",
        type=SECONDS,
        metavar="SECONDS",
        help="Time between full scans. [default: 300; when polling, 2 or more]",
    ),
)


@click.command(short_help="Ingest folders, and keep them in step as they change.")
@click.argument("sources", metavar="DIR...", nargs=-1, required=True)
@pacing
@click.option("--flows", is_flag=True, help="Run the configured flows too.")
@_INDEXING
@options.scanning
@options.reporting
def watch(sources: tuple[str, ...], flows: bool, as_json: bool, **rest: Any) -> None:
    """Catch up with DIR, then print a line for each change, until Ctrl-C or SIGTERM."""

    def report(outcome: "Outcome") -> None:
        if as_json:
            emit(outcome)
        else:
            say(reports.line(outcome))
        sys.stdout.flush()

    from kontextual.service import Service

    with contextlib.suppress(KeyboardInterrupt):
        workspace = _workspace_for(*sources)
        with Service(workspace) as service:
            if flows:
                service.run_flows()
            workspace.watch(*sources, on_outcome=report, **given(rest))


@click.command()
@click.option("--follow", is_flag=True, help="Wait for more jobs, until Ctrl-C or SIGTERM.")
@options.running
@options.reporting
def work(follow: bool, as_json: bool) -> None:
    """Run queued jobs. Several of these may share a queue."""
    if follow:
        with contextlib.suppress(KeyboardInterrupt):
            open_workspace(create=True).work(follow=True)
        return
    workspace = open_workspace()
    with progress_bar() as show:
        done = workspace.work(on_progress=show)
    if not done:
        note("The queue is empty.")
    reports.conclude(workspace, done, as_json)


@click.command()
@click.argument("file")
@click.option("--format", "form", type=FORMATS, default="markdown", show_default=True)
@options.reading
@options.reporting
def extract(file: str, form: str, as_json: bool, **rest: Any) -> None:
    """Print one file's document, with no workspace."""
    if os.path.isdir(file):
        message = f"{file} is a folder."
        raise KontextualError("source.not_a_file", message, "`kontextual ingest` reads folders.")
    workspace = open_workspace(memory=True)
    workspace._shows_plugin_output = True
    job = workspace.ingest(file, **given(rest))
    outcomes = [outcome for outcome in workspace.items(job.job_id) if outcome.uri == job.sources[0]]
    if not outcomes:
        cause = next(iter(job.diagnostics), None)
        message = cause.message if cause else f"{file} is not a file."
        raise KontextualError(cause.code if cause else "source.not_a_file", message)
    for found in outcomes[0].diagnostics:
        tell(found, f"{file}: ")
        if found.code in ("extraction.bug", "validation.error"):
            trace(found)
    if not outcomes[0].asset_id:
        if as_json:
            emit({"error": outcomes[0].diagnostics[0]})
        click.get_current_context().exit(3)
    form = "json" if as_json else form
    print_document(workspace.asset(file).document, form)
    for member in workspace.assets() if form != "json" else ():
        if member.parent_id:
            name = member.uri.partition(MEMBER)[2]  # Still encoded, so it cannot end a comment.
            say_text(f"\n<!-- {name} -->\n\n" if form == "markdown" else f"\n{name}\n\n")
            print_document(member.document, form)


@click.command(short_help="Accept a document that was made elsewhere.")
@click.argument("result", metavar="FILE", type=click.File("rb"))
@click.option("--source", required=True, metavar="PATH", help="The file that it was made from.")
@options.signing
@options.reporting
def submit(result: BinaryIO, source: str, as_json: bool, **rest: Any) -> None:
    """Accept FILE, a NormalizedDocument in JSON, as the reading of a source file.

    It is validated as any extractor's output is, and kept until the source file changes.
    """
    workspace = _workspace_for(source)
    reports.conclude(workspace, [workspace.submit(source, result.read(), **rest)], as_json)
