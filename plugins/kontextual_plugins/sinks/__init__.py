"""The built-in outside sinks."""

from kontextual import hookimpl
from kontextual_plugins.sinks.jsonl import JsonLines
from kontextual_plugins.sinks.sql import PgVector, Sql
from kontextual_plugins.sinks.stores import LanceDb, Qdrant


@hookimpl
def kontextual_sinks() -> list[JsonLines | Sql | PgVector | Qdrant | LanceDb]:
    return [JsonLines(), Sql(), PgVector(), Qdrant(), LanceDb()]
