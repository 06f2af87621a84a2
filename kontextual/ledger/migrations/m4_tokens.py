"""The tokens of the server's readers."""

from kontextual.ledger.drivers.database import Database
from kontextual.ledger.migrations.script import run

_TABLES = """
    CREATE TABLE tokens (
        id TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, digest TEXT NOT NULL,
        principals {blob} NOT NULL, created DOUBLE PRECISION NOT NULL
    )
"""


def apply(db: Database) -> None:
    run(db, _TABLES)
