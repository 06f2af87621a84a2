"""Jobs and outcomes, in words."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from kontextual.cli.printing import counted, emit, say, shown, tell
from kontextual.model.diagnostic import Diagnostic

if TYPE_CHECKING:
    from kontextual import Job, Outcome, Workspace
    from kontextual.model.job import Counts

WARNED = 3  # Files named for each kind of warning.
_OUTCOMES = ("succeeded", "skipped", "failed", "quarantined", "canceled")


def tally(counts: "Counts") -> str:
    """Such as `4 succeeded (1 moved), 1 failed`."""
    within = {"succeeded": (counts.moved, "moved"), "failed": (counts.retriable, "retriable")}
    parts = []
    for name in (*_OUTCOMES, "deleted"):
        if amount := getattr(counts, name):
            some, what = within.get(name, (0, ""))
            parts.append(f"{amount:,} {name}" + f" ({some:,} {what})" * bool(some))
    return ", ".join(parts)


def line(outcome: "Outcome") -> str:
    """One file's outcome on one line."""
    good = outcome.outcome == "succeeded" or outcome.action == "unchanged"
    word = outcome.action if good and outcome.action else outcome.outcome
    causes = [found.message for found in outcome.diagnostics if found.code != "source.unchanged"]
    return f"{word:<12}{shown(outcome.uri)}" + (f": {causes[0]}" if causes else "")


def problems(outcomes: Iterable["Outcome"]) -> None:
    for outcome in outcomes:
        say(f"{outcome.outcome:<12}{shown(outcome.uri)}")
        for found in outcome.diagnostics:
            tell(found, "  ", say)


def summary(workspace: "Workspace", job: "Job") -> None:
    """The end of a run: each problem file with its cause and remedy, and then the counts."""
    noted = workspace._remarks(job)
    _warnings([outcome for outcome in noted if outcome.outcome in ("succeeded", "skipped")])
    problems(outcome for outcome in noted if outcome.outcome in ("failed", "quarantined"))
    for found in job.diagnostics if job.kind != "file" else ():
        tell(found, write=say)
    nothing = "nothing to deliver" if job.kind == "flow" else "no files"
    counts = tally(job.counts) or ("" if job.diagnostics or job.state != "completed" else nothing)
    say(f"Job {job.job_id[:8]} {job.stage or job.state}{': ' * bool(counts)}{counts}.")
    if members := tally(job.members):
        say(f"Attachments and archive members: {members}.")


def _warnings(outcomes: Sequence["Outcome"]) -> None:
    by_code: dict[str, list[tuple[str, Diagnostic]]] = defaultdict(list)
    for outcome in outcomes:
        for found in outcome.diagnostics:
            if found.code != "source.unchanged":
                by_code[found.code].append((outcome.uri, found))
    for code, cases in by_code.items():
        first = cases[0][1]
        files = counted(len({uri for uri, _ in cases}), "file")
        say(f"{'warning' if first.severity != 'info' else 'skipped':<12}{files} [{code}]")
        for uri, found in cases[:WARNED]:
            say(f"  {shown(uri)}: {found.message}")
        if len(cases) > WARNED:
            say("  ... `kontextual jobs show ID --items` lists them all.")
        if first.hint:
            say(f"  {first.hint}")


def conclude(workspace: "Workspace", jobs: Sequence["Job"], as_json: bool) -> None:
    """Report on jobs that were run, and exit as the worst of them ended."""
    for job in jobs:
        if as_json:
            emit(job)
        else:
            summary(workspace, job)
    statuses = set(map(_exit_status, jobs))
    click.get_current_context().exit(1 if 1 in statuses else max(statuses, default=0))


def _exit_status(job: "Job") -> int:
    """A job that ended before its files were read, or was left in doubt, could not run."""
    troubled = job.counts.failed or job.counts.quarantined or job.held_deletions
    faults = job.kind != "file" and any(found.severity == "error" for found in job.diagnostics)
    if job.state == "canceled" or (faults and job.state != "partially_completed" and not troubled):
        return 1
    return 3 if troubled or job.state == "partially_completed" else 0
