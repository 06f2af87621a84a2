"""The index of passages and the cache of vectors. The old index is dropped, and is built again."""

from kontextual.ledger.drivers.database import Database
from kontextual.ledger.migrations.script import run

_WORDS = {
    "sqlite": {"terms": "CREATE VIRTUAL TABLE terms USING fts5(words, tokenize = 'ascii')"},
    "postgresql": {
        "terms": """
        CREATE TABLE terms (rowid BIGINT PRIMARY KEY, words TSVECTOR NOT NULL, line TEXT NOT NULL);
        CREATE INDEX terms_by_word ON terms USING gin (words);
        CREATE TABLE keywords (
            passage BIGINT PRIMARY KEY, asset BIGINT NOT NULL, terms TEXT[] COLLATE "C" NOT NULL
        );
        CREATE INDEX keywords_by_asset ON keywords (asset);
        CREATE INDEX keywords_by_term ON keywords USING gin (terms);
        CREATE TABLE vocabulary (term TEXT COLLATE "C" PRIMARY KEY, passages BIGINT NOT NULL)"""
    },
}

# A row of `indexed` with no version stands for an asset that was taken out.
_TABLES = """
    DROP TABLE passages;
    DROP TABLE terms;
    DELETE FROM counters WHERE name = 'indexed cursor';
    CREATE INDEX copies_by_asset ON sources (asset) WHERE audience IS NOT NULL;
    CREATE INDEX copies_by_audience ON sources (audience, asset) WHERE audience IS NOT NULL;

    CREATE TABLE indexed (
        asset {key}, revision BIGINT NOT NULL UNIQUE, version INTEGER, name TEXT, message_id TEXT
    );
    CREATE INDEX indexed_mails ON indexed (message_id) WHERE message_id IS NOT NULL;
    CREATE TABLE parts (seq {key}, asset BIGINT NOT NULL, content {blob} NOT NULL);
    CREATE INDEX parts_by_asset ON parts (asset);
    CREATE TABLE passages (
        seq {key}, asset BIGINT NOT NULL, digest {ordered_text} NOT NULL, quotes TEXT,
        content {blob} NOT NULL
    );
    CREATE INDEX passages_by_asset ON passages (asset, digest);
    CREATE INDEX passages_by_digest ON passages (digest);
    {terms};

    CREATE TABLE models (
        seq {key}, name TEXT NOT NULL, weights TEXT NOT NULL, dimension INTEGER NOT NULL,
        embedded BIGINT NOT NULL, UNIQUE (name, weights)
    );
    CREATE TABLE vectors (
        seq {key}, model BIGINT NOT NULL REFERENCES models, digest {ordered_text} NOT NULL,
        vector {blob} NOT NULL, UNIQUE (model, digest)
    )
"""


def apply(db: Database) -> None:
    run(db, _TABLES, **_WORDS[db.dialect])
