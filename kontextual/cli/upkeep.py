"""The commands that inspect and maintain a workspace."""

import click
from msgspec.structs import asdict

from kontextual.cli import options, questions, reports
from kontextual.cli.options import POSITIVE, open_workspace
from kontextual.cli.printing import counted, emit, facts, say, shown, tell, trace, when

PROBLEMS = 10


@click.command()
@options.reporting
def status(as_json: bool) -> None:
    """Show the whole workspace at a glance."""
    state = open_workspace().status()
    if as_json:
        return emit(state)
    last, waiting, held = state.last_job, state.unfinished_jobs, state.held_deletions
    facts(
        [
            ("Workspace", state.workspace),
            *(("Source", shown(source)) for source in state.sources),
            ("Assets", f"{state.assets:,}" + f" ({state.stale:,} stale)" * bool(state.stale)),
            ("Files", ", ".join(f"{n:,} {verdict}" for verdict, n in state.files.items() if n)),
            ("Held", held and f"{counted(held, 'deletion')}; `kontextual holds list` names them"),
            ("Feed", f"at cursor {state.cursor}"),
            ("Index", questions.described(state.index)),
            *(("Flow", f"{name}: {_behind(lag)}") for name, lag in state.flow_lags.items()),
            ("Last job", last and f"{last.job_id[:8]} {last.state}, {when(last.created_at)}"),
            ("Unfinished", waiting and f"{counted(waiting, 'job')}; `kontextual work` runs them"),
        ]
    )
    for found in dict.fromkeys(
        [*state.source_faults.values(), *(last.diagnostics if last else ())]
    ):
        tell(found, write=say)
    reports.problems(state.problems[:PROBLEMS])
    if len(state.problems) > PROBLEMS:
        say("... `kontextual problems` lists them all.")
    return None


def _behind(lag: int | None) -> str:
    return "lag unknown" if lag is None else f"{lag:,} behind" if lag else "caught up"


@click.command()
@click.argument("path")
@options.reporting
def explain(path: str, as_json: bool) -> None:
    """Tell what happened to a file, and what to do next."""
    story = open_workspace().explain(path)
    if as_json:
        return emit(story)
    say(f"{shown(story.uri)}: {story.status.replace('_', ' ')}")
    say(story.reason)
    facts([("Asset", story.asset_id), ("Last job", story.job_id)])
    for version in story.versions:
        made = version.provenance
        maker = f"{made.extractor} {made.extractor_version}"
        facts([(f"Version {version.version}", f"{when(made.time)} by {made.actor}, with {maker}")])
    for found in story.diagnostics:
        if found.message in story.reason:
            facts([("Cause", found.code)])
        else:
            tell(found, f"{found.severity.capitalize()}: ", say)
        trace(found, say)
    return facts([("Next", story.hint)])


@click.command()
@options.reporting
def verify(as_json: bool) -> None:
    """Check the workspace's integrity."""
    faults = open_workspace().verify()
    if as_json:
        emit({"ok": not faults, "diagnostics": faults})
    elif not faults:
        say("The workspace is whole.")
    for found in [] if as_json else faults:
        tell(found, write=say)
    click.get_current_context().exit(3 if faults else 0)


@click.command(short_help="Drop old versions and job history.")
@click.option("--keep-versions", type=POSITIVE, metavar="N", help="Of each asset. [default: 1]")
@click.option(
    "--older-than",
    type=click.FloatRange(0, 1e6),
    metavar="DAYS",
    help="Only what is this old. [default: 30; 0 with --keep-versions]",
)
@click.option("--deleted", is_flag=True, help="Forget deleted assets too. Older cursors then fail.")
@options.reporting
def prune(
    keep_versions: int | None, older_than: float | None, deleted: bool, as_json: bool
) -> None:
    """Drop old versions and job history. Nothing that a flow has yet to deliver is dropped."""
    days = (0 if keep_versions else 30) if older_than is None else older_than
    workspace = open_workspace()
    pruned = workspace.prune(keep_versions=keep_versions or 1, older_than=days, deleted=deleted)
    if as_json:
        return emit(pruned)
    dropped = ", ".join(counted(n, name[:-1]) for name, n in asdict(pruned).items() if n)
    return say(f"Dropped {dropped or 'nothing'}" + f" older than {days:g} days" * bool(days) + ".")
