"""Erase a file that should never have been taken."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import assets, erasures, sources, uploads
from kontextual.ledger.queries.erasures import UNSCRUBBED, Traces
from kontextual.model.errors import KontextualError
from kontextual.model.upkeep import Erasure
from kontextual.model.uri import to_openable, to_path
from kontextual.upkeep.exclusive import exclusively


def plan(db: Database, uri: str, id_prefix: str) -> Erasure:
    with db.read():
        return _report(_trace(db, uri, id_prefix))


def erase(
    db: Database, uri: str, id_prefix: str, actor: str, forget: Callable[[dict[int, str]], None]
) -> Erasure:
    """`forget` removes assets, by number and id, from the index and from flows' records."""
    with exclusively(db, actor, plan(db, uri, id_prefix).uris) as job:
        traces = _trace(db, uri, id_prefix)
        erasures.erase(db, job, traces)
        forget(traces.assets)
    try:
        for upload in traces.uploads:
            _delete(upload)
            uploads.forget(db, upload)
    finally:
        scrub(db)
    return replace(_report(traces), done=True)


def is_unscrubbed(db: Database) -> bool:
    """Whether an erasure was killed between its commit and `scrub`."""
    return bool(db.count(UNSCRUBBED))


def scrub(db: Database) -> None:
    """Overwrite the deleted rows that the database's files still hold."""
    owed = db.count(UNSCRUBBED)
    db.scrub()
    with db.write():
        db.count(UNSCRUBBED, -min(owed, db.count(UNSCRUBBED)))


def _delete(upload: str) -> None:
    try:
        Path(to_openable(upload)).unlink(missing_ok=True)
    except OSError as error:
        path = to_path(upload)
        message = f"It is erased, but the upload {path} cannot be deleted: {error.strerror}."
        raise KontextualError("io.failed", message, "Delete that file yourself.") from error


def _trace(db: Database, uri: str, id_prefix: str) -> Traces:
    """A quarantined file has no asset, and yet its output is kept."""
    record = sources.records(db, [uri]).get(uri)
    if record and not record.asset_id:
        return erasures.trace(db, [uri], None)
    asset = assets.locate(db, uri, id_prefix)
    copies, _ = assets.place(db, asset)
    if record and copies and record.deleted is None and record.audience is None:
        return erasures.trace(db, [uri], None)  # It turned bad, and a copy carries its asset on.
    paths = [copy.uri for copy in copies] or sources.paths_of(db, asset)
    return erasures.trace(db, paths, asset)


def _report(traces: Traces) -> Erasure:
    return Erasure(
        uris=tuple(file.uri for file in traces.files),
        assets=len(traces.assets),
        versions=traces.versions,
        former=tuple(traces.former),
        copies=tuple(traces.copies),
        uploads=tuple(traces.uploads),
    )
