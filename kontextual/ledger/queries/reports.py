"""Reports on jobs: status, counts and the outcome of each file."""

from collections.abc import Iterator
from itertools import islice

from msgspec import json
from msgspec.structs import replace

from kontextual.ledger.drivers.database import Database, Row
from kontextual.ledger.queries import children, jobs, roots, sources
from kontextual.ledger.queries.children import IS_MEMBER, Detail
from kontextual.ledger.queries.jobs import Parent
from kontextual.ledger.queries.sources import Record
from kontextual.model.diagnostic import diagnose, valid
from kontextual.model.job import Counts, Event, Job, Outcome, Retry, State, moment
from kontextual.model.passage import IndexStatus
from kontextual.model.phase import Phase
from kontextual.model.status import Status
from kontextual.rules.transitions import RETRYABLE, UNFINISHED

SHOWN = 100
SPENT = "microseconds of "  # With an extractor's name, the counter of its time.
UNCHANGED = diagnose("source.unchanged", "It has not changed.", severity="info")
_BAD: list[State] = ["failed", "quarantined"]
_ENDED = ["completed", *RETRYABLE]
# The condition of the index `jobs_of_note`, which serves only a query that spells it alike.
_OF_NOTE = f"""state = 'completed'
    AND (result IS NOT NULL OR outcome <> 'succeeded' OR action = 'moved' OR {IS_MEMBER})"""
_CHILD = "SELECT id, state, stage, uri, outcome, action, asset_id, version, result FROM jobs"


def status(db: Database, seq: int) -> Job:
    with db.read():
        return _status(db, seq)


def _status(db: Database, seq: int) -> Job:
    sql = "SELECT id, parent, state, stage, attempts, run_after FROM jobs WHERE seq = ?"
    if not (rows := db.query(sql, seq)):
        raise jobs.pruned()
    [(job_id, above, state, stage, attempts, run_after)] = rows
    job = jobs.parent(db, above or seq)
    request, summary = job.request, job.summary
    if above:
        [own] = items(db, seq)
        counts, members = _tally(_grouped(db, "seq = ? AND state IN ?", seq, _ENDED), Counts())
        inputs, diagnostics = (own.uri,), own.diagnostics
    else:
        counts, members = totals(db, job)
        inputs, diagnostics = request.sources, tuple(summary.diagnostics)  # type: ignore[assignment]
    which = "seq = ?" if above else f"parent = ? AND NOT {IS_MEMBER}"
    sql = f"""SELECT asset_id FROM jobs WHERE {which}
        AND state = 'completed' AND outcome = 'succeeded' LIMIT {SHOWN}"""
    events = db.query(
        """SELECT state, time, actor FROM job_events JOIN transitions t ON t.seq = transition
        WHERE job = ? ORDER BY transition""",
        seq,
    )
    has_problems = counts.failed or counts.quarantined
    return Job(
        job_id=job_id,
        correlation_id=request.correlation_id,
        state=state,
        actor=request.actor,
        counts=counts,
        kind="file" if above else job.kind,
        stage=Phase.of(state, stage).shown_stage,
        parent_id=job.job_id if above else None,
        flow=request.flow,
        sources=inputs,
        options=request.options,
        members=members,
        held_deletions=0 if above else summary.held,
        diagnostics=diagnostics,
        failures=tuple(islice(items(db, seq, problems=True), SHOWN)) if has_problems else (),
        assets=tuple(asset_id for (asset_id,) in db.query(sql, seq)),
        retry=Retry(
            possible=state in RETRYABLE and job.kind != "submit",
            attempts=attempts,
            max_attempts=request.options.attempts,
            next_attempt_at=moment(run_after) if state == "retried" and run_after else None,
        ),
        created_at=moment(events[0][1]),
        events=tuple(Event(state, moment(time), actor) for state, time, actor in events),
    )


def totals(db: Database, job: Parent) -> tuple[Counts, Counts]:
    """The counts of a parent's files, and of the members inside them."""
    summary = job.summary
    if summary.counts and summary.members:
        return summary.counts, summary.members
    # Most files simply succeed, and an index gives their number without a look at their rows.
    noted = _grouped(db, f"parent = ? AND {_OF_NOTE}", job.seq, member=IS_MEMBER)
    plain = children.count(db, job.seq, ["completed"]) - sum(row[-1] for row in noted)
    counts = replace(summary.unchanged, deleted=summary.deleted)
    counts.succeeded += plain
    bad = _grouped(db, "parent = ? AND state IN ?", job.seq, list(RETRYABLE), member=IS_MEMBER)
    return _tally(noted + bad, counts)


def _grouped(db: Database, where: str, *values: object, member: str = "0") -> list[Row]:
    """Jobs with the same end, whether they count as a `member`, and their number."""
    sql = f"SELECT state, outcome, action, result, {member}, count(*) FROM jobs WHERE {where}"
    return db.query(f"{sql} GROUP BY 1, 2, 3, 4, 5", *values)


