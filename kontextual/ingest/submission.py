"""Accept a document that was made elsewhere as the reading of a source file."""

import contextlib
from codecs import BOM_UTF8

import msgspec
from msgspec import json

from kontextual.extraction.source import Source
from kontextual.ingest.publisher import Publisher
from kontextual.jobs.context import Context
from kontextual.ledger.queries import extractions, jobs, reports
from kontextual.ledger.queries.jobs import Detail
from kontextual.ledger.queries.leases import Lease
from kontextual.model.document import NormalizedDocument
from kontextual.model.errors import KontextualError
from kontextual.model.extraction import Extraction, Reading, Task
from kontextual.model.item import Item
from kontextual.model.job import Request
from kontextual.model.uri import to_path
from kontextual.plugin.routing import FINAL
from kontextual.rules.transitions import state_of_file
from kontextual.workers.reader import Reader


def submit(context: Context, request: Request, document: object) -> int:
    """Run a job for the one file of the request. A refusal leaves its asset as it was."""
    db, actor = context.db, request.actor
    encoded = (
        document.removeprefix(BOM_UTF8) if isinstance(document, bytes) else json.encode(document)
    )
    item, result = _judge(Reader(context.registry, request.options), request.sources[0], encoded)
    with contextlib.ExitStack() as after, db.write():
        job = jobs.submit(db, "submit", request)
        lease = Lease(db, job.seq, context.lease, actor)
        after.callback(lease.end)
        jobs.transition(db, [job.seq], "running", actor, lease=lease.seq)
        jobs.add_children(db, job, [item])
        [child] = jobs.claim_children(db, job, lease.seq, 1, actor)
        state = state_of_file(result.verdict)
        if state == "completed":
            extractions.store(db, [result])
            batch = [(child.job_id, Reading(child.seq, item, extraction=result))]
            Publisher(db, context.registry, job, lease).publish(job.job_id, batch, {})
        else:
            detail = json.encode(Detail(result.diagnostics, new_problem=True))
            jobs.note_results(db, [(state, None, None, None, detail, child.seq)])
            jobs.transition(db, [child.seq], state, actor)
        job.attempts = 1
        job.summary.counts, job.summary.members = reports.totals(db, job)
        jobs.save(db, job)
        jobs.transition(db, [job.seq], state, actor)
    return job.seq


def _judge(reader: Reader, uri: str, encoded: bytes) -> tuple[Item, Extraction]:
    fetched = reader.fetch(Task(0, Item(uri, "", 0)))
    if isinstance(fetched, Extraction):
        cause = fetched.diagnostics[0]
        if cause.code == "source.vanished":
            raise KontextualError("source.not_found", f"{to_path(uri)} is no file.", "Check it.")
        raise KontextualError(cause.code, f"{to_path(uri)}: {cause.message}", cause.hint)
    data, item = fetched
    if len(data) > reader.options.max_size:
        message = f"{to_path(uri)} is larger than {reader.options.max_size:,} bytes (max_size)."
        raise KontextualError("source.too_large", message)
    with contextlib.suppress(msgspec.DecodeError, RecursionError, UnicodeError):  # Judged below.
        encoded = json.encode(json.decode(encoded, type=NormalizedDocument))
    result = reader.accept(encoded, Source(data, "", uri=uri))
    result.recipe = FINAL
    return item, result
