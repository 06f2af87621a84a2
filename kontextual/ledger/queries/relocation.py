"""Give all that the ledger knows under one URI another, within the caller's transaction."""

from collections.abc import Callable, Iterator

from msgspec import json
from msgspec.structs import replace

from kontextual.ledger.drivers.database import Database, Row
from kontextual.ledger.queries import catalog, jobs, roots, tallies
from kontextual.ledger.queries.jobs import Parent
from kontextual.ledger.queries.places import within
from kontextual.model.uri import MEMBER, lies_in

PAGE = 2000


def count_assets(db: Database, place: str) -> int:
    where, values = within("uri", place)
    sql = f"SELECT count(DISTINCT asset) FROM sources WHERE {where} AND audience IS NOT NULL"
    return int(db.value(sql, *values))


def count_ending(db: Database, place: str, files: set[str]) -> int:
    """The assets that have no copy but in these files."""
    return sum(
        all(copy.uri.partition(MEMBER)[0] in files for copy in catalog.decode_copies(row[-1]))
        for page in _assets(db, place)
        for row in page
    )


def first_taken(db: Database, old: str, new: str) -> str | None:
    """A live file at the new place whose path one of the old place would get."""
    where, values = within("s.uri", old)
    found: str | None = db.value(
        f"""SELECT other.uri FROM sources s JOIN sources other ON other.uri = ? || substr(s.uri, ?)
        WHERE {where} AND s.deleted IS NULL AND other.deleted IS NULL LIMIT 1""",
        *(new, len(old) + 1, *values),
    )
    return found


def move(db: Database, job: Parent, old: str, new: str) -> None:
    def moved(uri: str) -> str:
        return new + uri[len(old) :] if lies_in(uri, old) else uri

    for page in _assets(db, old):
        _move_copies(db, job, page, moved)
    _move_deleted(db, old, moved)
    # Where two rows would have one path, that of the deleted file gives way.
    for gone, kept in ((new, old), (old, new)):
        where, values = within("sources.uri", gone)
        db.query(
            f"""DELETE FROM sources WHERE {where} AND deleted IS NOT NULL AND EXISTS (
            SELECT 1 FROM sources other WHERE other.uri = ? || substr(sources.uri, ?))""",
            *(*values, kept, len(gone) + 1),
        )
    columns = [("sources", "uri"), ("sources", "moved_to"), ("links", "target")]
    columns += [("erasures", "uri"), ("uploads", "uri")]
    for table, column in columns:
        where, values = within(column, old)
        sql = f"UPDATE {table} SET {column} = ? || substr({column}, ?) WHERE {where}"
        db.query(sql, new, len(old) + 1, *values)
    tallies.recount(db)
    for root in roots.load(db).values():
        if lies_in(root.uri, old):
            mounts = tuple(moved(mount) for mount in root.mounts if mount != root.uri)
            roots.forget(db, root.uri)
            roots.save(db, replace(root, uri=moved(root.uri), mounts=mounts, fault=None))


def _assets(db: Database, place: str) -> Iterator[list[Row]]:
    where, values = within("uri", place)
    sql = f"SELECT DISTINCT asset FROM sources WHERE {where} AND audience IS NOT NULL ORDER BY 1"
    seqs = [seq for (seq,) in db.query(sql, *values)]
    for start in range(0, len(seqs), PAGE):
        sql = "SELECT seq, version, stale, copies FROM assets WHERE seq IN ? ORDER BY seq"
        yield db.query(sql, seqs[start : start + PAGE])


def _move_deleted(db: Database, old: str, moved: Callable[[str], str]) -> None:
    """A deleted asset is listed where its last record says that it was."""
    where, values = within("uri", old)
    rows = db.query(
        f"""SELECT seq, copies FROM changes WHERE seq IN (SELECT change FROM assets
        WHERE uri IS NULL AND seq IN (SELECT asset FROM sources WHERE {where}))""",
        *values,
    )
    db.update("changes", "copies", [(_moved(e, moved), s) for s, e in rows])


def _moved(copies: bytes, moved: Callable[[str], str]) -> bytes:
    return json.encode([replace(c, uri=moved(c.uri)) for c in catalog.decode_copies(copies)])


def _move_copies(db: Database, job: Parent, page: list[Row], moved: Callable[[str], str]) -> None:
    batch = catalog.new_batch(db, job, jobs.new_ids(1)[0], len(page))
    updates: list[Row] = []
    changes: list[Row] = []
    for cursor, (seq, *state, encoded) in zip(db.numbers("changes", len(page)), page, strict=True):
        before = catalog.decode_copies(encoded)
        copies = _moved(encoded, moved)
        previous = next(copy.uri for copy in before if moved(copy.uri) != copy.uri)
        updates.append((copies, moved(before[0].uri), cursor, seq))
        changes.append((cursor, seq, "move", "asset.move", *state, copies, previous, batch))
    db.update("assets", "copies, uri, change", updates)
    db.insert("changes", changes)
