"""The destinations of the tests, each read as its users would, with its own library."""

import importlib.util
import json
from contextlib import closing
from pathlib import Path

from tests.flows.support import documents_in, texts_in
from tests.support import require

MODEL = "topical:one"
VECTOR_STORES = ("pgvector", "qdrant", "lancedb")
_MODULES = {"pgvector": "psycopg", "qdrant": "qdrant_client", "lancedb": "lancedb"}


def new_sink(request, kind):
    """The settings of a sink whose destination is empty."""
    if kind == "jsonl":
        return {"type": kind, "path": "out"}
    if kind == "sql":
        return {"type": kind, "url": f"sqlite:///{Path.cwd()}/own.db"}
    for module in (_MODULES[kind], "usearch"):
        require(importlib.util.find_spec(module), f"The {kind} extra is not installed.")
    if kind == "pgvector":
        return {"type": kind, "url": request.getfixturevalue(kind).new_database(), "model": MODEL}
    return {"type": kind, "path": str(Path("store").absolute()), "model": MODEL}


def rows(sink, name="passages", reader=None):
    """All rows of a table or collection, or those that the store's own filter gives a reader."""
    found = {"pgvector": _of_pgvector, "qdrant": _of_qdrant, "lancedb": _of_lancedb}[sink["type"]]
    return sorted(found(sink, name, reader), key=lambda row: row["id"])


def texts(sink):
    """The text that a destination holds, by each file's name."""
    if sink["type"] == "jsonl":
        return texts_in(sink["path"])
    if sink["type"] == "sql":
        return documents_in(sink["url"])
    held = rows(sink)
    by_name = {row["uri"].rpartition("/")[2]: row["text"] for row in held}
    assert len(by_name) == len(held), "a file of one passage has several"
    return by_name


def _of_pgvector(sink, name, reader):
    import psycopg

    where = "WHERE readers && %s" if reader else ""
    with psycopg.connect(sink["url"], row_factory=psycopg.rows.dict_row) as database:
        found = database.execute(f"SELECT * FROM {name} {where}", [[reader]] if reader else None)
        return [row | {"vector": json.loads(row.get("vector", "[]"))} for row in found]


def _of_qdrant(sink, name, reader):
    from qdrant_client import QdrantClient
    from qdrant_client.models import Filter

    only = reader and {"must": [{"key": "readers", "match": {"any": [reader]}}]}
    with closing(QdrantClient(path=sink["path"])) as client:
        points, _ = client.scroll(name, only and Filter(**only), 10_000, with_vectors=True)
        return [point.payload | {"vector": point.vector} for point in points]


def _of_lancedb(sink, name, reader):
    import lancedb

    query = lancedb.connect(sink["path"]).open_table(name).search().limit(None)
    return (query.where(f"array_has(readers, '{reader}')") if reader else query).to_list()
