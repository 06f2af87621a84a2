"""Conformance checks for plugin authors. Each raises `AssertionError` with all that is wrong."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from kontextual.model.uri import to_uri
from kontextual.plugin.ports import Connector, Extractor, Sink
from kontextual.plugin.registry import Registry
from kontextual.testing.connectors import connector_faults
from kontextual.testing.extractors import extractor_faults
from kontextual.testing.sinks import sink_faults

__all__ = ["check_connector", "check_extractor", "check_sink"]


def check_extractor(
    extractor: Extractor, *samples: str | os.PathLike[str], options: Mapping[str, Any] | None = None
) -> None:
    """Each sample must give a valid document, the same in any process, with right spans.

    Empty and truncated input must give a valid document or raise `ExtractionError`.
    """
    name = extractor.info.name
    registry = Registry.discover([extractor], options={name: dict(options or {})}, installed=False)
    _require(name, extractor_faults(registry, name, samples))


def check_connector(
    connector: Connector, source: str | os.PathLike[str], edit: Callable[[], object] | None = None
) -> None:
    """`source` must hold a file. `edit` changes the content of one, which its token must show."""
    _require(connector.info.name, connector_faults(connector, to_uri(source), edit))


def check_sink(
    sink: Sink, settings: Mapping[str, Any], snapshot: Callable[[], object] = lambda: None
) -> None:
    """Publish to a scratch destination. `snapshot` gives its state, to show what a call changed."""
    _require(sink.info.name, sink_faults(sink, settings, snapshot))


def _require(name: str, faults: Iterable[str]) -> None:
    if found := list(faults):
        raise AssertionError("\n".join([f"{name} breaks its contract:", *found]))
