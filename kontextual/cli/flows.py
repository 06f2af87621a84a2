"""`kontextual flow`."""

import contextlib
from itertools import islice
from typing import TYPE_CHECKING

import click

from kontextual.cli import options, reports
from kontextual.cli.options import open_workspace
from kontextual.cli.printing import emit, emit_all, facts, say, table, tell, when
from kontextual.model.errors import KontextualError

if TYPE_CHECKING:
    from kontextual.model.flow import Difference, FlowStatus
    from kontextual.model.progress import Position, Ruling

SHOWN_TOKEN = 60  # Characters. A connector's cursor may fill several screens.


@click.group()
def flow() -> None:
    """Deliver to outside destinations, with receipts."""


@flow.command("list")
@options.reporting
def list_flows(as_json: bool) -> None:
    """List the built-in, configured and stored flows."""
    flows = open_workspace(optional=True).flows
    found = []
    for name in flows.names():
        try:
            found.append(flows.status(name))
        except KontextualError as error:
            tell(error.diagnostic)
    if as_json:
        return emit_all(found)
    return table(
        ["FLOW", "SOURCE", "SINK", "PROFILE", "LAG", "STATE"],
        ([f.name, f.source, f.sink, f.profile, _lag(f), _state(f)] for f in found),
    )


@flow.command()
@click.argument("name", required=False)
@options.reporting
def check(name: str | None, as_json: bool) -> None:
    """Compile flows, and judge how they would recover from a crash."""
    workspace = open_workspace(create=True)
    for each in [name] if name else workspace.flows.names():
        found = workspace.flows.check(each)
        if as_json:
            emit({"name": each, "diagnostics": found})
            continue
        say(f"The flow {each} compiles.")
        for warning in found:
            tell(warning, "  ", say)


@flow.command()
@click.argument("name")
@click.option("--follow", is_flag=True, help="Keep going, until Ctrl-C or SIGTERM.")
@options.running
@options.reporting
def run(name: str, follow: bool, as_json: bool) -> None:
    """Work until the flow has caught up."""
    open_workspace(optional=True).flows.check(name)  # A mistake leaves no workspace behind.
    workspace = open_workspace(create=True)
    with contextlib.suppress(*[KeyboardInterrupt] * follow):
        reports.conclude(workspace, [workspace.flows.run(name, follow=follow)], as_json)


@flow.command()
@click.argument("name", required=False)
@options.reporting
def status(name: str | None, as_json: bool) -> None:
    """Show position, revision, lag and anything unresolved."""
    flows = open_workspace(optional=True).flows
    for number, found in enumerate(map(flows.status, [name] if name else flows.names())):
        if as_json:
            emit(found)
            continue
        if number:
            say()
        facts(
            [
                ("Flow", f"{found.name}: {found.source} to {found.sink}, {found.profile}"),
                ("Position", _position(found.position)),
                ("Revision", f"{found.revision} (of definition {found.definition_revision})"),
                ("Lag", _lag(found)),
                ("Last job", found.job_id and f"{found.job_id[:8]} {found.stage or found.state}"),
            ]
        )
        for problem in found.unresolved:
            tell(problem, write=say)


@flow.command()
@click.argument("name")
@click.option("--limit", type=options.POSITIVE, default=20, show_default=True, metavar="N")
@options.reporting
def receipts(name: str, limit: int, as_json: bool) -> None:
    """List what the flow has delivered, newest first."""
    flows = open_workspace(optional=True).flows
    found = list(islice(options.every(flows.receipts, name=name), limit))
    if as_json:
        return emit_all(found)
    if not found:
        return say(f"The flow {name} has no receipts.")
    return table(
        ["REVISION", "TIME", "PUBLICATION", "POSITION", "RECEIPT"],
        (
            [
                *(each.revision, when(each.time), each.publication_id, _position(each.position)),
                "; ".join([each.locator, *map(_ruling, each.rulings)]),
            ]
            for each in found
        ),
    )


@flow.command()
@click.argument("name")
@click.option("--arrived/--not-arrived", default=None, help="What you found in the destination.")
@click.option("--actor", metavar="NAME", help="Who says so. [default: your user name]")
@options.reporting
def resolve(name: str, arrived: bool | None, actor: str | None, as_json: bool) -> None:
    """Say whether a publication in doubt is in the destination."""
    if arrived is None:
        raise click.UsageError("Say --arrived or --not-arrived.")
    ruling = open_workspace().flows.resolve(name, arrived=arrived, actor=actor)
    if as_json:
        return emit(ruling)
    following = "goes on from there" if arrived else "sends it again"
    return say(f"Publication {ruling.publication_id}: {_ruling(ruling)}. The next run {following}.")


@flow.command()
@click.argument("name")
@options.reporting
def diff(name: str, as_json: bool) -> None:
    """Show how the declared flow differs from the stored one."""
    changed = open_workspace(optional=True).flows.diff(name)
    _differences(changed, as_json, "" if changed else f"The flow {name} is as it is stored.")


@flow.command()
@click.argument("name")
@click.option("--restart", is_flag=True, help="Make the destination equal to the workspace.")
@options.reporting
def migrate(name: str, restart: bool, as_json: bool) -> None:
    """Accept an edited definition, and go on from the same position."""
    changed = open_workspace().flows.migrate(name, restart=restart)
    outcome = "goes on from where it was" if changed else "was not edited"
    if restart:
        outcome = (
            "starts over: its next run delivers all again, and deletes what the workspace lacks"
        )
    _differences(changed, as_json, f"The flow {name} {outcome}.")


@flow.command()
@click.argument("name")
@options.common
def drop(name: str) -> None:
    """Forget a flow's position and receipts. Its destination is left alone."""
    open_workspace().flows.drop(name)
    say(f"The flow {name} is forgotten.")


def _differences(changed: list["Difference"], as_json: bool, ending: str) -> None:
    if as_json:
        return emit_all(changed)
    for each in changed:
        old, new = ("(none)" if value is None else value for value in (each.stored, each.declared))
        say(f"{each.field}: {old} -> {new}")
    return say(ending) if ending else None


def _lag(found: "FlowStatus") -> str:
    unit = found.lag_unit[:-1] if found.lag == 1 else found.lag_unit
    return "unknown" if found.lag is None else f"{found.lag:,} {unit}"


def _state(found: "FlowStatus") -> str:
    unknown = "idle" if found.revision else "never run"  # Its last job may have been pruned.
    return found.unresolved[0].code if found.unresolved else found.state or unknown


def _ruling(ruling: "Ruling") -> str:
    return f"{ruling.actor} found that it {'had' if ruling.arrived else 'had not'} arrived"


def _position(position: "Position | None") -> str:
    from kontextual.model.progress import RESTART, Cursor

    if not isinstance(position, Cursor):
        return f"the days before {position.end}" if position else "at the start"
    if position.format == RESTART:
        return "restarting"
    if position.token is None:
        return "at the end"
    return f"cursor {position.token[:SHOWN_TOKEN]}{'...' * (len(position.token) > SHOWN_TOKEN)}"
