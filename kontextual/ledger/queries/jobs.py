"""The job queue. A request is a parent job; each file that needs work is a child of it."""

import os
from collections.abc import Sequence

import zstandard
from msgspec import Struct, json

from kontextual.ledger.drivers.database import Database, Row
from kontextual.model.diagnostic import Diagnostic
from kontextual.model.errors import KontextualError
from kontextual.model.item import Item
from kontextual.model.job import Counts, Kind, Request, State, Summary
from kontextual.rules.transitions import RETRYABLE, UNFINISHED, WAITING, states_before

# Stages of a running job.
LISTING = "listing"
EXTRACTING = "extracting"
PREPARED = "prepared"  # A file whose result waits for the end of its scan.
PUBLISHING = "publishing"
RECONCILING = "reconciling"
IN_DOUBT = [PUBLISHING, RECONCILING]  # A sink may have the publication: no cancel, no failure.

_items = json.Decoder(Item)


class Parent(Struct):
    seq: int
    job_id: str
    kind: Kind
    state: State
    stage: str | None
    lease: int | None
    attempts: int
    run_after: float
    request: Request
    summary: Summary


class Child(Struct, frozen=True, gc=False):
    seq: int
    job_id: str
    item: Item
    attempts: int
    asked_again: bool


class Detail(Struct, omit_defaults=True):
    """What a child's row says beyond its outcome. Most have nothing to add."""

    diagnostics: tuple[Diagnostic, ...] = ()
    new_problem: bool = False
    members: Counts | None = None


def new_ids(count: int) -> list[str]:
    """Random ids that share their first digit, so that a batch touches few index pages."""
    digits = os.urandom(8 * count + 1).hex()
    return [digits[-1] + digits[start : start + 15] for start in range(0, 16 * count, 16)]


def transition(
    db: Database, seqs: Sequence[int], state: State, actor: str, **columns: object
) -> list[int]:
    """Move those of the jobs that the transition table allows to `state`, and give them."""
    if not seqs:
        return []
    columns = {"state": state, "lease": None} | columns
    rows = db.query(
        f"""UPDATE jobs SET {", ".join(f"{name} = ?" for name in columns)}
        WHERE seq IN ? AND state IN ? RETURNING seq""",
        *columns.values(),
        list(seqs),
        states_before(state),
    )
    moved = [seq for (seq,) in rows]
    _record(db, moved, state, actor)
    return moved


def _record(db: Database, seqs: list[int], state: State, actor: str) -> None:
    if seqs:
        [number] = db.numbers("transitions", 1)
        db.insert("transitions", [(number, state, db.now, actor)])
        db.query("INSERT INTO job_events SELECT seq, ? FROM jobs WHERE seq IN ?", number, seqs)


def submit(
    db: Database,
    kind: Kind,
    request: Request,
    paths: Sequence[str] | None = None,
    job_id: str | None = None,
    stage: str | None = None,
) -> Parent:
    """Queue a parent job. With `paths`, it looks at those parts of its sources only."""
    with db.write():
        [seq] = db.numbers("jobs", 1)
        row = seq, job_id or new_ids(1)[0], kind, "queued", json.encode(request), stage
        db.insert("jobs (seq, id, kind, state, input, stage)", [row])
        _record(db, [seq], "queued", request.actor)
        if paths is not None:
            db.insert("job_paths", [(seq, zstandard.compress(json.encode(paths)))])
        return parent(db, seq)


def paths_of(db: Database, seq: int) -> list[str] | None:
    content = db.value("SELECT content FROM job_paths WHERE job = ?", seq)
    return content and json.decode(zstandard.decompress(content), type=list[str])


def parents(db: Database, where: str, *values: object) -> list[Parent]:
    rows = db.query(
        f"""SELECT seq, id, kind, state, stage, lease, attempts, run_after, input, result
        FROM jobs WHERE parent IS NULL AND {where}""",
        *values,
    )
    return [
        Parent(
            *row[:-2],
            json.decode(row[-2], type=Request),
            json.decode(row[-1] or b"{}", type=Summary),
        )  # type: ignore[call-arg]
        for row in rows
    ]


def parent(db: Database, seq: int) -> Parent:
    return parents(db, "seq = ?", seq)[0]


def parent_by_id(db: Database, job_id: str) -> Parent | None:
    return next(iter(parents(db, "id = ?", job_id)), None)


def unfinished(db: Database) -> list[Parent]:
    return sorted(parents(db, "state IN ?", UNFINISHED), key=lambda job: job.seq)


def open_of_flow(db: Database, flow: str) -> Parent | None:
    return next((j for j in unfinished(db) if (j.kind, j.request.flow) == ("flow", flow)), None)


