"""Turn a folder of files into normalized, versioned documents, with a record of every outcome."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kontextual.extraction.builder import DocumentBuilder
    from kontextual.extraction.source import Source
    from kontextual.hookspecs import hookimpl
    from kontextual.model.diagnostic import Diagnostic
    from kontextual.model.document import Locator, NormalizedDocument, Span
    from kontextual.model.errors import AdapterUnavailableError, ExtractionError, KontextualError
    from kontextual.model.plugin import ExtractorInfo

__version__ = "0.1.0"

__all__ = [
    "AdapterUnavailableError",
    "Diagnostic",
    "DocumentBuilder",
    "ExtractionError",
    "ExtractorInfo",
    "KontextualError",
    "Locator",
    "NormalizedDocument",
    "Source",
    "Span",
    "hookimpl",
]

# Names load on first use, so that `--help` and worker processes import only what they need.
_HOMES = {
    "extraction.builder": ["DocumentBuilder"],
    "extraction.source": ["Source"],
    "hookspecs": ["hookimpl"],
    "model.diagnostic": ["Diagnostic"],
    "model.document": ["Locator", "NormalizedDocument", "Span"],
    "model.errors": ["AdapterUnavailableError", "ExtractionError", "KontextualError"],
    "model.plugin": ["ExtractorInfo"],
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"kontextual.{module}"), name)
    raise AttributeError(f"module 'kontextual' has no attribute {name!r}")
