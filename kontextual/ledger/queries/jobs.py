"""The job queue. A request is a parent job; each file that needs work is a child of it."""

import os
from collections.abc import Sequence

import zstandard
from msgspec import Struct, json

from kontextual.ledger.drivers.database import Database
from kontextual.model.errors import KontextualError
from kontextual.model.job import Kind, Request, State, Summary
from kontextual.model.phase import Phase
from kontextual.rules.transitions import UNFINISHED, states_before


class Parent(Struct):
    seq: int
    job_id: str
    kind: Kind
    phase: Phase
    lease: int | None
    attempts: int
    run_after: float
    request: Request
    summary: Summary

    @property
    def state(self) -> State:
        return self.phase.state


def new_ids(count: int) -> list[str]:
    """Random ids that share their first digit, so that a batch touches few index pages."""
    digits = os.urandom(8 * count + 1).hex()
    return [digits[-1] + digits[start : start + 15] for start in range(0, 16 * count, 16)]


def transition(
    db: Database, seqs: Sequence[int], phase: Phase, actor: str, **columns: object
) -> list[int]:
    """Move those of the jobs that the transition table allows to another state, and give them."""
    if not seqs:
        return []
    columns = {"state": phase.state, "stage": phase.stage, "lease": None} | columns
    rows = db.query(
        f"""UPDATE jobs SET {", ".join(f"{name} = ?" for name in columns)}
        WHERE seq IN ? AND state IN ? RETURNING seq""",
        *columns.values(),
        list(seqs),
        states_before(phase.state),
    )
    moved = [seq for (seq,) in rows]
    record_events(db, moved, phase.state, actor)
    return moved


def record_events(db: Database, seqs: list[int], state: State, actor: str) -> None:
    if seqs:
        [number] = db.numbers("transitions", 1)
        db.insert("transitions", [(number, state, db.now, actor)])
        sql = f"INSERT INTO job_events SELECT value, ? FROM {db.listed('bigint')}"
        db.query(sql, number, seqs)


def enter(db: Database, job: Parent, phase: Phase, actor: str, **columns: object) -> None:
    """Store a parent's new phase, with its attempts and summary."""
    if phase.state == job.state:
        db.query("UPDATE jobs SET stage = ? WHERE seq = ?", phase.stage, job.seq)
    else:
        transition(db, [job.seq], phase, actor, **columns)
    save(db, job)
    job.phase = phase


def save(db: Database, job: Parent) -> None:
    """Store a parent's attempts and summary."""
    sql = "UPDATE jobs SET attempts = ?, result = ? WHERE seq = ?"
    db.query(sql, job.attempts, json.encode(job.summary), job.seq)


def submit(
    db: Database,
    kind: Kind,
    request: Request,
    paths: Sequence[str] | None = None,
    job_id: str | None = None,
    phase: Phase = Phase.QUEUED,
) -> Parent:
    """Queue a parent job. With `paths`, it looks at those parts of its sources only."""
    with db.write():
        [seq] = db.numbers("jobs", 1)
        row = seq, job_id or new_ids(1)[0], kind, *phase.value, db.now, json.encode(request)
        db.insert("jobs (seq, id, kind, state, stage, created, input)", [row])
        db.insert("job_sources", [(seq, uri) for uri in request.sources])
        record_events(db, [seq], "queued", request.actor)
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
            *(seq, job_id, kind, Phase.of(state, stage), lease, attempts, run_after),
            json.decode(request, type=Request),
            json.decode(summary or b"{}", type=Summary),
        )
        for seq, job_id, kind, state, stage, lease, attempts, run_after, request, summary in rows
    ]


def parent(db: Database, seq: int) -> Parent:
    if found := parents(db, "seq = ?", seq):
        return found[0]
    raise pruned()


def pruned() -> KontextualError:
    hint = "`kontextual status` shows where its files stand."
    return KontextualError("job.not_found", "The job has ended, and has been pruned.", hint)


def parent_by_id(db: Database, job_id: str) -> Parent | None:
    return next(iter(parents(db, "id = ?", job_id)), None)


def unfinished(db: Database) -> list[Parent]:
    sql = "seq IN (SELECT seq FROM jobs WHERE parent IS NULL AND state IN ?) ORDER BY seq"
    return parents(db, sql, UNFINISHED)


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


def amend(db: Database, seq: int, request: Request) -> None:
    db.query("UPDATE jobs SET input = ? WHERE seq = ?", json.encode(request), seq)


def adopt(db: Database, seq: int, lease: int | None, run_after: float = 0) -> None:
    """Hand a job that stays running to another lease, or to none."""
    db.query("UPDATE jobs SET lease = ?, run_after = ? WHERE seq = ?", lease, run_after, seq)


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