def last_of_flow(db: Database, flow: str | None) -> Parent | None:
    """The newest job of a flow; with no flow, of a plain ingestion."""
    kind, before = "flow" if flow else "ingest", 2**62
    while page := parents(db, "kind = ? AND seq < ? ORDER BY seq DESC LIMIT 100", kind, before):
        if found := next((job for job in page if job.request.flow == flow), None):
            return found
        before = page[-1].seq
    return None


def is_alive(db: Database, job: Parent) -> bool:
    """Whether a living process holds the job."""
    return bool(job.lease and db.is_held(job.lease))


def save(db: Database, job: Parent) -> None:
    """Store a parent's stage, attempts and summary."""
    sql = "UPDATE jobs SET stage = ?, attempts = ?, result = ? WHERE seq = ?"
    db.query(sql, job.stage, job.attempts, json.encode(job.summary), job.seq)


def amend(db: Database, seq: int, request: Request) -> None:
    db.query("UPDATE jobs SET input = ? WHERE seq = ?", json.encode(request), seq)


def add_children(db: Database, job: Parent, items: Sequence[Item]) -> None:
    seqs = db.numbers("jobs", len(items))
    rows = [
        (seq, job_id, job.seq, "file", "queued", json.encode(item))
        for seq, job_id, item in zip(seqs, new_ids(len(items)), items, strict=True)
    ]
    db.insert("jobs (seq, id, parent, kind, state, input)", rows)
    _record(db, list(seqs), "queued", job.request.actor)


def child_uris(db: Database, seq: int) -> set[str]:
    rows = db.stream("SELECT input FROM jobs WHERE parent = ?", seq)
    return {_items.decode(item).uri for (item,) in rows}


def arrivals(db: Database, seq: int) -> list[str]:
    """The files whose content this job found new at their path."""
    sql = """SELECT input FROM jobs WHERE parent = ? AND outcome IS NOT NULL
        AND coalesce(action, '') <> 'unchanged'"""
    return [_items.decode(item).uri for (item,) in db.query(sql, seq)]


def children_in(db: Database, seq: int, states: Sequence[State], limit: int = 2**62) -> list[int]:
    sql = "SELECT seq FROM jobs WHERE parent = ? AND state IN ? LIMIT ?"
    return [child for (child,) in db.query(sql, seq, list(states), limit)]


def count_children(db: Database, seq: int, states: Sequence[State]) -> int:
    sql = "SELECT count(*) FROM jobs WHERE parent = ? AND state IN ?"
    return int(db.value(sql, seq, list(states)))


def has_open_children(db: Database, seq: int) -> bool:
    """Whether any child has yet to be read."""
    sql = "SELECT 1 FROM jobs WHERE parent = ? AND state = 'running' AND lease IS NOT NULL LIMIT 1"
    return bool(children_in(db, seq, WAITING, 1) or db.query(sql, seq))


def has_due_children(db: Database, seq: int) -> bool:
    sql = "SELECT 1 FROM jobs WHERE parent = ? AND state IN ? AND run_after <= ? LIMIT 1"
    return bool(db.query(sql, seq, WAITING, db.now))


def adopt(db: Database, seq: int, lease: int | None, run_after: float = 0) -> None:
    """Hand a job that stays running to another lease, or to none."""
    db.query("UPDATE jobs SET lease = ?, run_after = ? WHERE seq = ?", lease, run_after, seq)


def claim_children(db: Database, job: Parent, lease: int, limit: int, actor: str) -> list[Child]:
    rows: list[Row] = []
    for state in reversed(WAITING):
        rows += db.query(
            """SELECT seq, id, input, attempts, outcome FROM jobs
            WHERE parent = ? AND state = ? AND run_after <= ? ORDER BY seq LIMIT ?""",
            *(job.seq, state, db.now, limit - len(rows)),
        )
    transition(db, [row[0] for row in rows], "running", actor, lease=lease)
    return [
        Child(seq, job_id, _items.decode(item), attempts, outcome is not None)
        for seq, job_id, item, attempts, outcome in rows
    ]


def still_claimed(db: Database, seqs: list[int], lease: int) -> set[int]:
    return {
        seq for (seq,) in db.query("SELECT seq FROM jobs WHERE seq IN ? AND lease = ?", seqs, lease)
    }


def note_results(db: Database, rows: Sequence[Row]) -> None:
    """Each row: outcome, action, asset id, version, detail and the child's number."""
    db.each(
        """UPDATE jobs SET attempts = attempts + 1, stage = NULL, outcome = ?, action = ?,
        asset_id = ?, version = ?, result = ? WHERE seq = ?""",
        rows,
    )


def set_aside(db: Database, results: Sequence[tuple[bytes, int]]) -> None:
    """Keep children's readings, under no lease, for the transaction that ends their scan."""
    db.each(
        f"UPDATE jobs SET stage = '{PREPARED}', lease = NULL, result = ? WHERE seq = ?", results
    )


