"""The index's tables: what it holds of each asset, and which of that a question may see."""

from collections.abc import Sequence

from msgspec import Struct

from kontextual.ledger.drivers.database import Database, Row
from kontextual.ledger.queries import feed, vectors
from kontextual.ledger.queries.access import may_read
from kontextual.ledger.queries.places import Condition, all_of, of_type, within
from kontextual.model.passage import IndexStatus
from kontextual.rules.access import Caller

CURSOR = "indexed cursor"
REVISIONS = "index revisions"  # Each change to what is held of an asset has the next number.
PASSAGES = "indexed passages"
EPOCH = "index epoch"  # Files that were made in an earlier one are made again.


class Entry(Struct, frozen=True):
    """What to hold of an asset as of a change. With no version, nothing.

    A part is its content and its words. A passage is its digest, what it quotes, and its content.
    """

    asset: int
    change: int
    version: int | None = None
    name: str | None = None
    message_id: str | None = None
    parts: Sequence[tuple[bytes, Row]] = ()
    passages: Sequence[tuple[str, str | None, bytes]] = ()


class Scope(Struct, frozen=True):
    """The copies that a question is about."""

    caller: Caller = None
    path: str | None = None
    kind: str | None = None

    @property
    def is_everything(self) -> bool:
        return self.caller is None and not self.path and not self.kind

    def copies(self) -> Condition:
        """On a row `s` of sources and its asset `a`."""
        return all_of(
            may_read("s.audience", self.caller),
            ("s.audience IS NOT NULL", []),
            within("s.uri", self.path) if self.path else None,
            of_type("a.media_type", "s.uri", self.kind) if self.kind else None,
        )

    def assets(self) -> Condition:
        """On an asset `a` and its row `i` of the index, by the ledger's present state.

        Those who may read a file now may not have been allowed the version that is still indexed.
        """
        if self.is_everything:
            return "a.uri IS NOT NULL", []
        sql, values = self.copies()
        # The plus keeps the database from walking through all copies that the caller may read.
        sql = sql.replace("s.audience IN", "+s.audience IN")
        is_current = "" if self.caller is None else "i.version = a.version AND"
        has_copy = f"EXISTS (SELECT 1 FROM sources s WHERE s.asset = a.seq AND {sql})"
        return f"{is_current} {has_copy}", values


def lag(db: Database) -> int:
    """Changes of the feed that the tables have yet to take."""
    return feed.count_changes(db, db.count(CURSOR))


def revised_since(db: Database, revision: int) -> int:
    return int(db.value("SELECT count(*) FROM indexed WHERE revision > ?", revision))


def changes_between(db: Database, since: int, until: int) -> int:
    return int(db.value("SELECT count(*) FROM changes WHERE seq > ? AND seq <= ?", since, until))


def status(db: Database) -> IndexStatus:
    with db.read():
        wanted = vectors.model_in(db, vectors.WANTED)
        answering = vectors.model_in(db, vectors.ANSWERING)
        return IndexStatus(
            cursor=db.count(CURSOR),
            lag=lag(db),
            passages=db.count(PASSAGES),
            model=answering.name if answering else None,
            next_model=wanted.name if wanted and wanted != answering else None,
            unembedded=vectors.unseen(db, wanted) if wanted else 0,
        )


def behind(db: Database, cursor: int, limit: int) -> list[Row]:
    """Assets that changed after a cursor, with the version and name that are held of each."""
    return db.query(
        """SELECT c.seq, a.seq, a.uri, a.extraction, a.version, i.version, i.name
        FROM changes c JOIN assets a ON a.seq = c.asset LEFT JOIN indexed i ON i.asset = a.seq
        WHERE c.seq > ? AND a.change = c.seq ORDER BY c.seq LIMIT ?""",
        cursor,
        limit,
    )


def advance(db: Database, since: int, cursor: int, entries: Sequence[Entry]) -> None:
    """Bring the index from one cursor to another, unless someone else has moved it meanwhile."""
    with db.write():
        if db.count(CURSOR) == since:
            sql = "SELECT seq, change FROM assets WHERE seq IN ?"
            # An asset that has changed again comes up again, and one that was erased must not.
            present = set(db.query(sql, [entry.asset for entry in entries]))
            _replace(db, [entry for entry in entries if (entry.asset, entry.change) in present])
            db.count(CURSOR, cursor - since)


def drop(db: Database, assets: Sequence[int]) -> None:
    """Within the caller's transaction."""
    _replace(db, [Entry(asset, 0) for asset in assets])


