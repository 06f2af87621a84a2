"""Take assets out of the work that flows retain."""

import re
from collections.abc import Collection
from functools import partial

from msgspec import json

from kontextual.flows.declaration import source_of
from kontextual.flows.inbox import Inbox, Left
from kontextual.flows.sources import FileSource
from kontextual.jobs.context import log
from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import flows, jobs, leases
from kontextual.model.errors import KontextualError
from kontextual.model.flow import Definition
from kontextual.model.progress import Content
from kontextual.model.uri import lies_in

_UNAWARE = (
    "The flow %s does not follow the feed. To delete it from that flow's sink too, run "
    "`kontextual flow migrate %s --restart`, and then the flow."
)


def erase_retained(db: Database, asset_ids: list[str], actor: str) -> None:
    """Within the caller's transaction, give up each open batch that holds one of the assets.

    Such a batch is chosen and prepared anew. If a sink may have it already, this raises instead.
    """
    leases.reap(db, actor)
    uris = flows.last_uris(db, asset_ids)
    for name in flows.names(db) if asset_ids else ():
        definition = flows.definition(db, name)
        assert definition
        if _may_hold(db, definition, asset_ids):
            _give_up(db, definition, actor)
        source = source_of(definition.design.source)
        if isinstance(source, Inbox):
            _forget_causes(db, name, source.root, asset_ids)
        has_taken = isinstance(source, FileSource) and any(lies_in(u, source.root) for u in uris)
        if has_taken and definition.design.profile != "atomic":
            db.after_commit(partial(log.warning, _UNAWARE, name, name))


def _may_hold(db: Database, definition: Definition, asset_ids: Collection[str]) -> bool:
    work = flows.work(db, definition.name)
    if work.acquisition and not work.prepared and definition.design.profile != "atomic":
        return True  # Its runner may have read them, and be about to store them.
    contents = [work.acquisition.content] if work.acquisition else []
    if work.prepared:
        manifest = flows.read(db, definition.name, work.prepared.content)
        contents += json.decode(manifest, type=list[Content])
    wanted = re.compile("|".join(map(re.escape, asset_ids)).encode())
    return any(wanted.search(flows.read(db, definition.name, content)) for content in contents)


def _give_up(db: Database, definition: Definition, actor: str) -> None:
    name = definition.name
    job = jobs.open_of_flow(db, name)
    is_committed = flows.work(db, name).advance or definition.design.profile == "atomic"
    if is_committed or (job and job.phase.is_in_doubt):
        message = f"The flow {name} is in the middle of delivering it."
        hint = (
            f"Let `kontextual flow run {name}` finish that batch, or settle it with `kontextual "
            f"flow resolve {name}`. Then erase it."
        )
        raise KontextualError("flow.unresolved", message, hint, retriable=True)
    if job:
        flows.interrupt(db, job.seq, actor)
    flows.close_batch(db, name)


def _forget_causes(db: Database, name: str, inbox: str, asset_ids: Collection[str]) -> None:
    """A diagnostic of a file that could not be moved may quote it."""
    before = json.decode(flows.left_in(db, inbox) or b"[]", type=list[Left])
    after = [left for left in before if set(asset_ids).isdisjoint(left.file.assets)]
    if after != before:
        flows.leave(db, name, inbox, json.encode(after))
