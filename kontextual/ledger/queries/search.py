"""The full-text index. Its rows are parts of documents, as words that are already folded."""

from collections import defaultdict
from collections.abc import Sequence

from kontextual.ledger.drivers.database import Database, Row
from kontextual.ledger.queries.places import span
from kontextual.model.uri import as_folder

INDEXED = "indexed cursor"
Phrase = list[str]


def behind(db: Database, limit: int) -> list[Row]:
    """Assets that changed since they were indexed: cursor, row, URI and document's row."""
    return db.query(
        """SELECT c.seq, a.seq, a.uri, a.extraction FROM changes c JOIN assets a ON a.seq = c.asset
        WHERE c.seq > ? AND a.change = c.seq ORDER BY c.seq LIMIT ?""",
        db.count(INDEXED),
        limit,
    )


def replace(
    db: Database, cursor: int, changed: list[int], parts: Sequence[tuple[int, str, bytes, str]]
) -> None:
    """Bring the index up to `cursor`. Each part: asset, media type, content and words."""
    with db.write():
        if cursor <= (indexed := db.count(INDEXED)):
            return  # Another process got there first.
        old = db.query("DELETE FROM passages WHERE asset IN ? RETURNING seq", changed)
        db.each("DELETE FROM terms WHERE rowid = ?", old)
        rows = list(zip(db.numbers("passages", len(parts)), parts, strict=True))
        db.insert("passages", [(seq, *part[:3]) for seq, part in rows])
        as_stored = str if db.dialect == "sqlite" else _vector
        db.insert("terms (rowid, words)", [(seq, as_stored(part[3])) for seq, part in rows])
        db.count(INDEXED, cursor - indexed)


def find(
    db: Database, phrases: list[Phrase], path: str | None, kind: tuple[str, str] | None, limit: int
) -> list[Row]:
    """The best parts that hold every phrase: score, asset id, copies, media type and content.

    `kind` is a pattern for the media type and one for the URI, either of which may match.
    """
    values: list[object]
    if db.dialect == "sqlite":
        matches = "SELECT rowid AS part, -bm25(terms) AS score FROM terms WHERE terms MATCH ?"
        values = [" ".join(f'"{" ".join(phrase)}"' for phrase in phrases)]
    else:
        matches = """SELECT rowid AS part, ts_rank(words, query, 1) AS score
            FROM terms, CAST(? AS tsquery) AS query WHERE words @@ query"""
        values = [" & ".join(" <-> ".join(f"'{word}'" for word in phrase) for phrase in phrases)]
    joins = "JOIN passages p ON p.seq = part JOIN assets a ON a.seq = p.asset"
    conditions = []
    if path:
        conditions.append(
            """a.seq IN (SELECT asset FROM sources WHERE deleted IS NULL
            AND (uri = ? OR uri >= ? AND uri < ? OR uri >= ? AND uri < ?))"""
        )
        values += [path, *span(as_folder(path)), *span(path + "!/")]
    if kind:
        conditions.append("(p.media_type LIKE ? OR lower(a.uri) LIKE ?)")
        values += kind
    if conditions:
        where = " AND ".join(conditions)
        matches = f"SELECT part, score FROM ({matches}) AS found {joins} WHERE {where}"
    return db.query(
        f"""SELECT score, a.id, a.copies, p.media_type, content
        FROM ({matches} ORDER BY score DESC, part LIMIT ?) AS best {joins}
        ORDER BY score DESC, part""",
        *values,
        limit,
    )


def _vector(words: str) -> str:
    """A tsvector as text, so that PostgreSQL's own parser does not split the words again."""
    places = defaultdict(list)
    for place, word in enumerate(words.split(), 1):
        places[word].append(str(place))
    return " ".join(f"'{word}':{','.join(found)}" for word, found in places.items())