def prepared(db: Database, seq: int) -> list[Row]:
    sql = "SELECT id, result FROM jobs WHERE parent = ? AND state = 'running' AND stage = ?"
    return db.query(sql, seq, PREPARED)


def locate(db: Database, job_id: str) -> tuple[int, int | None]:
    """The number of the one job whose id begins so, and its parent's."""
    prefix = job_id.lower()
    sql = "SELECT seq, parent FROM jobs WHERE id >= ? AND id < ? LIMIT 2"
    rows = db.query(sql, prefix, prefix + "~") if prefix.isalnum() and prefix.isascii() else []
    if not rows:
        hint = "`kontextual jobs list` shows the jobs."
        raise KontextualError("job.not_found", f"There is no job {job_id}.", hint)
    if len(rows) > 1:
        message = f"More than one job's id begins with {job_id}."
        raise KontextualError("job.ambiguous", message, "Give more of the id.")
    return rows[0]


def cancel(db: Database, job_id: str, actor: str, why: Diagnostic | None = None) -> None:
    with db.write():
        seq, above = locate(db, job_id)
        job = parent(db, above or seq)
        if job.stage in IN_DOUBT:
            raise KontextualError(
                "job.in_doubt",
                f"Job {job.job_id} has sent a publication whose outcome is not yet known.",
                "`kontextual flow run` asks the sink and resolves it.",
            )
        if not transition(db, [seq], "canceled", actor, stage=None):
            raise _wrong_state(db, seq, "canceled")
        children = children_in(db, seq, UNFINISHED)
        transition(db, children, "canceled", actor, stage=None, result=None)
        if job.kind == "flow":
            for part in unfinished(db):
                if part.kind == "ingest" and part.request.flow == job.request.flow:
                    cancel(db, part.job_id, actor)
        if above:
            db.query("UPDATE jobs SET result = NULL WHERE seq = ?", seq)
        elif why:
            job.stage = None
            job.summary.diagnostics.append(why)
            save(db, job)


def retry(db: Database, seqs: Sequence[int], actor: str) -> list[int]:
    """Queue jobs again, and give the parents that must run for them.

    A parent lists its sources anew, so that what it had found unchanged and bad is tried too.
    """
    to_run: dict[int, bool] = {}  # By parent: whether all of it is retried.
    with db.write():
        sql = "SELECT seq, parent, state FROM jobs WHERE seq IN ? ORDER BY seq"
        for seq, above, state in db.query(sql, list(seqs)):
            if to_run.get(above):
                continue
            job = parent(db, above or seq)
            if state not in RETRYABLE or job.kind == "submit":
                raise _wrong_state(db, seq, "retried")
            children = [seq] if above else children_in(db, seq, RETRYABLE)
            transition(db, children, "retried", actor, attempts=0, run_after=0, outcome="retried")
            to_run[job.seq] = not above
            if job.state in RETRYABLE:
                transition(db, [job.seq], "retried", actor, run_after=0)
                job.attempts, job.summary.counts = 0, None
                job.summary = Summary() if job.kind == "flow" else job.summary
                job.stage = EXTRACTING if above else None
                job.summary.retries_known |= not above
                save(db, job)
    return list(to_run)


def in_state(db: Database, state: State, limit: int = 2**62) -> list[int]:
    """Parents and children in a state, newest first."""
    sql = "SELECT seq FROM jobs WHERE state = ? ORDER BY seq DESC LIMIT ?"
    return [seq for (seq,) in db.query(sql, state, limit)]


def retryable_in(db: Database, state: State) -> list[int]:
    """The jobs in a state that can run again. A file's counts only while it is its newest."""
    sql = """SELECT j.seq, j.input, p.id FROM jobs j LEFT JOIN jobs p ON p.seq = j.parent
        WHERE j.state = ? AND coalesce(p.kind, j.kind) <> 'submit'"""
    rows = db.query(sql, state)
    files = {seq: (_items.decode(item).uri, above) for seq, item, above in rows if above}
    sql = "SELECT uri, job_id FROM sources WHERE uri IN ?"
    newest: dict[str, str] = dict(db.query(sql, [uri for uri, _ in files.values()]))
    outdated = {seq for seq, (uri, above) in files.items() if newest.get(uri, above) != above}
    return [row[0] for row in rows if row[0] not in outdated or state == "canceled"]


def _wrong_state(db: Database, seq: int, wanted: State) -> KontextualError:
    [(job_id, state, kind)] = db.query("SELECT id, state, kind FROM jobs WHERE seq = ?", seq)
    hint = "Submit the result again." if kind == "submit" else None
    return KontextualError(
        "job.wrong_state", f"Job {job_id} is {state}, so it cannot be {wanted}.", hint
    )
