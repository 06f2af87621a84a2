"""The table of the pgvector sink. Its comment names the model of its vectors."""

from typing import Any

import msgspec
from sqlalchemy import ARRAY, Column, Index, Integer, MetaData, Table, Text, exc, inspect
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.types import UserDefinedType

from kontextual import Asset, Embedded, KontextualError, Publication
from kontextual_plugins.sinks.database import Tables
from kontextual_plugins.sinks.vectors import label_of, require_model, rows_of


class _Vector(UserDefinedType[str]):
    """A value is given as text, such as `[0.6,0.8]`."""

    cache_ok = True

    def __init__(self, dimension: int) -> None:
        self.dimension = dimension

    def get_col_spec(self, **_: Any) -> str:
        return f"vector({self.dimension})"


class PassageTable(Tables):
    def __init__(self, name: str, model: str | None) -> None:
        super().__init__(f"{name}_")
        self._model = model
        texts = ("asset_id", "uri", "link", "title", "media_type", "context", "text")
        self.content = Table(
            name,
            MetaData(),  # It is made apart from the others, once the dimension is known.
            Column("id", Text, primary_key=True),
            *(Column(column, Text, index=column == "asset_id") for column in texts),
            Column("version", Integer),
            Column("headings", ARRAY(Text)),
            Column("locator", JSONB(none_as_null=True)),
            Column("readers", ARRAY(Text)),
            Index(f"ix_{name}_readers", "readers", postgresql_using="gin"),
        )

    def replace(self, publication: Publication, ids: list[str], assets: list[Asset]) -> None:
        embedded = publication.embed(assets, self._model)
        if "vector" not in self.content.c:
            self._prepare(embedded)
        self.delete(self.content, ids)
        rows = rows_of(embedded)
        as_text = (row | {"vector": msgspec.json.encode(row["vector"]).decode()} for row in rows)
        self.insert(self.content, as_text)

    def _prepare(self, embedded: Embedded) -> None:
        table, database = self.content, inspect(self.connection)
        table.append_column(Column("vector", _Vector(embedded.dimension)))
        if database.has_table(table.name):
            label = database.get_table_comment(table.name)["text"]
            return require_model(label, embedded, "table", table.name)
        try:
            self.connection.exec_driver_sql("CREATE EXTENSION IF NOT EXISTS vector")
        except (exc.NotSupportedError, exc.ProgrammingError) as error:
            message = f"The database has no pgvector: {str(error.orig).splitlines()[0]}."
            hint = "Install pgvector on the server, and have a superuser `CREATE EXTENSION vector`."
            raise KontextualError("sink.failed", message, hint) from None
        table.comment = label_of(embedded)
        return table.create(self.connection)
