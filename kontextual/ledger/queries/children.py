"""The jobs of a request's files, and of the members of those that are listed."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from msgspec import Struct, json

from kontextual.ledger.drivers.database import Database, Row
from kontextual.ledger.queries import jobs
from kontextual.ledger.queries.jobs import Parent
from kontextual.ledger.queries.places import span, within
from kontextual.model.diagnostic import Diagnostic
from kontextual.model.item import Item
from kontextual.model.job import Counts, State
from kontextual.model.listing import Listed
from kontextual.model.phase import Phase
from kontextual.model.uri import MEMBER
from kontextual.rules.transitions import UNFINISHED, WAITING

IS_MEMBER = f"(replace(uri, '{MEMBER}', '') <> uri)"
MEMBER_FAILED = "extraction.member_failed"
MOST_WARNINGS = 100  # About its members, in a listed container's outcome.
_items, _listed = json.Decoder(Item), json.Decoder(Listed)


class Child(Struct, frozen=True, gc=False):
    seq: int
    job_id: str
    item: Item
    attempts: int
    asked_again: bool
    listed: Listed | None = None


class Detail(Struct, omit_defaults=True):
    """What a child's row says beyond its outcome. Most have nothing to add."""

    diagnostics: tuple[Diagnostic, ...] = ()
    new_problem: bool = False
    members: Counts | None = None
    is_listed: bool = False


def add(db: Database, job: Parent, items: Sequence[Item]) -> None:
    seqs = db.numbers("jobs", len(items))
    add_numbered(db, job, [(seq, item.uri, item) for seq, item in zip(seqs, items, strict=True)])


def add_numbered(db: Database, job: Parent, new: Sequence[tuple[int, str, Item | Listed]]) -> None:
    rows = [
        (seq, job_id, job.seq, "file", "queued", uri, db.now, json.encode(given))
        for job_id, (seq, uri, given) in zip(jobs.new_ids(len(new)), new, strict=True)
    ]
    db.insert("jobs (seq, id, parent, kind, state, uri, created, input)", rows)
    jobs.record_events(db, [row[0] for row in rows], "queued", job.request.actor)


def drop_members(db: Database, seq: int, container: str) -> None:
    """A container that is listed a second time in one job starts afresh."""
    sql = "DELETE FROM jobs WHERE uri >= ? AND uri < ? AND parent + 0 = ?"
    db.query(sql, *span(container + MEMBER), seq)


def listed(db: Database, seq: int) -> Iterator[tuple[int, str, Detail]]:
    """The number, URI and detail of each child that has listed a container."""
    sql = f"""SELECT seq, uri, result FROM jobs WHERE parent = ? AND state = 'completed'
        AND result IS NOT NULL AND NOT {IS_MEMBER}"""
    for child, uri, result in db.query(sql, seq):
        if (detail := json.decode(result, type=Detail)).is_listed:
            yield child, uri, detail


def adopt_warnings(db: Database, seq: int, child: int, container: str, detail: Detail) -> None:
    """Have a listed container's outcome name its bad members, as that of a small one does."""
    sql = """SELECT result FROM jobs WHERE uri >= ? AND uri < ? AND parent + 0 = ?
        AND state = 'completed' AND result IS NOT NULL"""
    rows = db.query(sql, *span(container + MEMBER), seq)
    theirs = (found for (result,) in rows for found in json.decode(result, type=Detail).diagnostics)
    warnings = islice((found for found in theirs if found.code == MEMBER_FAILED), MOST_WARNINGS)
    own = (found for found in detail.diagnostics if found.code != MEMBER_FAILED)
    detail.diagnostics = (*own, *warnings)
    db.query("UPDATE jobs SET result = ? WHERE seq = ?", json.encode(detail), child)


def uris(db: Database, seq: int) -> set[str]:
    sql = f"SELECT uri FROM jobs WHERE parent = ? AND NOT {IS_MEMBER}"
    return {uri for (uri,) in db.stream(sql, seq)}


def arrivals(db: Database, seq: int) -> list[str]:
    """The files whose content this job found new at their path."""
    sql = f"""SELECT uri FROM jobs WHERE parent = ? AND outcome IS NOT NULL
        AND NOT {IS_MEMBER} AND coalesce(action, '') <> 'unchanged'"""
    return [uri for (uri,) in db.query(sql, seq)]


