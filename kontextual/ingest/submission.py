"""Accept a document that was made elsewhere as the reading of a source file."""

import contextlib
from codecs import BOM_UTF8

import msgspec
from msgspec import json

from kontextual.extraction.encoded import Encoded
from kontextual.extraction.source import Source
from kontextual.ingest.publisher import Publisher
from kontextual.ingest.validators import MissingValidators
from kontextual.jobs.context import Steps
from kontextual.jobs.runner import Runner
from kontextual.ledger.queries import children, jobs
from kontextual.ledger.queries.jobs import Parent
from kontextual.ledger.queries.leases import Lease
from kontextual.model.document import NormalizedDocument
from kontextual.model.errors import KontextualError
from kontextual.model.extraction import Extraction, Reading, Task
from kontextual.model.item import Item
from kontextual.model.job import Job, Request
from kontextual.model.phase import Phase
from kontextual.model.uri import to_path
from kontextual.plugin.routing import FINAL
from kontextual.rules.transitions import state_of_file
from kontextual.workers.reader import Reader


def submit(runner: Runner, request: Request, document: object) -> Job:
    """Run a job for the one file of the request. A refusal leaves its asset as it was."""
    context, db = runner.context, runner.context.db
    encoded = (
        document.removeprefix(BOM_UTF8) if isinstance(document, bytes) else json.encode(document)
    )
    item, result = _judge(Reader(context.registry, request.options), request.sources[0], encoded)
    result = MissingValidators(db, context.registry, request.options).refusal(item) or result

    def publish(_: Runner, job: Parent, lease: Lease) -> Steps:
        children.add(db, job, [item])
        [child] = children.claim(db, job, lease.seq, 1, lease.actor)
        publisher = Publisher(context, job, lease)
        reading = Reading(child.seq, item, extraction=result)
        if result.verdict == "succeeded":
            publisher.commit([(child, reading)])
        else:
            publisher.conclude([(child.job_id, reading)], {})
        job.attempts = 1
        jobs.enter(db, job, Phase.of(state_of_file(result.verdict)), lease.actor)
        yield from ()

    return runner.run_at_once("submit", request, publish)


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
    result = reader.accept(Encoded(encoded), Source(data, "", uri=uri))
    result.recipe = FINAL
    return item, result
