"""Find the ways in which an extractor or a connector breaks its contract."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec import json

from kontextual.extraction import media
from kontextual.extraction.source import Source
from kontextual.ledger.queries.extractions import unpack
from kontextual.model.document import NormalizedDocument
from kontextual.model.errors import ExtractionError
from kontextual.model.extraction import Extraction, Task
from kontextual.model.item import Item, Scan
from kontextual.model.options import Options
from kontextual.model.rendition import Rendition
from kontextual.model.uri import decode_path, encode_path, extension_of, is_within, to_uri
from kontextual.plugin.ports import Connector
from kontextual.plugin.registry import Registry
from kontextual.plugin.routing import Route, Router
from kontextual.rules.validation import judge
from kontextual.workers.supervisor import Supervisor

TIMEOUT = 60.0
READ = 20  # Files of a connector's source.


def faults_of(registry: Registry, name: str, samples: Sequence[str]) -> list[str]:
    """Check the connector of this name, if there is one, and else the extractor."""
    for connector in registry.all("connector"):
        if connector.info.name == name:
            return [
                fault for root in samples for fault in connector_faults(connector, to_uri(root))
            ]
    return list(extractor_faults(registry, name, samples))


def extractor_faults(
    registry: Registry, name: str, samples: Sequence[str | os.PathLike[str]]
) -> Iterator[str]:
    registry.named("extractor", name)
    if not samples:
        yield "There is no sample to check it with."
    with closing(Supervisor(registry, 1)) as supervisor:
        for sample in samples:
            uri, data = to_uri(sample), Path(sample).read_bytes()
            options = Options(extractors={extension_of(uri): name}, timeout=TIMEOUT)
            supervisor.begin(options, ())
            route = Router(registry, options).route(extension_of(uri), media.sniff(data))
            yield from (f"{sample}: {fault}" for fault in _on_sample(supervisor, route, uri, data))


def _on_sample(supervisor: Supervisor, route: Route, uri: str, data: bytes) -> Iterator[str]:
    """A worker goes first, so that a crash or a hang is a finding and not the end of the check."""
    result = _in_worker(supervisor, uri, data)
    if result.verdict != "succeeded" or not result.body:
        yield from (f"{found.message} [{found.code}]" for found in result.diagnostics)
        return
    document, faults = _in_process(route, data)
    if not document and not faults:  # A rendition, whose document only a worker can give.
        again = _in_worker(supervisor, uri, data).body
        document = json.decode(unpack(again), type=NormalizedDocument) if again else None
    if not document or json.encode(document) != unpack(result.body):
        yield "Its output is not deterministic: another process or path gave another document."
        return
    yield from _span_faults(document)
    info = route.extractor and route.extractor.info
    if info and (document.extractor.name, document.extractor.version) != (info.name, info.version):
        yield "The document does not give this extractor's name and version."
    for length in sorted({0, 1, len(data) // 10, len(data) // 2, len(data) - 1} - {len(data)}):
        cut = data[:length]
        found = _in_worker(supervisor, uri, cut).diagnostics
        fatal = [d.message for d in found if d.code in ("extraction.crashed", "extraction.timeout")]
        for fault in fatal or _in_process(route, cut)[1]:
            yield f"{f'Cut to {length} bytes' if length else 'On empty input'}: {fault}"


def _in_worker(supervisor: Supervisor, uri: str, data: bytes) -> Extraction:
    supervisor.submit([Task(0, Item(uri, "", len(data)), data=data)])
    while not (readings := supervisor.collect(1)):
        pass
    assert readings[0].extraction
    return readings[0].extraction


def _in_process(route: Route, data: bytes) -> tuple[NormalizedDocument | None, list[str]]:
    assert route.extractor
    source = Source(data, route.media_type, uri="file:///elsewhere", options=route.options)
    try:
        output = route.extractor.extract(source)
        if isinstance(output, Rendition):  # Only a worker can hand it on.
            return None, []
        encoded = json.encode(output)
    except ExtractionError:
        return None, []
    except Exception as error:
        return None, [f"It raised {error!r}, where it should raise ExtractionError."]
    document, problems = judge(encoded, source.sha256, source.size, has_members=True)
    return document, [problem.message for problem in problems]


def _span_faults(document: NormalizedDocument) -> Iterator[str]:
    text, blocks = document.text, document.blocks
    edges = [0, *(edge for block in blocks for edge in (block.start, block.end)), len(text)]
    if blocks and any(text[a:b].strip() for a, b in zip(edges[::2], edges[1::2], strict=True)):
        yield "Some of the text lies in no block. Spans count characters of `text`."
    if any(not document.text_of(block).strip() for block in blocks):
        yield "A block spans no text."
    for table in document.tables:
        spanned = document.text_of(blocks[table.block])
        if any(cell.strip() not in spanned for row in table.sample(20) for cell in row):
            yield "A table's cells do not stand in the text of its block."


def connector_faults(
    connector: Connector, root: str, edit: Callable[[], object] | None = None
) -> Iterator[str]:
    def files(scan: Scan | None = None) -> list[Item]:
        entries = connector.list(scan or Scan(root, lambda *_: None))
        return [entry for entry in entries if isinstance(entry, Item)]

    try:
        items = files()
        if not items:
            yield f"It lists no Item in {root}."
            return
        yield from _listing_faults(items, files(), root)
        for item in [item for item in items if not item.skip][:READ]:
            yield from _read_faults(connector, item)
        if "selects" in connector.info.capabilities and items[0].uri != root:
            if files(Scan(root, lambda *_: "a rule")):
                yield "It says that it `selects`, and lists files that are ignored."
            if files(Scan(root, lambda *_: None, (items[0].uri,))) != items[:1]:
                yield "It says that it `selects`, and does not list just the `paths`."
        yield from _absence_faults(connector, Item(f"{items[0].uri}-{os.urandom(4).hex()}", "", 1))
        if edit:
            edit()
            if {item.token for item in files()} == {item.token for item in items}:
                yield "No token changed when a file did."
    except Exception as error:
        yield f"It raised {error!r} on {root}."


def _listing_faults(items: list[Item], again: list[Item], root: str) -> Iterator[str]:
    try:
        json.decode(json.encode(items), type=list[Item])
    except msgspec.ValidationError as error:
        yield f"An Item has a field of the wrong type: {error}."
    if len({item.uri for item in items}) < len(items):
        yield "It lists a URI twice."
    if {(item.uri, item.token) for item in items} != {(item.uri, item.token) for item in again}:
        yield "Two listings of an unchanged source differ in their URIs or tokens."
    for item in items:
        path = item.uri[len(root) :]
        if not is_within(item.uri, root) or path != encode_path(decode_path(path)):
            yield f"{item.uri} must be the root's URI and a path from `encode_path`."


def _read_faults(connector: Connector, item: Item) -> Iterator[str]:
    data, as_read = connector.read(item, item.size + 1)
    if not isinstance(data, bytes) or len(data) != item.size:
        yield f"{item.uri} is listed with another size than it has."
    elif (as_read.uri, as_read.token) != (item.uri, item.token):
        yield f"{item.uri} has another URI or token when it is read."
    elif connector.read(item, 1)[0][:1] != data[:1]:
        yield f"{item.uri} begins with other bytes under a limit."


def _absence_faults(connector: Connector, absent: Item) -> Iterator[str]:
    try:
        connector.read(absent, 2)
    except FileNotFoundError:
        return
    except Exception as error:
        yield f"Reading a missing file raised {error!r}, not FileNotFoundError."
    else:
        yield "Reading a missing file must raise FileNotFoundError."
