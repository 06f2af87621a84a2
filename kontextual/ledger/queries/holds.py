"""Missing files whose deletion waits for the user's word."""

from collections.abc import Collection

from kontextual.ledger.drivers.database import Database
from kontextual.model.uri import is_within


def with_sizes(db: Database, root: str, sizes: Collection[int]) -> list[str]:
    sql = """SELECT uri FROM sources s CROSS JOIN extractions e
        WHERE held IS NOT NULL AND e.seq = s.extraction AND size IN ?"""
    return [uri for (uri,) in db.query(sql, list(sizes)) if is_within(uri, root)] if sizes else []
