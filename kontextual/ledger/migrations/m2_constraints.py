"""Constraints for what only code held, and columns for what lists are filtered by.

SQLite cannot add a constraint to a table, so each table is made anew and filled from the old one.
"""

import hashlib
from collections.abc import Callable, Iterator
from typing import Any

from msgspec import json

from kontextual.ledger.drivers.database import Database, Row
from kontextual.ledger.migrations.script import run

_PAGE = 5000
_REMADE = ("jobs", "leases", "sources", "assets", "versions", "changes", "links")
_INDEXES = (
    *("jobs_by_parent", "sources_by_uri", "sources_with_problems", "assets_by_extraction"),
    *("changes_by_asset", "links_by_asset", "links_by_target"),
)
_WORDS = {
    "sqlite": {
        "jobs_by_uri": "(uri)",
        "one_source": "CREATE UNIQUE INDEX sources_by_uri ON sources (uri)",
    },
    "postgresql": {
        # A B-tree refuses long values. These take them, and still find all under a prefix.
        "jobs_by_uri": "USING spgist (uri)",
        "one_source": """ALTER TABLE sources
            ADD CONSTRAINT sources_by_uri EXCLUDE USING spgist (uri WITH =);
            CREATE INDEX sources_in_order ON sources (left(uri, 2000))""",
    },
}

