"""The number of files under each folder, and which files were sent to the server."""

from kontextual.ledger.drivers.database import Database
from kontextual.ledger.migrations.script import run
from kontextual.ledger.queries import tallies

_TABLES = """
    CREATE TABLE tallies (
        folder TEXT NOT NULL, verdict TEXT NOT NULL, files BIGINT NOT NULL,
        PRIMARY KEY (folder, verdict)
    ) {clustered};
    CREATE TABLE uploads (uri {ordered_text} NOT NULL)
"""


def apply(db: Database) -> None:
    run(db, _TABLES)
    tallies.recount(db)
