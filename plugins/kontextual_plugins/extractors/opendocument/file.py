"""The parts of an OpenDocument file, and its properties."""

from typing import Any

from kontextual import DocumentBuilder, ExtractionError, Source
from kontextual_plugins.extractors.opendocument.names import DC, META, OFFICE
from kontextual_plugins.reading.content import MACROS, write
from kontextual_plugins.reading.ooxml.names import Element
from kontextual_plugins.reading.package import open_package, parse_xml
from kontextual_plugins.reading.symbols import visible
from kontextual_plugins.reading.zips import read_part

_PROPERTIES = {
    DC + "title": "title",
    DC + "subject": "subject",
    DC + "description": "description",
    DC + "language": "language",
    DC + "creator": "modified_by",
    DC + "date": "modified",
    META + "initial-creator": "author",
    META + "creation-date": "created",
}


class File:
    """`kind` names the body that is expected: `text` or `presentation`."""

    def __init__(self, source: Source, kind: str) -> None:
        self._zip = open_package(source)
        self._unread = set(self._zip.namelist())
        if b"encryption-data" in self._take("META-INF/manifest.xml"):
            raise ExtractionError("extraction.encrypted", "The file is protected by a password.")
        content = self.take_xml("content.xml")
        body = None if content is None else content.find(f"{OFFICE}body/{OFFICE}{kind}")
        if content is None or body is None:
            raise ExtractionError("extraction.corrupt", f"Its zip holds no OpenDocument {kind}.")
        self.content, self.body = content, body
        styles = self.take_xml("styles.xml")
        self.styles = content if styles is None else styles

    def take_xml(self, name: str) -> Element | None:
        """Parse a part. Each is given out once, so that no reference can multiply it."""
        if not (data := self._take(name)):
            return None
        root = parse_xml(data)
        declarations: Any = root.getroottree().docinfo.internalDTD
        # An entity is never resolved, so it would leave a hole in the text.
        if declarations is not None and declarations.entities():
            message = f"Its part {name} declares XML entities, which OpenDocument does not use."
            raise ExtractionError("extraction.corrupt", message)
        return root

    def describe(self, document: DocumentBuilder) -> None:
        """Set the fields, and note any macros."""
        if (meta := self.take_xml("meta.xml")) is not None:
            document.fields |= _properties(meta)
        scripts = (name for name in self._unread if name.startswith(("Basic/", "Scripts/")))
        if any(not name.endswith(("/", "-lc.xml", "-lb.xml")) for name in scripts):
            write(document, [MACROS])

    def _take(self, name: str) -> bytes:
        if name not in self._unread:
            return b""
        self._unread.remove(name)
        return read_part(self._zip, self._zip.getinfo(name))


def _properties(meta: Element) -> dict[str, Any]:
    fields: dict[str, Any] = {
        key: visible(meta.findtext(f"*/{tag}") or "").strip() for tag, key in _PROPERTIES.items()
    }
    fields["author"] = fields["author"] or fields["modified_by"]
    fields["keywords"] = ", ".join(word.text for word in meta.iter(META + "keyword") if word.text)
    custom = meta.iter(META + "user-defined")
    fields["custom"] = {entry.get(META + "name", ""): entry.text for entry in custom if entry.text}
    return {key: value for key, value in fields.items() if value}