def _tally(groups: list[Row], counts: Counts) -> tuple[Counts, Counts]:
    members = Counts()
    for state, outcome, action, result, is_member, amount in groups:
        own = members if is_member else counts
        own.add(outcome if state == "completed" else state, amount)
        own.moved += amount * (action == "moved")
        if result:
            detail = json.decode(result, type=Detail)
            own.new_problems += amount * detail.new_problem
            if state == "failed" and any(found.retriable for found in detail.diagnostics):
                own.retriable += amount
            for name in Counts.__struct_fields__ if detail.members else ():
                members.add(name, amount * getattr(detail.members, name))
    return counts, members


def items(db: Database, seq: int, *, problems: bool = False) -> Iterator[Outcome]:
    """The outcome of each of a job's files, or of the failed and quarantined ones."""
    if db.value("SELECT parent FROM jobs WHERE seq = ?", seq):
        [own] = map(_outcome, db.query(f"{_CHILD} WHERE seq = ?", seq))
        yield from [own] if own.outcome in _BAD or not problems else []
        return
    job = jobs.parent(db, seq)
    for state in _BAD if problems else [*_BAD, "completed", "canceled", *UNFINISHED]:
        last = 0
        page = f"""{_CHILD.replace("SELECT", "SELECT seq,")}
            WHERE parent = ? AND state = ? AND seq > ? AND NOT {IS_MEMBER}"""
        while rows := db.query(f"{page} ORDER BY seq LIMIT 1000", seq, state, last):
            yield from (_outcome(row[1:]) for row in rows)
            last = rows[-1][0]
    known = job.summary.unchanged
    for digest in job.summary.pages if known.failed or known.quarantined or not problems else ():
        listed = sources.load_page(db, digest)
        for uri, verdict, diagnostics in listed.others:
            if verdict in _BAD or not problems:
                yield Outcome(uri, verdict, diagnostics)
        for record in [] if problems else sources.of_page(db, listed):
            yield Outcome(record.uri, "skipped", (UNCHANGED,), "unchanged", record.asset_id)


def remarks(db: Database, seq: int) -> Iterator[Outcome]:
    """The files that were read and have a diagnostic, and then the problem files."""
    sql = f"""{_CHILD} WHERE parent = ? AND state = 'completed' AND result IS NOT NULL
        AND NOT {IS_MEMBER} ORDER BY seq"""
    yield from map(_outcome, db.stream(sql, seq))
    yield from items(db, seq, problems=True)


def _outcome(row: Row) -> Outcome:
    job_id, state, stage, uri, outcome, action, asset_id, version, result = row
    if state == "canceled":
        return Outcome(uri, state, job_id=job_id)
    diagnostics = json.decode(result, type=Detail).diagnostics if result and not stage else ()
    if state in UNFINISHED:
        return Outcome(uri, "pending", diagnostics, job_id=job_id)
    if action == "unchanged" and outcome == "skipped":
        diagnostics = (UNCHANGED, *diagnostics)
    return Outcome(uri, outcome, diagnostics, action, asset_id, version, job_id)


def outcome_of(record: Record, whole: bool = True) -> Outcome:
    """A path's last outcome. Unless `whole`, it names no job and gives no traceback."""
    asset_id = record.asset_id if record.audience is not None else None
    found = record.diagnostics if whole else (replace(d, trace=None) for d in record.diagnostics)
    job_id = record.job_id if whole else None
    return Outcome(record.uri, record.verdict, tuple(found), asset_id=asset_id, job_id=job_id)


def overview(db: Database, index: IndexStatus) -> Status:
    verdicts = ("succeeded", "skipped", "failed", "quarantined")
    counters: dict[str, int] = dict(db.query("SELECT name, value FROM counters ORDER BY name"))
    unfinished, bad = jobs.unfinished(db), "problem IS NOT NULL AND deleted IS NULL"
    known = roots.load(db)
    last = db.value("SELECT max(seq) FROM jobs WHERE parent IS NULL")
    return Status(
        workspace=valid(db.location),
        sources=tuple(known),
        source_faults={uri: root.fault for uri, root in known.items() if root.fault},
        assets=counters.get("current assets", 0),
        stale=counters.get("stale assets", 0),
        files={verdict: counters.get(f"{verdict} files", 0) for verdict in verdicts},
        cursor=counters.get("changes", 0),
        index=index,
        unfinished_jobs=len(unfinished),
        last_job=last and status(db, last),
        problems=tuple(
            Outcome(record.uri, record.verdict, record.diagnostics, job_id=record.job_id)
            for record in sources.select(db, f"{bad} LIMIT {SHOWN}")
        ),
        causes=dict(db.query(f"SELECT problem, count(*) FROM sources WHERE {bad} GROUP BY 1")),
        held_deletions=db.value("SELECT count(*) FROM sources WHERE held IS NOT NULL"),
        queued_files=sum(children.count(db, job.seq, UNFINISHED) for job in unfinished),
        seconds={
            name.removeprefix(SPENT): value / 1e6
            for name, value in counters.items()
            if name.startswith(SPENT)
        },
    )