# Choices are spelled with OR, as SQLite would build a table for an IN list for every row.
_TABLES = """
    CREATE TABLE jobs (
        seq {key}, id {ordered_text} NOT NULL UNIQUE, parent BIGINT REFERENCES jobs,
        kind TEXT NOT NULL, state TEXT NOT NULL, stage TEXT, uri {ordered_text},
        created DOUBLE PRECISION NOT NULL, input {blob} NOT NULL, lease BIGINT,
        attempts INTEGER NOT NULL DEFAULT 0, run_after DOUBLE PRECISION NOT NULL DEFAULT 0,
        outcome TEXT, action TEXT, asset_id TEXT, version INTEGER, result {blob},
        CONSTRAINT file_or_request CHECK (
            kind = 'file' AND parent IS NOT NULL AND uri IS NOT NULL
            OR parent IS NULL AND uri IS NULL
                AND (kind = 'ingest' OR kind = 'submit' OR kind = 'flow' OR kind = 'upkeep')
        ),
        CONSTRAINT known_phase CHECK (CASE WHEN stage IS NULL
            THEN state = 'queued' OR state = 'running' OR state = 'completed' OR state = 'failed'
                OR state = 'quarantined' OR state = 'retried' OR state = 'canceled'
                OR state = 'partially_completed'
            ELSE state = 'queued' AND stage = 'due' OR state = 'failed' AND stage = 'aborted'
                OR state = 'retried' AND (stage = 'interrupted' OR stage = 'redo')
                OR state = 'running' AND (stage = 'prepared' OR stage = 'listing'
                    OR stage = 'extracting' OR stage = 'redoing' OR stage = 'publishing'
                    OR stage = 'reconciling')
        END),
        CONSTRAINT leased_while_running CHECK (lease IS NULL OR state = 'running')
    );
    CREATE TABLE job_sources (
        job BIGINT NOT NULL REFERENCES jobs ON DELETE CASCADE, uri {ordered_text} NOT NULL
    );
    CREATE TABLE leases (
        seq {key}, job BIGINT NOT NULL REFERENCES jobs, expires DOUBLE PRECISION NOT NULL
    );

    CREATE TABLE sources (
        seq {key}, uri {ordered_text} NOT NULL, member INTEGER NOT NULL, token TEXT NOT NULL,
        recipe TEXT NOT NULL, verdict TEXT NOT NULL, diagnostics {blob}, extraction BIGINT,
        asset BIGINT, job_id TEXT NOT NULL, deleted DOUBLE PRECISION, moved_to TEXT,
        problem TEXT, audience BIGINT, held DOUBLE PRECISION,
        CONSTRAINT problem_has_a_code CHECK (CASE WHEN problem IS NULL
            THEN verdict = 'succeeded' OR verdict = 'skipped'
            ELSE verdict = 'failed' OR verdict = 'quarantined'
        END),
        CONSTRAINT copy_is_live CHECK (audience IS NULL OR asset IS NOT NULL AND deleted IS NULL),
        CONSTRAINT held_is_live CHECK (held IS NULL OR deleted IS NULL)
    );
    CREATE TABLE audiences (
        principal TEXT NOT NULL, audience BIGINT NOT NULL, PRIMARY KEY (principal, audience)
    ) {clustered};
    CREATE TABLE erasures (
        uri {ordered_text} NOT NULL, sha256 TEXT NOT NULL, actor TEXT NOT NULL,
        time DOUBLE PRECISION NOT NULL
    );
    ALTER TABLE roots ADD COLUMN validators {blob};
    ALTER TABLE roots ADD COLUMN files_before BIGINT;
    ALTER TABLE roots ADD COLUMN scanned DOUBLE PRECISION;
    ALTER TABLE roots ADD COLUMN fault {blob};

    CREATE TABLE assets (
        seq {key}, id {ordered_text} NOT NULL UNIQUE, version INTEGER NOT NULL CHECK (version > 0),
        extraction BIGINT NOT NULL REFERENCES extractions, stale INTEGER NOT NULL,
        copies {blob} NOT NULL, uri {ordered_text}, change BIGINT NOT NULL,
        media_type TEXT NOT NULL,
        CONSTRAINT current_has_copies CHECK ((uri IS NULL) = (length(copies) = 2))
    );
    CREATE TABLE versions (
        asset BIGINT NOT NULL REFERENCES assets, version INTEGER NOT NULL,
        extraction BIGINT NOT NULL, batch BIGINT NOT NULL, connector TEXT NOT NULL, metadata {blob},
        modified DOUBLE PRECISION, PRIMARY KEY (asset, version)
    ) {clustered};
    CREATE TABLE changes (
        seq {key}, asset BIGINT NOT NULL REFERENCES assets, op TEXT NOT NULL, event TEXT NOT NULL,
        version INTEGER NOT NULL, stale INTEGER NOT NULL, copies {blob} NOT NULL,
        previous_uri TEXT, batch BIGINT NOT NULL,
        CONSTRAINT known_operation CHECK (op = 'upsert' OR op = 'move' OR op = 'delete')
    );
    CREATE TABLE links (asset BIGINT NOT NULL REFERENCES assets, target {ordered_text} NOT NULL)
"""
_PLAIN_COPIES = """
    INSERT INTO leases SELECT * FROM old_leases WHERE job IN (SELECT seq FROM jobs);
    INSERT INTO versions SELECT *, NULL FROM old_versions;
    INSERT INTO changes SELECT * FROM old_changes;
    INSERT INTO links SELECT * FROM old_links
"""
_NEW_INDEXES = """
    CREATE INDEX jobs_by_parent ON jobs (parent, state, seq);
    CREATE INDEX jobs_by_uri ON jobs {jobs_by_uri};
    CREATE INDEX requests_in_order ON jobs (seq) WHERE parent IS NULL;
    CREATE INDEX jobs_gone_wrong ON jobs (state, seq) WHERE state = 'failed'
        OR state = 'quarantined' OR state = 'canceled' OR state = 'partially_completed';
    CREATE INDEX jobs_of_note ON jobs (parent, state) WHERE state = 'completed' AND (
        result IS NOT NULL OR outcome <> 'succeeded' OR action = 'moved'
        OR replace(uri, '!/', '') <> uri
    );
    CREATE INDEX job_sources_by_job ON job_sources (job);
    {one_source};
    CREATE INDEX sources_by_problem ON sources (problem, seq)
        WHERE problem IS NOT NULL AND deleted IS NULL;
    CREATE INDEX sources_held ON sources (seq) WHERE held IS NOT NULL;
    CREATE INDEX assets_by_extraction ON assets (extraction);
    CREATE INDEX changes_by_asset ON changes (asset);
    CREATE INDEX links_by_asset ON links (asset);
    CREATE INDEX links_by_target ON links {by_target}
"""


