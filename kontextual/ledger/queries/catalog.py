"""Publish readings and deletions: source references, versions, links and change records."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct, json

from kontextual.ledger.drivers.database import Database, Row
from kontextual.ledger.queries import extractions, tallies
from kontextual.ledger.queries.access import Readers, audience_of, note_audiences
from kontextual.ledger.queries.jobs import Parent
from kontextual.ledger.queries.members import LOST
from kontextual.ledger.queries.sightings import Sightings
from kontextual.ledger.queries.sources import Record
from kontextual.model.extraction import Extraction, Reading
from kontextual.model.item import Item
from kontextual.model.options import Identity
from kontextual.model.uri import MEMBER, resolve_link
from kontextual.rules.identity import (
    Copy,
    Holding,
    Resolution,
    Revision,
    first_choice_id,
)

MANY_COPIES = 16  # Past so many, the feed keeps only the newest change among them.
_copies = json.Decoder(list[Copy])


class Effect(Struct, frozen=True, gc=False):
    """What publishing did for one file. `previous` is its row from before."""

    action: str | None
    asset_id: str | None
    version: int | None
    previous: Record | None


def decode_copies(encoded: bytes) -> list[Copy]:
    return _copies.decode(encoded)


def has_receipt(db: Database, batch_id: str) -> bool:
    return bool(db.query("SELECT 1 FROM batches WHERE id = ?", batch_id))


def publish(
    db: Database,
    job: Parent,
    batch_id: str,
    readings: Sequence[Reading],
    gone: Mapping[str, str | None],
    connector_of: Callable[[str], str],
) -> dict[str, Effect]:
    """Write one batch and its receipt within the caller's transaction.

    `gone` maps each deleted file to the place where its content was found again, if anywhere.
    """
    batch = new_batch(db, job, batch_id, len(readings) + len(gone))
    return _Batch(db, job, batch, readings, gone).write(connector_of)


def new_batch(db: Database, job: Parent, batch_id: str, files: int) -> int:
    """Write a batch's receipt, and give its number."""
    [batch] = db.numbers("batches", 1)
    request = job.request
    receipt = batch, batch_id, job.job_id, request.correlation_id, request.actor, db.now, files
    db.insert("batches", [receipt])
    return batch


def drop_outdone(db: Database, assets: list[int], op: str) -> None:
    """Before a change to assets with many copies, drop the records that it will repeat whole.

    Each record lists every copy, so the feed would grow with the square of their number.
    """
    events = ["asset.move", "asset.sources.update"] if op == "upsert" else ["asset.move"]
    if assets:
        db.query("DELETE FROM changes WHERE asset IN ? AND event IN ?", assets, events)


