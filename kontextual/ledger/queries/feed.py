"""Read the change feed."""

from collections.abc import Iterator

from kontextual.ledger.drivers.database import Database, Row
from kontextual.ledger.queries.assets import MADE_BY, PROVENANCE, build
from kontextual.ledger.queries.catalog import decode_copies
from kontextual.model.asset import Asset, Change
from kontextual.model.errors import KontextualError
from kontextual.model.job import moment
from kontextual.rules.access import Caller, readable

HORIZON = "pruned cursor"  # The newest deletion that pruning has forgotten.
_LOST = "cursors lost after "  # With the last one that was kept, the name of the first new one.
_CHANGE = """c.seq, c.op, a.id, c.version, c.copies, c.previous_uri, c.event, cb.job_id, cb.actor,
    cb.time, c.stale"""
_CHANGES = "changes c JOIN assets a ON a.seq = c.asset JOIN batches cb ON cb.seq = c.batch"


def head(db: Database) -> int:
    """The cursor of the newest change."""
    return db.count("changes")


def begin_anew(db: Database) -> None:
    """After a restore, leap over all cursors that were given out since the backup, and bar them.

    The new cursor is the time in microseconds, which no earlier history can have reached.
    """
    last = head(db)
    leap = max(int(db.now * 1e6) - last, 1)
    db.count("changes", leap)
    db.count(f"{_LOST}{last}", last + leap)


def check_cursor(db: Database, since: int) -> None:
    for name, resumed in db.query(
        "SELECT name, value FROM counters WHERE name LIKE ?", _LOST + "%"
    ):
        if int(name.removeprefix(_LOST)) < since < resumed:
            raise KontextualError(
                "feed.cursor_unknown",
                f"Cursor {since} belongs to another history: the workspace was restored since.",
                "Clear your copy and read the feed from the start, with no cursor.",
            )
    if 0 < since < db.count(HORIZON):
        raise KontextualError(
            "feed.cursor_pruned",
            f"Deletions after cursor {since} have been pruned, so the feed cannot resume there.",
            "Clear your copy and read the feed from the start, with no cursor.",
        )
    if not 0 <= since <= head(db):
        raise KontextualError(
            "feed.cursor_unknown",
            f"This workspace's feed has no cursor {since}; it ends at {head(db)}.",
            "If the workspace was replaced, clear your copy and read the feed from the start.",
        )


def changes(
    db: Database, since: int, until: int, *, documents: bool = False, raw: bool = False
) -> Iterator[Change]:
    return _changes(db, "c.seq > ? AND c.seq <= ?", (since, until), documents, raw)


def latest_changes(db: Database, asset_ids: list[str]) -> Iterator[Change]:
    """The newest record of each of these assets, with its document as JSON."""
    where = "c.seq IN (SELECT change FROM assets WHERE id IN ?)"
    return _changes(db, where, (asset_ids,), documents=True, raw=True)


def count_changes(db: Database, since: int) -> int:
    return int(db.value("SELECT count(*) FROM changes WHERE seq > ?", since))


def cursor_after(db: Database, since: int, count: int, size: int) -> int | None:
    """Where a batch ends that stops at `count` changes or past `size` bytes of documents."""
    rows = db.query(
        """SELECT c.seq, length(e.body) FROM changes c
        JOIN versions v ON v.asset = c.asset AND v.version = c.version
        JOIN extractions e ON e.seq = v.extraction WHERE c.seq > ? ORDER BY c.seq LIMIT ?""",
        since,
        count,
    )
    for cursor, length in rows:
        if (size := size - length) < 0:
            return int(cursor)
    return rows[-1][0] if rows else None


def _changes(
    db: Database, where: str, values: tuple[object, ...], documents: bool, raw: bool
) -> Iterator[Change]:
    sql = f"SELECT {_CHANGE} FROM {_CHANGES}"
    if documents:
        sql = f"""SELECT {_CHANGE}, {PROVENANCE}, e.body FROM {_CHANGES}
            JOIN versions v ON v.asset = c.asset AND v.version = c.version {MADE_BY}"""
    for row in db.stream(f"{sql} WHERE {where} ORDER BY c.seq", *values):
        copies, asset = decode_copies(row[4]), None
        if documents and row[1] != "delete":
            asset = build((*row[2:4], row[10], row[4], *row[11:]), raw, None, copies)
        yield _change(row, copies[0].uri, row[5], asset)


def events_of(db: Database, seq: int, caller: Caller) -> Iterator[Change]:
    """An asset's records. A restricted caller gets those of the copies that they could read."""
    shown: set[str] = set()
    for row in db.query(f"SELECT {_CHANGE} FROM {_CHANGES} WHERE c.asset = ? ORDER BY c.seq", seq):
        if copies := readable(decode_copies(row[4]), caller):
            yield _change(row, copies[0].uri, row[5] if caller is None or row[5] in shown else None)
            shown = {copy.uri for copy in copies}


def _change(row: Row, uri: str, previous_uri: str | None, asset: Asset | None = None) -> Change:
    cursor, op, asset_id, version, _, _, event, job_id, actor, time = row[:10]
    return Change(
        cursor=cursor,
        op=op,
        asset_id=asset_id,
        version=version,
        uri=uri,
        previous_uri=previous_uri,
        event=event,
        job_id=job_id,
        actor=actor,
        time=moment(time),
        asset=asset,
    )
