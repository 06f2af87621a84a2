"""Turn a folder of files into normalized, versioned documents, with a record of every outcome."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kontextual.extraction.builder import DocumentBuilder
    from kontextual.extraction.rows import Rows
    from kontextual.extraction.source import Source
    from kontextual.model.asset import Asset, Change, Chunk
    from kontextual.model.delta import Delta
    from kontextual.model.diagnostic import Diagnostic
    from kontextual.model.document import BlockKind, LinkKind, Locator, NormalizedDocument, Span
    from kontextual.model.errors import AdapterUnavailableError, ExtractionError, KontextualError
    from kontextual.model.flow import Flow
    from kontextual.model.item import Gap, Item, Mount, Permissions, Scan
    from kontextual.model.job import Job, Outcome, Progress
    from kontextual.model.limits import Limits
    from kontextual.model.passage import Passage
    from kontextual.model.plugin import (
        ConnectorInfo,
        EmbedderInfo,
        ExtractorInfo,
        SinkInfo,
        ValidatorInfo,
    )
    from kontextual.model.progress import Cursor
    from kontextual.model.publication import Embedded, Publication, Receipt, Sender
    from kontextual.model.rendition import Rendition
    from kontextual.model.uri import decode_path, encode_path
    from kontextual.output.chunks import to_chunks
    from kontextual.output.markdown import to_markdown
    from kontextual.output.passages import to_passages
    from kontextual.plugin.hookspecs import hookimpl
    from kontextual.workspace import Workspace

__version__ = "0.2.0"

__all__ = [
    "AdapterUnavailableError",
    "Asset",
    "BlockKind",
    "Change",
    "Chunk",
    "ConnectorInfo",
    "Cursor",
    "Delta",
    "Diagnostic",
    "DocumentBuilder",
    "Embedded",
    "EmbedderInfo",
    "ExtractionError",
    "ExtractorInfo",
    "Flow",
    "Gap",
    "Item",
    "Job",
    "KontextualError",
    "Limits",
    "LinkKind",
    "Locator",
    "Mount",
    "NormalizedDocument",
    "Outcome",
    "Passage",
    "Permissions",
    "Progress",
    "Publication",
    "Receipt",
    "Rendition",
    "Rows",
    "Scan",
    "Sender",
    "SinkInfo",
    "Source",
    "Span",
    "ValidatorInfo",
    "Workspace",
    "decode_path",
    "encode_path",
    "hookimpl",
    "to_chunks",
    "to_markdown",
    "to_passages",
]

# Names load on first use, so that `--help` and worker processes import only what they need.
_HOMES = {
    "extraction.builder": ["DocumentBuilder"],
    "extraction.rows": ["Rows"],
    "extraction.source": ["Source"],
    "plugin.hookspecs": ["hookimpl"],
    "model.asset": ["Asset", "Change", "Chunk"],
    "model.delta": ["Delta"],
    "model.diagnostic": ["Diagnostic"],
    "model.document": ["BlockKind", "LinkKind", "Locator", "NormalizedDocument", "Span"],
    "model.errors": ["AdapterUnavailableError", "ExtractionError", "KontextualError"],
    "model.flow": ["Flow"],
    "model.item": ["Gap", "Item", "Mount", "Permissions", "Scan"],
    "model.job": ["Job", "Outcome", "Progress"],
    "model.limits": ["Limits"],
    "model.passage": ["Passage"],
    "model.plugin": ["ConnectorInfo", "EmbedderInfo", "ExtractorInfo", "SinkInfo", "ValidatorInfo"],
    "model.progress": ["Cursor"],
    "model.publication": ["Embedded", "Publication", "Receipt", "Sender"],
    "model.rendition": ["Rendition"],
    "model.uri": ["decode_path", "encode_path"],
    "output.chunks": ["to_chunks"],
    "output.markdown": ["to_markdown"],
    "output.passages": ["to_passages"],
    "workspace": ["Workspace"],
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"kontextual.{module}"), name)
    raise AttributeError(f"module 'kontextual' has no attribute {name!r}")
