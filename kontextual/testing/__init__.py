"""Conformance checks for plugin authors. Each raises `AssertionError` with all that is wrong."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
from msgspec import json

from kontextual.model.publication import Publication, Receipt
from kontextual.model.uri import to_uri
from kontextual.plugin.ports import Connector, Extractor, Sink
from kontextual.plugin.registry import Registry
from kontextual.testing.connectors import connector_faults
from kontextual.testing.extractors import extractor_faults
from kontextual.workspace import Workspace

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
    _require(sink.info.name, _sink_faults(sink, settings, snapshot))


def _require(name: str, faults: Iterable[str]) -> None:
    if found := list(faults):
        raise AssertionError("\n".join([f"{name} breaks its contract:", *found]))


def _sink_faults(
    sink: Sink, settings: Mapping[str, Any], snapshot: Callable[[], object]
) -> Iterator[str]:
    first, second = _publications()
    if sink.reconcile(first, settings) is not None:
        yield "It finds a receipt for what was never published."
    receipt = sink.publish(first, settings)
    if not isinstance(receipt, Receipt) or not receipt.locator:
        yield "publish() must return a Receipt with a locator."
        return
    if (receipt.publication_id, receipt.sha256) != (first.id, first.sha256):
        yield "Its receipt does not give the publication's id and digest."
    if sink.reconcile(first, settings) != receipt:
        yield "reconcile() does not find the receipt that publish() gave."

    before = snapshot()
    try:
        sink.publish(msgspec.structs.replace(second, lines=lambda: _broken(second)), settings)
    except Exception:
        if sink.reconcile(second, settings) is not None or snapshot() != before:
            yield "A publication that broke off midway left something behind."
    else:
        yield "It accepted a publication that broke off midway."

    sink.publish(second, settings)
    before = snapshot()
    if sink.publish(first, settings) != receipt or snapshot() != before:
        yield "Publishing again must return the same receipt, and change nothing."


def _broken(publication: Publication) -> Iterator[bytes]:
    yield next(publication.lines())
    raise OSError("The input broke off.")


def _publications() -> list[Publication]:
    """Real change records: two files arrive; then one is edited and the other deleted."""
    batches: list[Sequence[bytes]] = []
    with TemporaryDirectory() as folder, closing(Workspace.in_memory(workers=1)) as workspace:
        cursor = 0
        for texts in ({"a.txt": "Apples", "b.txt": "Pears"}, {"a.txt": "Quinces"}):
            Path(folder, "b.txt").unlink(missing_ok=True)
            for name, text in texts.items():
                Path(folder, name).write_text(text)
            workspace.ingest(folder)
            changes = list(workspace.changes(cursor, documents=True))
            batches.append([json.encode(change.record()) + b"\n" for change in changes])
            cursor = changes[-1].cursor
    origin = os.urandom(8).hex()
    return [
        Publication(
            id=f"{origin}-{number}",
            flow="conformance",
            sequence=number,
            origin=origin,
            sha256=hashlib.sha256(b"".join(lines)).hexdigest(),
            lines=lines.__iter__,
        )
        for number, lines in enumerate(batches, 1)
    ]
