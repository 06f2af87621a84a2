"""What `check_sink` holds a sink to."""

import hashlib
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
from msgspec import json

from kontextual.flows.embedding import embed
from kontextual.model.passage import Passage, Vectors
from kontextual.model.publication import Publication, Receipt, Sender
from kontextual.plugin.ports import Sink
from kontextual.workspace import Workspace


def sink_faults(
    sink: Sink, settings: Mapping[str, Any], snapshot: Callable[[], object]
) -> Iterator[str]:
    first, second = sample_publications()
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
    yield from _memory_faults(sink, settings, second)


def _memory_faults(sink: Sink, settings: Mapping[str, Any], last: Publication) -> Iterator[str]:
    ours, stranger = Sender(last.origin, last.flow), Sender(os.urandom(8).hex(), last.flow)
    if ask := getattr(sink, "last_sequence", None):  # noqa: SIM102
        if (ask(ours, settings), ask(stranger, settings)) != (last.sequence, 0):
            yield "last_sequence() must give the highest number of that sender's, or 0."
    if ask := getattr(sink, "holdings", None):
        live = {change.asset_id: change.uri for change in last.changes() if change.asset}
        if (dict(ask(ours, settings)), dict(ask(stranger, settings))) != (live, {}):
            yield "holdings() must give the id and URI of each live asset from that sender."


def _vectors(passages: Sequence[Passage], model: str | None) -> Vectors:
    """Points on a circle, so that the check needs no model."""
    angles = [len(passage.text) for passage in passages]
    return Vectors(model or "conformance", 2, [[math.cos(a), math.sin(a)] for a in angles])


def _broken(publication: Publication) -> Iterator[bytes]:
    yield next(publication.lines())
    raise OSError("The input broke off.")


def sample_publications() -> list[Publication]:
    """Real change records: two files arrive; then one is edited and the other deleted."""
    batches: list[Sequence[bytes]] = []
    with TemporaryDirectory() as folder, closing(Workspace.in_memory(workers=1)) as workspace:
        cursor = 0
        for texts in ({"a.txt": "Apples", "b.txt": "Pears"}, {"a.txt": "Quinces"}):
            Path(folder, "b.txt").unlink(missing_ok=True)
            for name, text in texts.items():
                Path(folder, name).write_text(text, "utf-8")
            workspace.ingest(folder)
            changes = list(workspace.changes(cursor, documents=True))
            batches.append([json.encode(change.record()) + b"\n" for change in changes])
            cursor = changes[-1].cursor
    origin = os.urandom(8).hex()
    return [
        Publication(
            id=f"{origin}-{number}-{Sender(origin, 'conformance').mark}",
            flow="conformance",
            sequence=number,
            origin=origin,
            sha256=hashlib.sha256(b"".join(lines)).hexdigest(),
            lines=lines.__iter__,
            embed=partial(embed, _vectors),
        )
        for number, lines in enumerate(batches, 1)
    ]
