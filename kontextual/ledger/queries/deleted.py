"""The deletions that a flow has yet to hand on, whichever job made them."""

from collections.abc import Iterable, Iterator

from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries.places import span
from kontextual.model.progress import Address
from kontextual.model.uri import as_folder


def within(db: Database, scopes: Iterable[str], since: float) -> Iterator[str]:
    """The URI of each file deleted since then that is, or lies under, one of the scopes."""
    sql = "SELECT uri FROM sources WHERE deleted >= ? AND member = 0 AND "
    for scope in scopes:
        rows = db.query(sql + "uri = ?", since, scope)
        rows += db.query(sql + "uri >= ? AND uri < ?", since, *span(as_folder(scope)))
        yield from (uri for (uri,) in rows)


def was_delivered(db: Database, address: Address, job_id: str) -> bool:
    """Whether the job was a batch of this flow that has reached its sink."""
    sql = "SELECT 1 FROM flow_receipts WHERE address = ? AND publication = ?"
    return bool(db.query(sql, address.key, job_id))
