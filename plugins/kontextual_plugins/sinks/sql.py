"""The sinks that commit their rows and the receipt in one transaction of the user's database."""

import math
import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from kontextual import Publication, Receipt, Sender, SinkInfo
from kontextual_plugins.sinks.vectors import lacking

if TYPE_CHECKING:
    from kontextual_plugins.sinks.database import Tables


class Settings(msgspec.Struct):
    url: str
    password_env: str | None = None
    prefix: str = "kontextual_"
    max_chars: Annotated[int, msgspec.Meta(ge=1)] = 2000


class VectorSettings(msgspec.Struct):
    url: Annotated[str, msgspec.Meta(pattern=r"^postgres(ql)?(\+\w+)?://")]
    password_env: str | None = None
    # PostgreSQL cuts names at 63 bytes, and those of the other tables and indexes are longer.
    table: Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,39}$")] = "passages"
    model: str | None = None


class _InDatabase:
    def publish(self, publication: Publication, settings: Mapping[str, Any]) -> Receipt:
        with self._transaction(settings) as tables:
            return tables.receipt(publication) or tables.apply(publication)

    def reconcile(self, publication: Publication, settings: Mapping[str, Any]) -> Receipt | None:
        with self._transaction(settings) as tables:
            return tables.receipt(publication)

    def last_sequence(self, sender: Sender, settings: Mapping[str, Any]) -> int:
        with self._transaction(settings) as tables:
            return tables.last_sequence(sender)

    def holdings(self, sender: Sender, settings: Mapping[str, Any]) -> dict[str, str]:
        with self._transaction(settings) as tables:
            return tables.holdings(sender)

    def _transaction(self, settings: Mapping[str, Any]) -> "AbstractContextManager[Tables]":
        """SQLAlchemy is imported only here, since every command loads the sinks."""
        raise NotImplementedError


class Sql(_InDatabase):
    info = SinkInfo(
        name="sql",
        version="1",
        required=("url",),
        optional=("password_env", "prefix", "max_chars"),
        atomic_receipt=True,
        visible_receipts=True,
        retention_days=math.inf,
    )

    def check(self, settings: Mapping[str, Any]) -> None:
        checked = msgspec.convert(settings, Settings)
        if not re.match(r"[\w+]+://", checked.url):
            raise ValueError("the sink's `url` must be one such as sqlite:///index.db")

    def _transaction(self, settings: Mapping[str, Any]) -> "AbstractContextManager[Tables]":
        from kontextual_plugins.sinks.database import transaction
        from kontextual_plugins.sinks.document_tables import DocumentTables

        given = msgspec.convert(settings, Settings)
        tables = DocumentTables(given.prefix, given.max_chars)
        return transaction(self.info.name, given.url, given.password_env, tables)


class PgVector(_InDatabase):
    info = msgspec.structs.replace(
        Sql.info, name="pgvector", optional=("password_env", "table", "model")
    )

    def unavailable(self) -> str | None:
        return lacking("psycopg", "pgvector")

    def check(self, settings: Mapping[str, Any]) -> None:
        msgspec.convert(settings, VectorSettings)

    def _transaction(self, settings: Mapping[str, Any]) -> "AbstractContextManager[Tables]":
        from kontextual_plugins.sinks.database import transaction
        from kontextual_plugins.sinks.passage_table import PassageTable

        given = msgspec.convert(settings, VectorSettings)
        tables = PassageTable(given.table, given.model)
        return transaction(self.info.name, given.url, given.password_env, tables)
