"""The files that were sent to the server. They are the workspace's own, so `erase` deletes them."""

from kontextual.ledger.drivers.database import Database


def note(db: Database, uri: str) -> None:
    with db.write():
        db.insert("uploads", [(uri,)])


def among(db: Database, uris: list[str]) -> list[str]:
    sql = "SELECT DISTINCT uri FROM uploads WHERE uri IN ? ORDER BY 1"
    return [uri for (uri,) in db.query(sql, uris)]
