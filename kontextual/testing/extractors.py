"""Find the ways in which an extractor breaks its contract."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from msgspec import json

from kontextual.extraction import media
from kontextual.extraction.encoded import encode
from kontextual.extraction.source import Source
from kontextual.ledger.queries.extractions import unpack
from kontextual.model.diagnostic import valid
from kontextual.model.document import NormalizedDocument
from kontextual.model.errors import ExtractionError
from kontextual.model.extraction import Extraction, Task
from kontextual.model.item import Item
from kontextual.model.options import Options
from kontextual.model.rendition import Rendition
from kontextual.model.uri import extension_of, to_uri
from kontextual.output.shown import shown_grid
from kontextual.plugin.registry import Registry
from kontextual.plugin.routing import Route
from kontextual.rules.validation import judge
from kontextual.workers.failures import trace_of
from kontextual.workers.pool import Lane
from kontextual.workers.supervisor import Supervisor

TIMEOUT = 60.0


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
            with supervisor.lane(options) as lane:
                route = lane.router.route(extension_of(uri), media.sniff(data))
                for fault in _on_sample(lane, route, uri, data):
                    yield valid(f"{sample}: {fault}")


def _on_sample(lane: Lane, route: Route, uri: str, data: bytes) -> Iterator[str]:
    """A worker goes first, so that a crash or a hang is a finding and not the end of the check."""
    result = _in_worker(lane, uri, data)
    if result.verdict != "succeeded" or not result.body:
        yield from (
            f"{found.message} [{found.code}]\n{found.trace or ''}".rstrip()
            for found in result.diagnostics
        )
        return
    document, faults = _in_process(route, data)
    if not document and not faults:  # A rendition, whose document only a worker can give.
        again = _in_worker(lane, uri, data).body
        document = json.decode(unpack(again), type=NormalizedDocument) if again else None
    # Both are decoded, as an extractor may well give 1 where the schema has 1.0.
    theirs = json.decode(unpack(result.body), type=NormalizedDocument)
    if not document or json.encode(document) != json.encode(theirs):
        yield "Its output is not deterministic: another process or path gave another document."
        return
    yield from _span_faults(document)
    info = route.extractor and route.extractor.info
    if info and (document.extractor.name, document.extractor.version) != (info.name, info.version):
        yield "The document does not give this extractor's name and version."
    for length in sorted({0, 1, len(data) // 10, len(data) // 2, len(data) - 1} - {len(data)}):
        cut = data[:length]
        found = _in_worker(lane, uri, cut).diagnostics
        fatal = [d.message for d in found if d.code in ("extraction.crashed", "extraction.timeout")]
        for fault in fatal or _in_process(route, cut)[1]:
            yield f"{f'Cut to {length} bytes' if length else 'On empty input'}: {fault}"


def _in_worker(lane: Lane, uri: str, data: bytes) -> Extraction:
    [reading] = lane.run([Task(0, Item(uri, "", len(data)), data=data)])
    assert reading.extraction
    return reading.extraction


def _in_process(route: Route, data: bytes) -> tuple[NormalizedDocument | None, list[str]]:
    assert route.extractor
    source = Source(data, route.media_type, uri="file:///elsewhere", options=route.options)
    try:
        output = route.extractor.extract(source)
        if isinstance(output, Rendition):  # Only a worker can hand it on.
            return None, []
        encoded = encode(output).whole()
    except ExtractionError:
        return None, []
    except Exception as error:
        message = f"It raised {error!r}, where it should raise ExtractionError."
        return None, [f"{message}\n{trace_of(error)}".rstrip()]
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
        # The text may show a number otherwise than its row holds it.
        rows = shown_grid(table, spanned)[table.header_rows + (table.header is not None) :]
        if any(cell.strip() not in spanned for row in rows[:20] for cell in row):
            yield "A table's cells do not stand in the text of its block."
