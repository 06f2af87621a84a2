"""Decide a file's media type from its extension and its content."""

from kontextual.extraction import media_types as types
from kontextual.extraction.media_types import BY_EXTENSION
from kontextual.extraction.sniff import sniff

__all__ = ["BY_EXTENSION", "EDITION", "is_mislabelled", "media_type", "sniff"]

EDITION = 3  # Raise it when `sniff` learns a type, so that skipped files are looked at again.

# Also Graphviz, gettext, key files and video: other content under these names is no mistake.
_SHARED_EXTENSIONS = frozenset({".dot", ".pot", ".key", ".pub", ".ts", ".tab"})
# What a server's error page gets saved as. Markdown and source code may well begin with a tag.
_NEVER_HTML = frozenset(
    {types.TEXT, types.CSV, BY_EXTENSION[".tsv"], BY_EXTENSION[".json"], BY_EXTENSION[".jsonl"]}
)
_OFFICE = frozenset({types.DOCX, types.XLSX, types.XLSB, types.PPTX})
# Content that rightly has the extension of these types, and yet needs a reader of its own.
_FORMS_OF = {
    types.ENCRYPTED_OFFICE: _OFFICE | types.OLE_BASED,
    types.ENCRYPTED_OLE: {types.DOC, types.XLS, types.PPT},
    types.ENCRYPTED_ODF: {types.ODT, types.ODS, types.ODP, types.ODG},
    types.XLS_XML: {types.XLS},
    types.PPT_95: {types.PPT},
    types.WORD_2: {types.DOC},
    types.WORD_FOR_MAC: {types.DOC},
    types.WRITE: {types.DOC},
}


def media_type(extension: str, sniffed: str) -> str:
    """The extension's type, unless it is missing, unknown or contradicted by the content.

    `extension` has its dot, and `sniffed` is the answer of `sniff`.
    """
    named = BY_EXTENSION.get(extension.lower())
    if sniffed == types.BINARY and extension.lower() in _SHARED_EXTENSIONS:
        return sniffed
    if sniffed == types.BINARY and named == types.DOC:
        return types.WORDPERFECT  # Of the programs that used this name, it alone had no signature.
    if named and sniffed not in _FORMS_OF and _fits(named, sniffed):
        return named
    if sniffed == types.TEXT and named in (types.XLS, types.XLSX):
        return types.CSV  # Many programs "export to Excel" by naming delimited text so.
    return types.TEXT if sniffed == types.EMPTY else sniffed


def is_mislabelled(extension: str, sniffed: str) -> bool:
    """Whether the extension is a known one that the content contradicts."""
    extension = extension.lower()
    named = BY_EXTENSION.get(extension)
    return named is not None and not _fits(named, sniffed) and extension not in _SHARED_EXTENSIONS


def _fits(named: str, sniffed: str) -> bool:
    """Whether a file of the named type, sound or damaged, can look as this one does."""
    named = types.VARIANT_OF.get(named, named)
    if sniffed in (named, types.EMPTY) or named in _FORMS_OF.get(sniffed, ()):
        return True
    if named in types.TEXT_BASED:
        return named not in _NEVER_HTML if sniffed == types.HTML else sniffed in types.TEXT_BASED
    if sniffed == types.ZIP:
        return named in types.ZIP_BASED
    if sniffed == types.OLE:
        return named in types.OLE_BASED or named in _OFFICE
    return sniffed == types.BINARY
