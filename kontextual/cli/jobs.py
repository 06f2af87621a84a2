"""`kontextual jobs`."""

from typing import TYPE_CHECKING, Any, get_args

import click
from msgspec.structs import asdict

from kontextual.cli import options, reports
from kontextual.cli.options import POSITIVE, open_workspace
from kontextual.cli.printing import emit, emit_all, facts, note, say, shown, table, tell, when
from kontextual.model.job import Kind
from kontextual.rules.transitions import RETRYABLE, TRANSITIONS

if TYPE_CHECKING:
    from kontextual import Job


@click.group()
def jobs() -> None:
    """List, inspect, retry and cancel jobs."""


@jobs.command("list")
@click.option("--state", type=click.Choice(list(TRANSITIONS)), help="Files' jobs are listed too.")
@click.option("--kind", type=click.Choice(get_args(Kind)), help="Only jobs of this kind.")
@click.option("--path", metavar="PATH", help="Jobs for this file or folder, or for what is in it.")
@options.since
@click.option("--limit", type=POSITIVE, default=100, metavar="N", help="[default: 100]")
@options.reporting
def list_jobs(as_json: bool, **filters: Any) -> None:
    """List the newest jobs."""
    found = open_workspace().list_jobs(**filters).items
    if as_json:
        return emit_all(found)
    return table(
        ["JOB", "KIND", "STATE", "CREATED", "FILES", "INPUT"],
        (
            [j.job_id[:8], j.kind, j.state, when(j.created_at), reports.tally(j.counts), _input(j)]
            for j in found
        ),
    )


def _input(job: "Job") -> str:
    return ", ".join(map(shown, job.sources)) or job.flow or ""


@jobs.command()
@click.argument("job_id", metavar="ID")
@click.option("--items", is_flag=True, help="List every file and its outcome.")
@options.reporting
def show(job_id: str, items: bool, as_json: bool) -> None:
    """Show a job's input, state, results and problems."""
    workspace = open_workspace()
    job = workspace.job(job_id)
    if as_json:
        return emit(asdict(job) | ({"items": list(workspace.items(job_id))} if items else {}))
    retry = job.retry
    more = ", ... (--items lists all)" * (len(job.assets) > 5)
    facts(
        [
            ("Job", f"{job.job_id} ({job.kind})"),
            ("Part of", job.parent_id),
            ("Correlation", job.correlation_id),
            ("State", job.state + (f" ({job.stage})" if job.stage else "")),
            ("Actor", job.actor),
            ("Input", _input(job)),
            ("Files", reports.tally(job.counts)),
            ("Members", reports.tally(job.members)),
            ("Assets", ", ".join(asset[:12] for asset in job.assets[:5]) + more),
            ("Attempts", f"{retry.attempts} of at most {retry.max_attempts}"),
            ("Next attempt", retry.next_attempt_at and when(retry.next_attempt_at)),
            ("Retry", retry.possible and f"kontextual jobs retry {job.job_id[:8]}"),
            *(("Event", f"{when(e.time)} {e.state} by {e.actor}") for e in job.events),
        ]
    )
    for found in job.diagnostics if not job.failures or job.kind != "file" else ():
        tell(found, write=say)
    if not items:
        return reports.problems(job.failures)
    for outcome in workspace.items(job_id):
        ids = f"{outcome.job_id or '':<10.8}{outcome.asset_id or '':<14.12}"
        say(ids + reports.line(outcome))
    return None


@jobs.command()
@click.argument("job_id", metavar="[ID]", required=False)
@click.option("--state", type=click.Choice(RETRYABLE), help="Every job in this state.")
@click.option("--code", metavar="CODE", help="Every file with this problem.")
@click.option("--path", metavar="PATH", help="Every problem file here.")
@click.option("--queue", is_flag=True, help="Only queue them, for `kontextual work`.")
@options.running
@options.reporting
def retry(
    job_id: str | None, state: Any, code: str | None, path: str | None, queue: bool, as_json: bool
) -> None:
    """Run a job again: one file's, or a folder's problem files."""
    if sum(map(bool, (job_id, state, code or path))) != 1:
        raise click.UsageError("Give a job's ID, or --state, or --code and --path.")
    workspace = open_workspace()
    found = workspace.retry(job_id, state=state, code=code, path=path, queue=queue)
    if not found:
        note("There is nothing of that kind to try again.")
    reports.conclude(workspace, found, as_json)


@jobs.command()
@click.argument("job_id", metavar="ID")
@options.reporting
def cancel(job_id: str, as_json: bool) -> None:
    """Stop a job, wherever it runs. What it has published stays."""
    job = open_workspace().cancel(job_id)
    return emit(job) if as_json else say(f"Job {job.job_id[:8]} is canceled.")
