"""The ledger as 0.1.0 made it."""

from kontextual.ledger.drivers.database import Database
from kontextual.ledger.migrations.script import run

_WORDS = {
    "sqlite": {
        "uri_index": "UNIQUE INDEX sources_by_uri ON sources (uri)",
        "full_text": "VIRTUAL TABLE terms USING fts5(words, tokenize = 'ascii')",
    },
    "postgresql": {
        "uri_index": "INDEX sources_by_uri ON sources USING spgist (uri)",
        "full_text": """TABLE terms (rowid BIGINT PRIMARY KEY, words TSVECTOR NOT NULL);
            CREATE INDEX terms_by_word ON terms USING gin (words)""",
    },
}

# Blobs hold JSON, but for `body` and `content`, which are compressed with Zstandard.
_TABLES = """
    CREATE TABLE workspace (id TEXT NOT NULL, schema_version INTEGER NOT NULL);
    CREATE TABLE counters (name TEXT PRIMARY KEY, value BIGINT NOT NULL);

    CREATE TABLE jobs (
        seq {key}, id {ordered_text} NOT NULL UNIQUE, parent BIGINT, kind TEXT NOT NULL,
        state TEXT NOT NULL, input {blob} NOT NULL, stage TEXT, lease BIGINT,
        attempts INTEGER NOT NULL DEFAULT 0, run_after DOUBLE PRECISION NOT NULL DEFAULT 0,
        outcome TEXT, action TEXT, asset_id TEXT, version INTEGER, result {blob}
    );
    CREATE INDEX jobs_by_parent ON jobs (parent, state, seq);
    CREATE TABLE job_events (
        job BIGINT NOT NULL, transition BIGINT NOT NULL, PRIMARY KEY (job, transition)
    ) {clustered};
    CREATE TABLE transitions (
        seq {key}, state TEXT NOT NULL, time DOUBLE PRECISION NOT NULL, actor TEXT NOT NULL
    );
    CREATE TABLE job_paths (job {key}, content {blob} NOT NULL);
    CREATE TABLE listings (digest TEXT PRIMARY KEY, content {blob} NOT NULL);
    CREATE TABLE leases (seq {key}, job BIGINT NOT NULL, expires DOUBLE PRECISION NOT NULL);
    CREATE TABLE batches (
        seq {key}, id TEXT NOT NULL UNIQUE, job_id TEXT NOT NULL, correlation_id TEXT NOT NULL,
        actor TEXT NOT NULL, time DOUBLE PRECISION NOT NULL, files INTEGER NOT NULL
    );

    CREATE TABLE roots (
        digest TEXT PRIMARY KEY, uri TEXT NOT NULL, options {blob} NOT NULL, mounts {blob} NOT NULL
    );
    CREATE TABLE sources (
        seq {key}, uri {ordered_text} NOT NULL, member INTEGER NOT NULL, token TEXT NOT NULL,
        recipe TEXT NOT NULL, verdict TEXT NOT NULL, diagnostics {blob}, extraction BIGINT,
        asset BIGINT, job_id TEXT NOT NULL, deleted DOUBLE PRECISION, moved_to TEXT
    );
    CREATE {uri_index};
    CREATE INDEX sources_with_problems ON sources (verdict)
        WHERE verdict <> 'succeeded' AND deleted IS NULL;
    CREATE TABLE extractions (
        seq {key}, size BIGINT NOT NULL, prefix BIGINT NOT NULL, reusable INTEGER NOT NULL,
        summary {blob} NOT NULL, body {blob}
    );
    CREATE INDEX extractions_by_content ON extractions (size, prefix);

    CREATE TABLE assets (
        seq {key}, id {ordered_text} NOT NULL UNIQUE, version INTEGER NOT NULL,
        extraction BIGINT NOT NULL, stale INTEGER NOT NULL, copies {blob} NOT NULL,
        uri {ordered_text}, change BIGINT NOT NULL
    );
    CREATE INDEX assets_by_extraction ON assets (extraction);
    CREATE TABLE versions (
        asset BIGINT NOT NULL, version INTEGER NOT NULL, extraction BIGINT NOT NULL,
        batch BIGINT NOT NULL, connector TEXT NOT NULL, metadata {blob},
        PRIMARY KEY (asset, version)
    ) {clustered};
    CREATE TABLE changes (
        seq {key}, asset BIGINT NOT NULL, op TEXT NOT NULL, event TEXT NOT NULL,
        version INTEGER NOT NULL, stale INTEGER NOT NULL, copies {blob} NOT NULL,
        previous_uri TEXT, batch BIGINT NOT NULL
    );
    CREATE INDEX changes_by_asset ON changes (asset);
    CREATE TABLE links (asset BIGINT NOT NULL, target {ordered_text} NOT NULL);
    CREATE INDEX links_by_asset ON links (asset);
    CREATE INDEX links_by_target ON links {by_target};

    CREATE TABLE passages (
        seq {key}, asset BIGINT NOT NULL, media_type TEXT NOT NULL, content {blob} NOT NULL
    );
    CREATE INDEX passages_by_asset ON passages (asset);
    CREATE {full_text};

    CREATE TABLE flow_definitions (
        flow TEXT NOT NULL, revision INTEGER NOT NULL, envelope {blob} NOT NULL,
        PRIMARY KEY (flow, revision)
    );
    CREATE TABLE flow_entries (address TEXT PRIMARY KEY, flow TEXT NOT NULL, entry {blob} NOT NULL);
    CREATE TABLE flow_receipts (
        address TEXT NOT NULL, publication TEXT NOT NULL, flow TEXT NOT NULL,
        receipt {blob} NOT NULL, time DOUBLE PRECISION NOT NULL, PRIMARY KEY (address, publication)
    );
    CREATE TABLE flow_work (
        flow TEXT NOT NULL, kind TEXT NOT NULL, envelope {blob} NOT NULL, PRIMARY KEY (flow, kind)
    );
    CREATE TABLE flow_content (
        flow TEXT NOT NULL, locator TEXT NOT NULL, content {blob} NOT NULL,
        PRIMARY KEY (flow, locator)
    )
"""


def apply(db: Database) -> None:
    run(db, _TABLES, **_WORDS[db.dialect])
