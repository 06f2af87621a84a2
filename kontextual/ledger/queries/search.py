"""What `search` looks in. Its rows are parts of documents, as words that are already folded."""

from collections import defaultdict

from kontextual.ledger.drivers.database import Database, Row
from kontextual.ledger.queries.index import Scope

Phrase = list[str]
_PLACES = 256  # PostgreSQL keeps no more for one word.


def stored(db: Database, words: list[str]) -> Row:
    """A part's columns in `terms`."""
    line = " ".join(words)
    if db.dialect == "sqlite":
        return (line,)
    # A tsvector as text, so that PostgreSQL's own parser does not split the words again.
    places = defaultdict(list)
    for place, word in enumerate(words, 1):
        places[word].append(str(place))
    vector = " ".join(f"'{word}':{','.join(found[:_PLACES])}" for word, found in places.items())
    return vector, f" {line} "


def find(db: Database, phrases: list[Phrase], scope: Scope, limit: int) -> list[Row]:
    """The best parts that hold every phrase.

    Each is its score, asset id, copies, media type, the name that was indexed with it, and content.
    """
    values: list[object]
    if db.dialect == "sqlite":
        matches = "SELECT rowid AS part, -bm25(terms) AS score FROM terms WHERE terms MATCH ?"
        values = [" ".join(f'"{" ".join(phrase)}"' for phrase in phrases)]
    else:
        # A common word's later places are not kept, so the order of words is read from the line.
        ordered = [f" {' '.join(phrase)} " for phrase in phrases if phrase[1:]]
        matches = """SELECT rowid AS part, ts_rank(words, query, 1) AS score
            FROM terms, CAST(? AS tsquery) AS query WHERE words @@ query"""
        matches += " AND strpos(line, ?) > 0" * len(ordered)
        values = [" & ".join(f"'{word}'" for phrase in phrases for word in phrase), *ordered]
    joins = """JOIN parts p ON p.seq = part JOIN assets a ON a.seq = p.asset
        JOIN indexed i ON i.asset = p.asset"""
    if not scope.is_everything:
        where, given = scope.assets()
        matches = f"SELECT part, score FROM ({matches}) AS found {joins} WHERE {where}"
        values += given
    return db.query(
        f"""SELECT score, a.id, a.copies, a.media_type, i.name, content
        FROM ({matches} ORDER BY score DESC, part LIMIT ?) AS best {joins}
        ORDER BY score DESC, part""",
        *values,
        limit,
    )
