"""Publish new permissions for files that have not changed, and so are not read again."""

from collections import defaultdict
from collections.abc import Callable, Mapping

from msgspec import json
from msgspec.structs import replace

from kontextual.ledger.drivers.database import Database, Row
from kontextual.ledger.queries import catalog, jobs, members, sources
from kontextual.ledger.queries.access import UNKNOWN, audience_of, note_audiences
from kontextual.ledger.queries.jobs import Parent
from kontextual.ledger.queries.places import within
from kontextual.model.item import Permissions
from kontextual.model.uri import MEMBER
from kontextual.rules.identity import Copy
from kontextual.rules.readers import narrowed


def relabel(db: Database, job: Parent, files: Mapping[str, Permissions]) -> None:
    """Within the caller's transaction. A container's members follow it."""
    inner = [member.uri for uri in files for member in sources.members_of(db, uri)]
    sql = "SELECT uri, asset FROM sources WHERE uri IN ? AND audience IS NOT NULL"
    copies = dict[str, int](db.query(sql, [*files, *inner]))
    _publish(db, job, copies, lambda c: replace(c, permissions=files[c.uri.partition(MEMBER)[0]]))


def follow(db: Database, job: Parent, container: str, rights: Permissions, asset_id: str) -> None:
    """Give a listed container's members its permissions and its asset, where they have others."""

    def renew(copy: Copy) -> Copy:
        is_inner = members.outermost(container, copy.uri) != copy.uri
        return replace(copy, permissions=rights, parent_id=copy.parent_id if is_inner else asset_id)

    sql = """SELECT s.uri, asset, copies FROM sources s JOIN assets a ON a.seq = s.asset
        WHERE s.seq IN ? AND audience IS NOT NULL"""
    for page in members.live_pages(db, container):
        rows = db.query(sql, page)
        uris = {uri: asset for uri, asset, _ in rows}
        copies = (c for encoded in {row[2] for row in rows} for c in catalog.decode_copies(encoded))
        behind = {c.uri: uris[c.uri] for c in copies if c.uri in uris and renew(c) != c}
        _publish(db, job, behind, renew)


def narrows(db: Database, uri: str, present: Permissions) -> bool:
    """Whether a stale asset's readers must change. They can only become fewer."""
    sql = "SELECT copies FROM sources s JOIN assets a ON a.seq = s.asset WHERE s.uri = ?"
    held = [c.permissions for c in catalog.decode_copies(db.value(sql, uri)) if c.uri == uri]
    return any(narrowed(present, old).readers != old.readers for old in held)


def has_readers(db: Database, folder: str) -> bool:
    where, values = within("uri", folder)
    sql = f"SELECT 1 FROM sources WHERE {where} AND audience <> {UNKNOWN} LIMIT 1"
    return bool(db.query(sql, *values))


def forget_readers(db: Database, job: Parent, folder: str) -> None:
    """A folder that was closed to us may have been closed to others, so we no longer know."""
    where, values = within("uri", folder)
    sql = f"SELECT uri, asset FROM sources WHERE {where} AND audience <> {UNKNOWN} LIMIT 2000"
    while copies := dict[str, int](db.query(sql, *values)):
        _publish(db, job, copies, _without_readers)


def _without_readers(copy: Copy) -> Copy:
    return replace(copy, permissions=replace(copy.permissions, readers=None))


def _publish(
    db: Database,
    job: Parent,
    assets_by_uri: Mapping[str, int],
    renew: Callable[[Copy], Copy],
) -> None:
    sql = "SELECT seq, version, stale, copies FROM assets WHERE seq IN ? ORDER BY seq"
    rows = db.query(sql, list(set(assets_by_uri.values())))
    renewed: dict[str, Permissions] = {}
    changed: list[Row] = []
    crowded = []
    for seq, version, stale, encoded in rows:
        before = catalog.decode_copies(encoded)
        copies = [renew(copy) if copy.uri in assets_by_uri else copy for copy in before]
        if stale:
            pairs = zip(copies, before, strict=True)
            copies = [
                replace(c, permissions=narrowed(c.permissions, b.permissions)) for c, b in pairs
            ]
        renewed |= {copy.uri: copy.permissions for copy in copies if copy.uri in assets_by_uri}
        if copies != before:
            changed.append((seq, version, stale, json.encode(copies)))
            crowded += [seq] * (len(copies) > catalog.MANY_COPIES)
    batch = changed and catalog.new_batch(db, job, jobs.new_ids(1)[0], len(changed))
    updates: list[Row] = []
    changes: list[Row] = []
    for cursor, (seq, *state, new) in zip(
        db.numbers("changes", len(changed)), changed, strict=True
    ):
        updates.append((new, cursor, seq))
        changes.append((cursor, seq, "upsert", "asset.sources.update", *state, new, None, batch))
    catalog.drop_outdone(db, crowded, "upsert")
    db.update("assets", "copies, change", updates)
    db.insert("changes", changes)
    note_audiences(db, (permissions.readers for permissions in renewed.values()))
    audiences: dict[int | None, list[str]] = defaultdict(list)
    for uri in assets_by_uri:
        audiences[audience_of(renewed[uri].readers) if uri in renewed else None].append(uri)
    for audience, uris in audiences.items():
        db.query("UPDATE sources SET audience = ? WHERE uri IN ?", audience, uris)
