"""The hooks through which plugins, built-in or not, offer their parts."""

from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from kontextual.plugin.ports import Connector, Embedder, Extractor, Sink, Validator

hookspec = pluggy.HookspecMarker("kontextual")
hookimpl = pluggy.HookimplMarker("kontextual")


@hookspec
def kontextual_extractors() -> "list[Extractor]":
    """Offer extractors, which turn a file's bytes into a document."""
    return []


@hookspec
def kontextual_connectors() -> "list[Connector]":
    """Offer connectors, which list and read the files of a source."""
    return []


@hookspec
def kontextual_validators() -> "list[Validator]":
    """Offer validators, which may refuse a document before it is trusted."""
    return []


@hookspec
def kontextual_sinks() -> "list[Sink]":
    """Offer sinks, to which flows deliver."""
    return []


@hookspec
def kontextual_embedders() -> "list[Embedder]":
    """Offer embedders, which turn passages and questions into vectors."""
    return []
