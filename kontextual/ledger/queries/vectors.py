"""The cache of vectors, by model and by the digest of the text, and which model is in use."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from kontextual.ledger.drivers.database import Database, Row

# Counters that hold the row of a model, or 0.
CHOSEN = "chosen model"  # The last that the user named. It is remembered while embedding is off.
WANTED = "wanted model"  # The one that passages are embedded with.
ANSWERING = "answering model"  # The last wanted one that had seen every passage.
PAGE = 4000  # Vectors that are read at once.
_UNSEEN = "FROM passages WHERE seq > (SELECT embedded FROM models WHERE seq = ?)"


class Model(Struct, frozen=True):
    """Its vectors have the rows after `base`, so that they are one range of the table."""

    seq: int
    name: str
    weights: str
    dimension: int

    @property
    def base(self) -> int:
        return self.seq << 32


def model_in(db: Database, role: str) -> Model | None:
    sql = """SELECT seq, m.name, weights, dimension FROM models m
        JOIN counters c ON c.value = m.seq WHERE c.name = ?"""
    return next((Model(*row) for row in db.query(sql, role)), None)


def appoint(db: Database, model: Model | None, *roles: str) -> None:
    with db.write():
        for role in roles:
            db.count(role, (model.seq if model else 0) - db.count(role))


def known_model(db: Database, name: str, weights: str) -> Model | None:
    sql = "SELECT seq, name, weights, dimension FROM models WHERE name = ? AND weights = ?"
    return next((Model(*row) for row in db.query(sql, name, weights)), None)


def add_model(db: Database, name: str, weights: str, dimension: int) -> Model:
    with db.write():
        if not (model := known_model(db, name, weights)):
            model = Model(db.numbers("models", 1)[0], name, weights, dimension)
            db.insert("models", [(model.seq, name, weights, dimension, 0)])
    return model


def models(db: Database) -> list[Model]:
    return [Model(*row) for row in db.query("SELECT seq, name, weights, dimension FROM models")]


def last(db: Database, model: Model) -> int:
    return model.base + db.count(f"vectors {model.seq}")


def unseen(db: Database, model: Model) -> int:
    return int(db.value(f"SELECT count(*) {_UNSEEN}", model.seq))


def has_unseen(db: Database, model: Model) -> bool:
    return bool(db.query(f"SELECT 1 {_UNSEEN} ORDER BY seq LIMIT 1", model.seq))


def lacking(db: Database, model: Model, limit: int) -> tuple[list[Row], int]:
    """The next passages with no vector, as digest and content, and the row that they lead up to."""
    with db.read():
        rows = db.query(
            """SELECT seq, digest, content FROM passages p
            WHERE seq > (SELECT embedded FROM models WHERE seq = ?) AND (SELECT 1 FROM vectors v
                WHERE v.model = ? AND v.digest = p.digest) IS NULL ORDER BY seq LIMIT ?""",
            *(model.seq, model.seq, limit),
        )
        until = rows[-1][0] if len(rows) == limit else db.count("passages")
    return [row[1:] for row in rows], until


def store(db: Database, model: Model, vectors: dict[str, bytes], until: int = 0) -> None:
    """With `until`, all passages up to that row now have a vector."""
    with db.write():
        held = by_digest(db, model, list(vectors))
        new = [(digest, vector) for digest, vector in vectors.items() if digest not in held]
        numbered = zip(db.numbers(f"vectors {model.seq}", len(new)), new, strict=True)
        db.insert("vectors", [(model.base + n, model.seq, *row) for n, row in numbered])
        sql = "UPDATE models SET embedded = ? WHERE seq = ? AND embedded < ?"
        db.query(sql, until, model.seq, until)


def by_digest(db: Database, model: Model, digests: list[str]) -> dict[str, bytes]:
    sql = "SELECT digest, vector FROM vectors WHERE model = ? AND digest IN ?"
    return dict(db.query(sql, model.seq, digests))


def by_row(db: Database, rows: list[int]) -> list[Row]:
    """Row, digest and vector, which `between` gives too."""
    return db.query("SELECT seq, digest, vector FROM vectors WHERE seq IN ?", rows)


def between(db: Database, after: int, until: int, page: int = PAGE) -> Iterator[list[Row]]:
    sql = "SELECT seq, digest, vector FROM vectors WHERE seq > ? AND seq <= ? ORDER BY seq LIMIT ?"
    while after < until and (rows := db.query(sql, after, until, page)):
        yield rows
        after = rows[-1][0]


def digests_of(db: Database, assets: Sequence[int]) -> list[str]:
    sql = "SELECT DISTINCT digest FROM passages WHERE asset IN ? ORDER BY 1"
    return [digest for (digest,) in db.query(sql, list(assets))]


def drop_unused(db: Database, model: Model) -> Sequence[int]:
    """Delete the vectors that no passage has, or all of an unused model. Gives their rows."""
    unused = "NOT EXISTS (SELECT 1 FROM passages p WHERE p.digest = vectors.digest)"
    if model.seq not in map(db.count, (CHOSEN, ANSWERING)):
        unused = "TRUE"
        db.query("UPDATE models SET embedded = 0 WHERE seq = ?", model.seq)
    sql = f"DELETE FROM vectors WHERE model = ? AND {unused} RETURNING seq"
    return [seq for (seq,) in db.query(sql, model.seq)]


def count(db: Database, after: int, until: int) -> int:
    return int(db.value("SELECT count(*) FROM vectors WHERE seq > ? AND seq <= ?", after, until))
