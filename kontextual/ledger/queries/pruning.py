"""Drop old history. What is left of the feed still replays to the current assets."""

from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import children, feed, jobs
from kontextual.model.errors import KontextualError
from kontextual.model.status import Pruned
from kontextual.rules.transitions import UNFINISHED


def prune(db: Database, keep_versions: int, age: float, deleted: bool, delivered: int) -> Pruned:
    """Within the caller's transaction. `age` is in seconds.

    No change after the cursor `delivered` is touched, since some flow has yet to take it.
    """
    if busy := under_way(db):
        raise busy
    cutoff = db.now - age
    sql = "SELECT max(c.seq) FROM changes c JOIN batches b ON b.seq = c.batch WHERE time <= ?"
    limit = min(db.value(sql, cutoff) or 0, delivered)
    before = _sizes(db)
    _drop_versions(db, keep_versions, limit)
    _drop_repeated_copies(db, limit)
    if deleted:
        _drop_deleted(db, limit, cutoff)
    _drop_jobs(db, cutoff)
    drop_unreferenced(db)
    db.query(
        """DELETE FROM flow_receipts WHERE time <= ?
        AND NOT EXISTS (SELECT 1 FROM flow_work w WHERE w.flow = flow_receipts.flow)""",
        cutoff,
    )
    return Pruned(*(old - new for old, new in zip(before, _sizes(db), strict=True)))


def under_way(db: Database) -> KontextualError | None:
    """A running job may be about to reuse a document that nothing else refers to."""
    for job in jobs.unfinished(db):
        if job.lease or children.prepared(db, job.seq):
            hint = "Let it end, finish it with `kontextual work`, or cancel it."
            return KontextualError("workspace.busy", f"Job {job.job_id} is under way.", hint)
    return None


def _sizes(db: Database) -> list[int]:
    tables = ("versions", "assets", "changes", "jobs", "flow_receipts")
    return [db.value(f"SELECT count(*) FROM {table}") for table in tables]


def _drop_versions(db: Database, keep: int, limit: int) -> None:
    """A version goes with its records once a later one is old enough. No cursor is harmed."""
    for table in ("versions", "changes"):
        db.query(
            f"""DELETE FROM {table} WHERE
            version + ? <= (SELECT a.version FROM assets a WHERE a.seq = {table}.asset)
            AND EXISTS (SELECT 1 FROM changes later WHERE later.asset = {table}.asset
                AND later.version > {table}.version AND later.seq <= ?)""",
            keep,
            limit,
        )


def _drop_repeated_copies(db: Database, limit: int) -> None:
    """Each record of a copy that came or went lists all copies, so the newest says it all."""
    db.query(
        """DELETE FROM changes WHERE event = 'asset.sources.update' AND EXISTS (
        SELECT 1 FROM changes later WHERE later.asset = changes.asset AND later.op = 'upsert'
        AND later.version = changes.version AND later.seq > changes.seq AND later.seq <= ?)""",
        limit,
    )


def _drop_deleted(db: Database, limit: int, cutoff: float) -> None:
    gone = "FROM assets WHERE uri IS NULL AND change <= ?"
    horizon = db.value(f"SELECT max(change) {gone}", limit) or 0
    db.count(feed.HORIZON, max(0, horizon - db.count(feed.HORIZON)))
    db.query(f"UPDATE sources SET asset = NULL WHERE asset IN (SELECT seq {gone})", limit)
    for table in ("versions", "changes", "links"):
        db.query(f"DELETE FROM {table} WHERE asset IN (SELECT seq {gone})", limit)
    db.query(f"DELETE {gone}", limit)
    db.query("DELETE FROM sources WHERE deleted <= ? AND asset IS NULL", cutoff)


def _drop_jobs(db: Database, cutoff: float) -> None:
    old = db.query(
        """SELECT seq FROM jobs WHERE parent IS NULL AND NOT state IN ? AND ? >= (SELECT max(time)
        FROM job_events JOIN transitions t ON t.seq = transition WHERE job = jobs.seq)
        AND NOT seq IN (SELECT job FROM leases)""",  # Its runner has yet to report on it.
        UNFINISHED,
        cutoff,
    )
    seqs = [seq for (seq,) in old]
    db.query("DELETE FROM jobs WHERE parent IN ?", seqs)
    db.query("DELETE FROM jobs WHERE seq IN ?", seqs)
    listed = {page for job in jobs.parents(db, "TRUE") for page in job.summary.pages}
    db.query("DELETE FROM listings WHERE NOT digest IN ?", list(listed))


def drop_unreferenced(db: Database) -> None:
    db.query("UPDATE sources SET extraction = NULL WHERE deleted IS NOT NULL")
    live = "SELECT extraction FROM sources WHERE extraction IS NOT NULL"
    for table, column, users in [
        ("job_events", "job", "SELECT seq FROM jobs"),
        ("job_paths", "job", "SELECT seq FROM jobs"),
        ("transitions", "seq", "SELECT transition FROM job_events"),
        ("batches", "seq", "SELECT batch FROM versions UNION SELECT batch FROM changes"),
        ("extractions", "seq", f"{live} UNION SELECT extraction FROM versions"),
    ]:
        unused = f"SELECT {column} FROM {table} EXCEPT SELECT * FROM ({users}) AS used"
        db.query(f"DELETE FROM {table} WHERE {column} IN ({unused})")
    # An old container's members may just have gone, so it cannot stand in for a new reading.
    old = f"SELECT seq FROM extractions EXCEPT {live}"
    db.query(f"UPDATE extractions SET reusable = 0 WHERE seq IN ({old})")
