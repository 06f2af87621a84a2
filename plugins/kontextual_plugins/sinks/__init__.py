"""The built-in outside sinks."""

from kontextual import hookimpl
from kontextual_plugins.sinks.jsonl import JsonLines
from kontextual_plugins.sinks.sql import Sql


@hookimpl
def kontextual_sinks() -> list[JsonLines | Sql]:
    return [JsonLines(), Sql()]
