"""The files that were sent to the server. They are the workspace's own, so `erase` deletes them."""

from kontextual.ledger.drivers.database import Database


def note(db: Database, uri: str) -> None:
    with db.write():
        db.insert("uploads", [(uri,)])


def among(db: Database, uris: list[str]) -> list[str]:
    sql = "SELECT DISTINCT uri FROM uploads WHERE uri IN ? ORDER BY 1"
    return [uri for (uri,) in db.query(sql, uris)]


def forget(db: Database, uri: str) -> None:
    """Once it is deleted, so that a file which someone puts in its place is not taken for it."""
    with db.write():
        db.query("DELETE FROM uploads WHERE uri = ?", uri)