def apply(db: Database) -> None:
    for index in _INDEXES:
        db.query(f"DROP INDEX {index}")
    for table in _REMADE:
        db.query(f"ALTER TABLE {table} RENAME TO old_{table}")
    run(db, _TABLES)
    created = """(SELECT min(time) FROM job_events JOIN transitions t ON t.seq = transition
        WHERE job = old.seq)"""
    _fill(db, "jobs", f"old.*, {created} FROM old_jobs old", _job)
    with_content = "old.*, summary FROM old_assets old JOIN extractions e ON e.seq = extraction"
    _fill(db, "assets", with_content, _asset)
    _fill(db, "sources", "old.* FROM old_sources old", _source)
    run(db, _PLAIN_COPIES)
    validators = _note_requests(db)
    for table in _REMADE:
        db.query(f"DROP TABLE old_{table}")
    run(db, _NEW_INDEXES, **_WORDS[db.dialect])
    _note_validators(db, validators)
    for rows in _pages(db, "seq, copies FROM assets old"):
        copies = [copy["uri"] for _, encoded in rows for copy in json.decode(encoded)]
        # Who may read them is unknown, which is the audience 0, until the next scan.
        db.query("UPDATE sources SET audience = 0 WHERE uri IN ? AND deleted IS NULL", copies)


def _pages(db: Database, select: str) -> Iterator[list[Row]]:
    last = 0
    while rows := db.query(f"SELECT {select} WHERE old.seq > ? ORDER BY 1 LIMIT {_PAGE}", last):
        yield rows
        last = rows[-1][0]


def _fill(db: Database, table: str, select: str, convert: Callable[[Row], Row]) -> None:
    for rows in _pages(db, select):
        db.insert(table, list(map(convert, rows)))


def _job(row: Row) -> Row:
    seq, job_id, parent, kind, state, given, stage, lease, *rest, created = row
    uri = json.decode(given)[0] if parent else None
    if kind == "ingest":
        stage = _stage(state, stage, json.decode(rest[-1] or b"{}").get("is_closed", False))
    elif state != "running":
        stage = None
    lease = lease if state == "running" else None
    return seq, job_id, parent, kind, state, stage, uri, created or 0, given, lease, *rest


def _stage(state: str, stage: str | None, is_closed: bool) -> str | None:
    """An ingestion's stage now says too whether its deletions are dealt with."""
    redo = is_closed and stage == "extracting"
    return {
        "queued": stage and "due",
        "running": "redoing" if redo else stage,
        "retried": "redo" if redo else stage and "interrupted",
        "failed": None if is_closed else "aborted",
    }.get(state)


def _asset(row: Row) -> Row:
    return *row[:-1], json.decode(row[-1]).get("media_type", "")


def _source(row: Row) -> Row:
    is_bad = row[5] in ("failed", "quarantined")
    return *row, json.decode(row[6])[0]["code"] if is_bad else None, None, None


def _note_requests(db: Database) -> dict[str, str]:
    """Fill `job_sources`. Gives each validator that a request names, by its mark in recipes."""
    names = {}
    for rows in _pages(db, "seq, input FROM (SELECT * FROM jobs WHERE parent IS NULL) old"):
        requests: list[tuple[int, Any]] = [(seq, json.decode(given)) for seq, given in rows]
        db.insert("job_sources", [(seq, uri) for seq, r in requests for uri in r["sources"]])
        for plugin in (plugin for _, request in requests for plugin in request.get("plugins", ())):
            if plugin.startswith("validator "):
                names[_mark(plugin)] = plugin.removeprefix("validator ")
    return names


def _note_validators(db: Database, names: dict[str, str]) -> None:
    """Requests may have been pruned, but recipes mark each third party's plugin that had a say.

    A validator whose name is lost is remembered by its mark.
    """
    for (root,) in db.query("SELECT uri FROM roots"):
        rows = db.query(
            """SELECT recipe, summary FROM sources s JOIN extractions e ON e.seq = extraction
            WHERE s.seq IN (SELECT min(seq) FROM sources WHERE (uri = ? OR uri > ? AND uri < ?)
            AND deleted IS NULL AND recipe LIKE ? AND verdict <> 'failed'
            GROUP BY recipe, verdict)""",
            *(root, root.rstrip("/") + "/", root.rstrip("/") + "0", "% by=%"),
        )
        marks = {word for recipe, _ in rows for word in recipe.split("\n")[0].split()}
        readers = (json.decode(summary).get("extractor", [""])[0] for _, summary in rows)
        marks -= {_mark(f"extractor {name}") for name in readers}
        found = sorted(names.get(mark, mark) for mark in marks if mark.startswith("by="))
        db.query("UPDATE roots SET validators = ? WHERE uri = ?", json.encode(found), root)


def _mark(plugin: str) -> str:
    return "by=" + hashlib.sha256(json.encode([plugin])).hexdigest()[:12]