def forgotten(db: Database) -> list[int]:
    """Assets that the index holds and the ledger no longer knows. No change will tell of them."""
    sql = """SELECT asset FROM indexed WHERE version IS NOT NULL
        AND NOT EXISTS (SELECT 1 FROM assets WHERE seq = asset)"""
    return [asset for (asset,) in db.query(sql)]


def _replace(db: Database, entries: Sequence[Entry]) -> None:
    assets = [entry.asset for entry in entries]
    old = db.query("DELETE FROM parts WHERE asset IN ? RETURNING seq", assets)
    db.each("DELETE FROM terms WHERE rowid = ?", old)
    gone = db.query("DELETE FROM passages WHERE asset IN ? RETURNING seq", assets)
    db.query("DELETE FROM indexed WHERE asset IN ?", assets)

    revised = zip(db.numbers(REVISIONS, len(entries)), entries, strict=True)
    db.insert(
        "indexed", [(e.asset, number, e.version, e.name, e.message_id) for number, e in revised]
    )
    parts = _numbered(db, "parts", [(e.asset, *part) for e in entries for part in e.parts])
    db.insert("parts", [part[:3] for part in parts])
    columns = "words" if db.dialect == "sqlite" else "words, line"
    db.insert(f"terms (rowid, {columns})", [(part[0], *part[3]) for part in parts])
    passages = [(entry.asset, *passage) for entry in entries for passage in entry.passages]
    db.insert("passages", _numbered(db, "passages", passages))
    db.count(PASSAGES, len(passages) - len(gone))


def _numbered(db: Database, table: str, rows: list[Row]) -> list[Row]:
    return [(seq, *row) for seq, row in zip(db.numbers(table, len(rows)), rows, strict=True)]


def revised(db: Database, since: int, assets: int, passages: int) -> list[Row]:
    """The next revisions, up to about so many passages: number, asset and name."""
    rows = db.query(
        """SELECT revision, asset, name, (SELECT count(*) FROM passages p WHERE p.asset = i.asset)
        FROM indexed i WHERE revision > ? ORDER BY revision LIMIT ?""",
        since,
        assets,
    )
    for taken, row in enumerate(rows, 1):
        if (passages := passages - row[3]) <= 0:
            return [row[:3] for row in rows[:taken]]
    return [row[:3] for row in rows]


def passages_of(db: Database, assets: list[int]) -> list[Row]:
    """Row, asset and content."""
    return db.query("SELECT seq, asset, content FROM passages WHERE asset IN ? ORDER BY 1", assets)


def assets_in(db: Database, scope: Scope, most: int | None = None) -> list[int] | None:
    """None if they have more than `most` copies there."""
    where, values = scope.copies()
    join = "JOIN assets a ON a.seq = s.asset" if scope.kind else ""
    limit = "" if most is None else f"LIMIT {most + 1}"
    rows = db.query(f"SELECT s.asset FROM sources s {join} WHERE {where} {limit}", *values)
    return sorted({asset for (asset,) in rows}) if most is None or len(rows) <= most else None


def visible(db: Database, scope: Scope, column: str, keys: Sequence[int | str]) -> list[Row]:
    """Those passages with these values of `seq` or `digest` that a question may see.

    Each is its row, asset, digest and URI. A quote is not seen where its original is.
    """
    where, values = scope.assets()
    return db.query(
        f"""SELECT p.seq, p.asset, p.digest, a.uri FROM passages p
        CROSS JOIN assets a CROSS JOIN indexed i
        WHERE p.{column} IN ? AND a.seq = p.asset AND i.asset = p.asset AND {where}
        AND (p.quotes IS NULL OR NOT EXISTS (SELECT 1 FROM indexed i CROSS JOIN assets a
            WHERE i.message_id = p.quotes AND a.seq = i.asset AND a.seq <> p.asset AND {where}))""",
        list(keys),
        *values * 2,
    )


def contents(db: Database, rows: list[int]) -> dict[int, bytes]:
    return dict(db.query("SELECT seq, content FROM passages WHERE seq IN ?", rows))


def holders(db: Database, assets: list[int]) -> list[Row]:
    """Row, id, the version that is indexed, media type and copies."""
    sql = """SELECT a.seq, a.id, i.version, a.media_type, a.copies
        FROM assets a JOIN indexed i ON i.asset = a.seq WHERE a.seq IN ?"""
    return db.query(sql, assets)


def purge(db: Database) -> None:
    """Full-text indexes only mark what is deleted. Have them forget it."""
    db.count(EPOCH, 1)
    if db.dialect == "sqlite":
        db.query("INSERT INTO terms (terms) VALUES ('optimize')")
