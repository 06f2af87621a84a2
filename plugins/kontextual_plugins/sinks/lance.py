"""A LanceDB table of passages, whose schema names the model, and one of receipts."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import lancedb
import msgspec
import pyarrow as pa

from kontextual import Asset, Embedded, Publication, Receipt, Sender
from kontextual_plugins.sinks.vectors import label_of, require_model, rows_of

ROWS = 1000  # Held as Python's objects at once, which are ten times the size of Arrow's.
COMPACT_EVERY = 50  # Publications. Each leaves small files, which slow every later query.
LABEL = b"kontextual_model"
_TEXTS = ("id", "asset_id", "uri", "link", "title", "media_type", "context", "text", "locator")
_RECEIPT = pa.schema(
    {"id": pa.string(), "flow": pa.string(), "sequence": pa.int64(), "sha256": pa.string()}
)


class LanceTable:
    def __init__(self, path: str, name: str) -> None:
        self._database = lancedb.connect(path)
        self._name = name
        self._receipts = f"{name}_receipts"

    def require_model(self, embedded: Embedded) -> None:
        if (table := self._table(self._name)) is not None:
            label = (table.schema.metadata or {}).get(LABEL, b"").decode()
            require_model(label, embedded, "table", self._name)

    def replace(self, publication: Publication, model: str | None) -> None:
        """All in one commit, so a query sees the whole publication or none of it."""
        ids: list[str] = []

        def assets() -> Iterator[Asset]:
            for change in publication.latest():
                ids.append(change.asset_id)
                if change.asset:
                    yield change.asset

        embedded = publication.embed(assets(), model)
        schema, batches = _schema(embedded), []
        rows = (_flat(row, publication.origin) for row in rows_of(embedded))
        while step := list(islice(rows, ROWS)):
            batches.append(pa.RecordBatch.from_pylist(step, schema))
        if (table := self._table(self._name)) is None:
            table = self._database.create_table(self._name, schema=schema, exist_ok=True)
        if batches:
            merge = table.merge_insert("id").when_matched_update_all().when_not_matched_insert_all()
            merge.when_not_matched_by_source_delete(_is_in("asset_id", ids))
            merge.execute(pa.Table.from_batches(batches))
        elif ids:
            table.delete(_is_in("asset_id", ids))
        if publication.sequence % COMPACT_EVERY == 0:
            table.optimize()

    def add_receipt(self, publication: Publication) -> Receipt:
        table = self._database.create_table(self._receipts, schema=_RECEIPT, exist_ok=True)
        table.add([{name: getattr(publication, name) for name in _RECEIPT.names}])
        if publication.sequence % COMPACT_EVERY == 0:
            table.optimize()
        return Receipt(publication.id, publication.sha256, self._receipts)

    def receipt(self, publication: Publication) -> Receipt | None:
        for row in self._rows(self._receipts, _is_in("id", [publication.id]), ["sha256"]):
            return Receipt(publication.id, row["sha256"], self._receipts)
        return None

    def last_sequence(self, sender: Sender) -> int:
        own = self._rows(self._receipts, f"ends_with(id, {_quoted(sender.mark)})", ["sequence"])
        return max((row["sequence"] for row in own), default=0)

    def holdings(self, sender: Sender) -> dict[str, str]:
        own = f"starts_with(origin, {_quoted(sender.workspace)})"
        rows = self._rows(self._name, own, ["asset_id", "uri"])
        return {row["asset_id"]: row["uri"] for row in rows}

    def _table(self, name: str) -> Any:
        return self._database.open_table(name) if self._database.table_exists([name]) else None

    def _rows(self, name: str, where: str, columns: list[str]) -> Iterator[dict[str, Any]]:
        if (table := self._table(name)) is not None:
            for batch in table.search().where(where).select(columns).limit(None).to_batches():
                yield from batch.to_pylist()


def _schema(embedded: Embedded) -> pa.Schema:
    columns = dict.fromkeys((*_TEXTS, "origin"), pa.string()) | {
        "version": pa.int64(),
        "headings": pa.list_(pa.string()),
        "readers": pa.list_(pa.string()),
        "vector": pa.list_(pa.float32(), embedded.dimension),
    }
    return pa.schema(columns, metadata={LABEL: label_of(embedded)})


def _flat(row: dict[str, Any], origin: str) -> dict[str, Any]:
    locator = row["locator"] and msgspec.json.encode(row["locator"]).decode()
    return row | {"locator": locator or None, "origin": origin}


def _is_in(column: str, values: Iterable[str]) -> str:
    return f"{column} IN ({', '.join(map(_quoted, values))})"


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