class _Batch:
    def __init__(
        self,
        db: Database,
        job: Parent,
        batch: int,
        readings: Sequence[Reading],
        gone: Mapping[str, str | None],
    ) -> None:
        self._db = db
        self._job = job
        self._batch = batch
        self._policy: Identity = job.request.options.identity or "source-location"
        seen = Sightings(db, readings, gone)
        self._items, self._sightings, self._gone = seen.items, seen.all, seen.gone
        self._records, self._containers = seen.records, seen.containers
        self._asset_rows: dict[str, int] = {}

    def write(self, connector_of: Callable[[str], str]) -> dict[str, Effect]:
        owners = {uri: record.asset_id for uri, record in self._records.items() if record.asset_id}
        assets = self._load_assets(owners)
        owners |= self._containers
        resolution = Resolution(
            self._policy, self._sightings, list(self._gone), owners, assets, self._job.seq
        )
        revisions = resolution.revisions()
        self._write_assets(revisions, connector_of)
        self._write_links(revisions)
        self._part_from(revisions)
        self._write_sources(resolution)
        changed = {revision.after.asset_id: revision for revision in revisions}
        return {uri: self._effect(uri, resolution, changed) for uri in self._items}

    def _load_assets(self, owners: Mapping[str, str]) -> dict[str, Holding]:
        good = [s for s in self._sightings if s.extraction.verdict == "succeeded"]
        ids = list({*owners.values(), *(first_choice_id(self._policy, s) for s in good)})
        select = """SELECT a.seq, id, version, stale, copies, extraction, summary
            FROM assets a JOIN extractions e ON e.seq = extraction WHERE """
        rows = self._db.query(select + "id IN ?", ids)
        if self._policy == "content-digest":
            contents = [(s.extraction.size, s.extraction.sha256) for s in good]
            twins = extractions.by_content(self._db, contents).values()
            rows += self._db.query(select + "extraction IN ?", [e.seq for t in twins for e in t])
        assets = {}
        for seq, asset_id, version, stale, copies, extraction, summary in sorted(rows):
            self._asset_rows[asset_id] = seq
            held = {copy.uri: copy for copy in decode_copies(copies)}
            content = extractions.summary(extraction, summary)
            assets[asset_id] = Holding(asset_id, content, held, version, bool(stale))
        return assets

    def _write_assets(self, revisions: list[Revision], connector_of: Callable[[str], str]) -> None:
        db, rows = self._db, self._asset_rows
        created = [revision.after.asset_id for revision in revisions if not revision.before]
        rows.update(zip(created, db.numbers("assets", len(created)), strict=True))
        inserts: list[Row] = []
        updates: list[Row] = []
        versions: list[Row] = []
        changes: list[Row] = []
        current = stale = 0
        for cursor, revision in zip(db.numbers("changes", len(revisions)), revisions, strict=True):
            before, after = revision.before, revision.after
            seq, content = rows[after.asset_id], after.extraction
            uri = next(iter(after.copies), None)
            copies = json.encode(list(after.copies.values()))
            state = after.version, content.seq, int(after.stale), copies, uri, cursor
            current += bool(uri)
            stale += bool(uri and after.stale)
            previous = None
            if before:
                updates.append((*state, content.media_type, seq))
                current -= bool(before.copies)
                stale -= bool(before.copies and before.stale)
                previous = next((old for old in before.copies if old not in after.copies), None)
                if not uri:  # A deletion's record says where the asset was.
                    copies, previous = json.encode(list(before.copies.values())), None
            else:
                inserts.append((seq, after.asset_id, *state, content.media_type))
            if uri and (not before or before.version != after.version):
                made = self._batch, connector_of(uri), *self._origin(after)
                versions.append((seq, after.version, content.seq, *made))
            what = revision.op, revision.event, after.version, int(after.stale)
            changes.append((cursor, seq, *what, copies, previous, self._batch))
        db.insert("assets", inserts)
        db.update("assets", "version, extraction, stale, copies, uri, change, media_type", updates)
        db.insert("versions", versions)
        crowded = (r for r in revisions if len(r.after.copies) > MANY_COPIES)
        self._compact([r for r in crowded if r.before])
        db.insert("changes", changes)
        db.count("current assets", current)
        db.count("stale assets", stale)

    def _origin(self, asset: Holding) -> tuple[bytes | None, float | None]:
        """What was noted of the file that gave a version, and the source's own time for it."""
        items = map(self._item_around, asset.copies)
        item, noted = next(filter(None, items), None), asset.extraction.provenance
        if item and item.metadata:
            noted = item.metadata | (noted or {})
        return json.encode(noted) if noted else None, item.modified if item else None

    def _item_around(self, uri: str) -> Item | None:
        """The file or listed member that was read for this URI."""
        while uri and uri not in self._items:
            uri = uri.rpartition(MEMBER)[0]
        return self._items.get(uri)

    def _compact(self, crowded: list[Revision]) -> None:
        for op in ("upsert", "move"):
            assets = [self._asset_rows[r.after.asset_id] for r in crowded if r.op == op]
            drop_outdone(self._db, assets, op)

    def _part_from(self, revisions: list[Revision]) -> None:
        """A path that is no longer a copy of its asset gives nobody a right to read that."""
        left = [
            u for r in revisions if r.before for u in r.before.copies if u not in r.after.copies
        ]
        if left:
            self._db.query("UPDATE sources SET audience = NULL WHERE uri IN ?", left)

    def _write_links(self, revisions: list[Revision]) -> None:
        """Links are kept as target URIs, and become relationships once those have assets."""
        linked = [r.after.asset_id for r in revisions if r.before and r.before.extraction.links]
        if linked:
            self._db.query(
                "DELETE FROM links WHERE asset IN ?", [self._asset_rows[a] for a in linked]
            )
        rows = {
            (self._asset_rows[revision.after.asset_id], resolved)
            for revision in revisions
            for target in revision.after.extraction.links
            for uri in revision.after.copies
            if (resolved := resolve_link(uri, target))
        }
        self._db.insert("links", sorted(rows))

    def _write_sources(self, resolution: Resolution) -> None:
        db, job_id = self._db, self._job.job_id
        numbers = iter(
            db.numbers("sources", sum(s.uri not in self._records for s in self._sightings))
        )
        inserts: list[Row] = []
        updates: list[Row] = []
        lists: set[Readers] = set()
        for sighting in self._sightings:
            uri, found = sighting.uri, sighting.extraction
            item, asset = self._items.get(uri), resolution.asset_at(uri)
            lists.add(readers := asset.copies[uri].permissions.readers if asset else None)
            record = self._records.get(uri)
            kept = record.token if record and found.recipe == LOST else ""
            row = (
                item.token if item else kept,
                found.recipe,
                found.verdict,
                json.encode(found.diagnostics) if found.diagnostics else None,
                found.seq,
                self._asset_rows.get(resolution.owners.get(uri, "")),
                job_id,
                found.diagnostics[0].code if found.verdict in ("failed", "quarantined") else None,
                audience_of(readers) if asset else None,
            )
            if record:
                updates.append((*row, record.seq))
            else:
                inserts.append((next(numbers), uri, int(bool(sighting.container)), *row))
        note_audiences(db, lists)
        db.insert(
            """sources (seq, uri, member, token, recipe, verdict, diagnostics, extraction, asset,
            job_id, problem, audience)""",
            inserts,
        )
        seen = "token, recipe, verdict, diagnostics, extraction, asset, job_id, problem, audience"
        db.update("sources", seen, updates, "deleted = NULL, moved_to = NULL, held = NULL")
        moved = self._gone | {old: new for new, old in resolution.moves.items()}
        gone = [(db.now, moved[uri], job_id, self._records[uri].seq) for uri in self._gone]
        db.update("sources", "deleted, moved_to, job_id", gone, "audience = NULL, held = NULL")
        live = (record for record in self._records.values() if record.deleted is None)
        tallies.change(
            db,
            added=((s.uri, s.extraction.verdict) for s in self._sightings if not s.container),
            removed=((record.uri, record.verdict) for record in live if MEMBER not in record.uri),
        )

    def _effect(self, uri: str, resolution: Resolution, changed: Mapping[str, Revision]) -> Effect:
        asset, previous = resolution.asset_at(uri), self._records.get(uri)
        if not asset or asset.stale:
            return Effect(None, None, None, previous)
        revision = changed.get(asset.asset_id)
        if uri in resolution.moves:
            action = "moved"
        elif not revision:
            action = "unchanged"
        elif not revision.before:
            action = "created"
        elif revision.event == "asset.restore":
            action = "restored"
        elif revision.before.version != asset.version:
            action = "updated"
        elif uri not in revision.before.copies:
            action = "copied"
        else:
            action = "unchanged" if revision.before.copies[uri] == asset.copies[uri] else "updated"
        return Effect(action, asset.asset_id, asset.version, previous)


def content_of(db: Database, uris: list[str]) -> dict[str, Extraction]:
    """What each of these files held when it was last read."""
    sql = """SELECT uri, e.seq, summary FROM sources s JOIN extractions e ON e.seq = s.extraction
        WHERE uri IN ? AND deleted IS NULL"""
    return {uri: extractions.summary(seq, summary) for uri, seq, summary in db.query(sql, uris)}


def copies_of(db: Database, uris: list[str]) -> list[list[str]]:
    """For each asset that one of these files is a copy of, all of its copies."""
    sql = """SELECT copies FROM assets WHERE seq IN (
        SELECT asset FROM sources WHERE uri IN ? AND audience IS NOT NULL)"""
    return [[copy.uri for copy in decode_copies(copies)] for (copies,) in db.query(sql, uris)]
