"""Run statements that are written once for both databases."""

from kontextual.ledger.drivers.database import Database

_WORDS = {
    "sqlite": {
        "key": "INTEGER PRIMARY KEY",
        "blob": "BLOB",
        "ordered_text": "TEXT",
        "clustered": "WITHOUT ROWID",
        "by_target": "(target)",
    },
    "postgresql": {
        "key": "BIGINT PRIMARY KEY",
        "blob": "BYTEA",
        "ordered_text": 'TEXT COLLATE "C"',
        "clustered": "",
        "by_target": "USING hash (target)",
    },
}


def run(db: Database, script: str, **words: str) -> None:
    """Statements end with `;`, and words in braces stand for what the databases spell apart."""
    for statement in script.format_map(_WORDS[db.dialect] | words).split(";"):
        if statement.strip():
            db.query(statement)
