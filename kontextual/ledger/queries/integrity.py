"""Check that the ledger is whole and agrees with itself."""

import hashlib
from collections.abc import Iterator

import msgspec

from kontextual.extraction.encoded import Encoded
from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import erasures, extractions, flows
from kontextual.ledger.queries.catalog import decode_copies
from kontextual.model.diagnostic import Diagnostic, diagnose
from kontextual.model.errors import KontextualError
from kontextual.model.uri import to_path
from kontextual.rules.validation import judge

_HINT = "Restore the workspace from a backup, or ingest again into a new one."
# Each query finds rows that must not exist.
_RULES = {
    "Asset {} lacks its current version": """SELECT id FROM assets a WHERE NOT EXISTS (
        SELECT 1 FROM versions v
        WHERE v.asset = a.seq AND v.version = a.version AND v.extraction = a.extraction)""",
    "Asset {} disagrees with the change feed": """SELECT id FROM assets a WHERE NOT EXISTS (
        SELECT 1 FROM changes c WHERE c.seq = a.change AND c.version = a.version
        AND (c.op = 'delete') = (a.uri IS NULL) AND (c.op = 'delete' OR c.copies = a.copies))""",
    "A version of asset {} lacks its document or receipt": """SELECT a.id FROM versions v
        JOIN assets a ON a.seq = v.asset LEFT JOIN extractions e ON e.seq = v.extraction
        LEFT JOIN batches b ON b.seq = v.batch WHERE e.body IS NULL OR b.seq IS NULL""",
    "Change {} refers to no version": """SELECT seq FROM changes c WHERE NOT EXISTS (
        SELECT 1 FROM versions v WHERE v.asset = c.asset AND v.version = c.version)""",
    "{} was ingested and has no asset": """SELECT s.uri FROM sources s
        LEFT JOIN assets a ON a.seq = s.asset
        WHERE verdict = 'succeeded' AND deleted IS NULL AND a.uri IS NULL""",
    "Asset {} has no source": """SELECT id FROM assets a WHERE uri IS NOT NULL AND NOT EXISTS (
        SELECT 1 FROM sources s WHERE s.uri = a.uri AND s.asset = a.seq AND deleted IS NULL)""",
    "{} was ingested and has no audience": """SELECT uri FROM sources
        WHERE verdict = 'succeeded' AND deleted IS NULL AND audience IS NULL""",
    "The count of assets is {}, which is wrong": """SELECT value FROM counters
        WHERE name = 'current assets' AND value <> (SELECT count(uri) FROM assets)""",
}


def verify(db: Database) -> Iterator[Diagnostic]:
    try:
        yield from (diagnose("workspace.damaged", f"{fault}.", _HINT) for fault in _faults(db))
        if db.count(erasures.UNSCRUBBED):
            message = "An erasure was interrupted, so free pages may still hold the file's words."
            yield diagnose("workspace.unscrubbed", message, "Run that `erase` again, or `prune`.")
        for name in flows.names(db):
            flows.definition(db, name)
            flows.work(db, name)
    except KontextualError as error:
        if error.diagnostic.retriable:
            raise
        yield error.diagnostic


def _faults(db: Database) -> Iterator[str]:
    yield from db.damage()
    for fault, sql in _RULES.items():
        yield from (fault.format(found) for (found,) in db.query(f"{sql} LIMIT 100"))
    rows = db.stream(
        """SELECT v.version, c.copies, e.summary, e.body FROM versions v
        JOIN assets a ON a.seq = v.asset JOIN changes c ON c.seq = a.change
        JOIN extractions e ON e.seq = v.extraction WHERE e.body IS NOT NULL"""
    )
    for version, copies, summary, body in rows:
        if not _is_sound(summary, body):
            yield f"Version {version} of {to_path(decode_copies(copies)[0].uri)} is damaged"


def _is_sound(summary: bytes, body: bytes) -> bool:
    try:
        made, encoded = extractions.summary(0, summary), extractions.unpack(body)
    except (KontextualError, msgspec.DecodeError):
        return False
    _, problems = judge(Encoded(encoded), made.sha256, made.size, has_members=True)
    return not problems and hashlib.sha256(encoded).hexdigest().startswith(made.document_hash)
