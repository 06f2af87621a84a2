"""A model's vectors as a graph of neighbours in PostgreSQL, kept by pgvector."""

import logging
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress

from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import vectors
from kontextual.ledger.queries.vectors import Model
from kontextual.model.errors import KontextualError

OLDEST = 0, 8  # The first pgvector that goes on searching until it has enough.
WIDEST = 4000  # The most dimensions that it indexes.
STEP = 200  # Vectors in one transaction. Each takes a few milliseconds to link.
BREADTH = 200  # Candidates that a search keeps at least. pgvector allows 1,000.


class GraphTable:
    def __init__(self, db: Database, model: Model) -> None:
        self._db = db
        self._model = model
        self._table = f"graph_{model.seq}"
        self._has_warned = False

    def gaps(self) -> list[tuple[int, int]]:
        return [(self._covered(), vectors.last(self._db, self._model))]

    def extend(self) -> Iterator[int]:
        db, model = self._db, self._model
        if not db.has_table(self._table) and (self._has_warned or not self._create()):
            return
        numbers = struct.Struct(f"<{model.dimension}e").unpack
        spelled = "[" + ",".join(["%.5g"] * model.dimension) + "]"
        for page in vectors.between(db, *self.gaps()[0], STEP):
            rows = {seq: spelled % numbers(vector) for seq, _, vector in page}
            with db.write():
                covered = self._covered()  # Another may have added some, or deleted some.
                left = vectors.by_row(db, [seq for seq in rows if seq > covered])
                db.insert(self._table, [(seq, rows[seq]) for seq, *_ in left])
            yield len(page)

    def search(self, vector: Sequence[float], limit: int) -> list[int]:
        db = self._db
        if not db.has_table(self._table):
            return []
        schema = self._schema()
        with db.read():
            db.query(
                f"""SET LOCAL hnsw.ef_search = {min(max(limit, BREADTH), 1000)};
                SET LOCAL hnsw.iterative_scan = relaxed_order"""
            )
            rows = db.query(
                f"""SELECT seq FROM {self._table}
                ORDER BY vector OPERATOR({schema}.<#>) ?::{schema}.halfvec LIMIT ?""",
                f"[{','.join(map(str, vector))}]",
                limit,
            )
        return [seq for (seq,) in rows]

    def remove(self, rows: Sequence[int]) -> None:
        if self._db.has_table(self._table):
            self._db.query(f"DELETE FROM {self._table} WHERE seq IN ?", list(rows))

    def drop(self) -> None:
        with self._db.write():
            self._db.query(f"DROP TABLE IF EXISTS {self._table}")

    def _covered(self) -> int:
        has_table = self._db.has_table(self._table)
        last = has_table and self._db.value(f"SELECT max(seq) FROM {self._table}")
        return int(last or self._model.base)

    def _schema(self) -> str | None:
        """Where a pgvector that will do is installed."""
        sql = """SELECT extnamespace::regnamespace::text FROM pg_extension
            WHERE extname = 'vector' AND string_to_array(extversion, '.')::int[] >= ?::int[]"""
        schema: str | None = self._db.value(sql, list(OLDEST))
        return schema

    def _create(self) -> bool:
        db, dimension = self._db, self._model.dimension
        # The server may lack it, or this role the right. The warning below covers both.
        with suppress(KontextualError), db.write():
            db.query("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
        if not (schema := self._schema()) or dimension > WIDEST:
            logging.getLogger("kontextual").warning(
                "Every question will read all vectors, which is slow for many. An index needs a "
                "model of at most %s dimensions, and pgvector 0.8 or newer: install that on the "
                "server, have an administrator run CREATE EXTENSION vector in %s, and index again.",
                *(WIDEST, db.location),
            )
            self._has_warned = True
            return False
        with db.write():
            db.query(
                f"""CREATE TABLE IF NOT EXISTS {self._table} (
                    seq BIGINT PRIMARY KEY, vector {schema}.halfvec({dimension}) NOT NULL);
                CREATE INDEX IF NOT EXISTS {self._table}_neighbours ON {self._table}
                USING hnsw (vector {schema}.halfvec_ip_ops)"""
            )
        return True