def in_states(db: Database, seq: int, states: Sequence[State], limit: int = 2**62) -> list[int]:
    sql = "SELECT seq FROM jobs WHERE parent = ? AND state IN ? LIMIT ?"
    return [child for (child,) in db.query(sql, seq, list(states), limit)]


def count(db: Database, seq: int, states: Sequence[State]) -> int:
    sql = "SELECT count(*) FROM jobs WHERE parent = ? AND state IN ?"
    return int(db.value(sql, seq, list(states)))


def any_unread(db: Database, seq: int) -> bool:
    sql = "SELECT 1 FROM jobs WHERE parent = ? AND state = 'running' AND lease IS NOT NULL LIMIT 1"
    return bool(in_states(db, seq, WAITING, 1) or db.query(sql, seq))


def any_due(db: Database, seq: int) -> bool:
    sql = "SELECT 1 FROM jobs WHERE parent = ? AND state IN ? AND run_after <= ? LIMIT 1"
    return bool(db.query(sql, seq, WAITING, db.now))


def any_unfinished_within(db: Database, seq: int, places: Iterable[str]) -> bool:
    for place in places:
        where, values = within("uri", place)
        # Adding zero keeps the database from going through all of the parent's children.
        sql = f"SELECT 1 FROM jobs WHERE {where} AND parent + 0 = ? AND state IN ? LIMIT 1"
        if db.query(sql, *values, seq, UNFINISHED):
            return True
    return False


def unfinished_for(db: Database, files: list[str]) -> dict[str, str]:
    """The id of an unfinished job for each of these files that has one."""
    sql = f"""SELECT uri, jobs.id FROM {db.listed("text")} CROSS JOIN jobs
        WHERE uri = value AND state IN ?"""
    return dict(db.query(sql, files, UNFINISHED))


def claim(db: Database, job: Parent, lease: int, limit: int, actor: str) -> list[Child]:
    rows: list[Row] = []
    for state in reversed(WAITING):
        rows += db.query(
            """SELECT seq, id, uri, input, attempts, outcome FROM jobs
            WHERE parent = ? AND state = ? AND run_after <= ? ORDER BY seq LIMIT ?""",
            *(job.seq, state, db.now, limit - len(rows)),
        )
    jobs.transition(db, [row[0] for row in rows], Phase.RUNNING, actor, lease=lease)
    claimed = []
    for seq, job_id, uri, given, attempts, outcome in rows:
        member = _listed.decode(given) if MEMBER in uri else None
        item = member.item(uri) if member else _items.decode(given)
        claimed.append(Child(seq, job_id, item, attempts, outcome is not None, member))
    return claimed


def still_claimed(db: Database, seqs: list[int], lease: int) -> set[int]:
    sql = "SELECT seq FROM jobs WHERE seq IN ? AND lease = ?"
    return {seq for (seq,) in db.query(sql, seqs, lease)}


def conclude(db: Database, phase: Phase, actor: str, rows: Sequence[Row]) -> None:
    """End an attempt. Each row: outcome, action, asset id, version, detail and the child's number.

    The caller has made sure that they are running, from where the table allows every such end.
    """
    ended = f"state = '{phase.state}', stage = NULL, lease = NULL, attempts = attempts + 1"
    db.update("jobs", "outcome, action, asset_id, version, result", rows, ended)
    jobs.record_events(db, [row[-1] for row in rows], phase.state, actor)


def cancel_all(db: Database, seq: int, actor: str) -> None:
    jobs.transition(db, in_states(db, seq, UNFINISHED), Phase.CANCELED, actor, result=None)


def set_aside(db: Database, results: Sequence[tuple[bytes, int]]) -> None:
    """Keep children's readings, under no lease, for the transaction that ends their scan."""
    db.update("jobs", "result", results, f"stage = '{Phase.PREPARED.stage}', lease = NULL")


def prepared(db: Database, seq: int) -> list[Row]:
    sql = "SELECT id, result FROM jobs WHERE parent = ? AND state = ? AND stage = ?"
    return db.query(sql, seq, *Phase.PREPARED.value)
