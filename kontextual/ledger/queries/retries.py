"""What users ask of jobs that exist: to stop, and to run again."""

from collections.abc import Sequence

from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import children, jobs, reports
from kontextual.ledger.queries.places import all_of, within
from kontextual.model.diagnostic import Diagnostic
from kontextual.model.errors import KontextualError
from kontextual.model.job import State, Summary
from kontextual.model.phase import Phase
from kontextual.model.uri import MEMBER
from kontextual.rules.transitions import RETRYABLE


def cancel(db: Database, job_id: str, actor: str, why: Diagnostic | None = None) -> None:
    with db.write():
        seq, above = jobs.locate(db, job_id)
        job = jobs.parent(db, above or seq)
        if job.phase.is_in_doubt:
            raise KontextualError(
                "job.in_doubt",
                f"Job {job.job_id} has sent a publication whose outcome is not yet known.",
                "`kontextual flow run` asks the sink and resolves it.",
            )
        if not jobs.transition(db, [seq], Phase.CANCELED, actor):
            raise _wrong_state(db, seq, "canceled")
        children.cancel_all(db, seq, actor)
        if job.kind == "flow":
            for part in jobs.unfinished(db):
                if part.kind == "ingest" and part.request.flow == job.request.flow:
                    cancel(db, part.job_id, actor)
        if above:
            db.query("UPDATE jobs SET result = NULL WHERE seq = ?", seq)
        elif why or job.kind == "ingest":
            job.summary.diagnostics += [why] if why else []
            if job.kind == "ingest":
                job.summary.counts, job.summary.members = reports.totals(db, job)
            jobs.save(db, job)


def retry(db: Database, seqs: Sequence[int], actor: str) -> dict[int, Phase]:
    """Queue jobs again. Gives the parents that must run for them, with the phase that each had.

    A parent lists its sources anew, so that what it had found unchanged and bad is tried too.
    """
    parents: dict[int, Phase] = {}
    whole: set[int] = set()
    sql = "SELECT seq, parent, state FROM jobs WHERE seq IN ? ORDER BY seq"
    for seq, above, state in db.query(sql, list(seqs)):
        if above in whole:
            continue
        job = jobs.parent(db, above or seq)
        if state not in RETRYABLE or job.kind == "submit":
            raise _wrong_state(db, seq, "retried")
        files = [seq] if above else children.in_states(db, seq, RETRYABLE)
        jobs.transition(db, files, Phase.RETRIED, actor, attempts=0, run_after=0, outcome="retried")
        parents.setdefault(job.seq, job.phase)
        if not above:
            whole.add(seq)
        if job.state in RETRYABLE:
            job.attempts, job.summary.counts = 0, None
            job.summary = Summary() if job.kind == "flow" else job.summary
            job.summary.retries_known |= not above
            for_files = Phase.REDO if job.phase.saw_its_end else Phase.INTERRUPTED
            jobs.enter(db, job, for_files if above else Phase.RETRIED, actor, run_after=0)
    return parents


def retryable_in(db: Database, state: State) -> list[int]:
    """The jobs in a state that can run again. A file's counts only while it is its newest."""
    sql = """SELECT j.seq FROM jobs j LEFT JOIN jobs p ON p.seq = j.parent
        LEFT JOIN sources s ON s.uri = j.uri
        WHERE j.state = ? AND coalesce(p.kind, j.kind) <> 'submit'
        AND (s.job_id IS NULL OR s.job_id = p.id OR j.state = 'canceled')"""
    return [seq for (seq,) in db.query(sql, state)]


def files_with(db: Database, verdict: str | None, code: str | None, path: str | None) -> list[str]:
    """The files that have such a problem, themselves or in a member, and no job on the way."""
    where, values = all_of(
        ("problem IS NOT NULL AND deleted IS NULL", []),
        ("verdict = ?", [verdict]) if verdict else None,
        ("problem = ?", [code]) if code else None,
        within("uri", path) if path else None,
    )
    rows = db.query(f"SELECT uri FROM sources WHERE {where}", *values)
    files = {uri.partition(MEMBER)[0] for (uri,) in rows}
    return sorted(files.difference(children.unfinished_for(db, list(files))))


def _wrong_state(db: Database, seq: int, wanted: State) -> KontextualError:
    [(job_id, state, kind)] = db.query("SELECT id, state, kind FROM jobs WHERE seq = ?", seq)
    hint = "Submit the result again." if kind == "submit" else None
    return KontextualError(
        "job.wrong_state", f"Job {job_id} is {state}, so it cannot be {wanted}.", hint
    )
