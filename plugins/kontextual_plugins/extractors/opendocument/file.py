"""The parts of an OpenDocument file, and its properties."""

from typing import Any

from kontextual import DocumentBuilder, ExtractionError
from kontextual_plugins.extractors.opendocument.names import DC, META, OFFICE
from kontextual_plugins.reading.content import MACROS, Unread
from kontextual_plugins.reading.ooxml.names import Element
from kontextual_plugins.reading.opendocument import Parts
from kontextual_plugins.reading.symbols import visible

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


class File(Parts):
    """`kind` names the body that is expected: `text`, `presentation` or `drawing`."""

    def __init__(self, document: DocumentBuilder, kind: str) -> None:
        super().__init__(document.source, losses=[])
        content = self.xml("content.xml")
        body = None if content is None else content.find(f"{OFFICE}body/{OFFICE}{kind}")
        if content is None or body is None:
            cause = self.losses[0] if self.losses else f"It holds no OpenDocument {kind}."
            raise ExtractionError("extraction.corrupt", cause)
        self.content, self.body = content, body
        styles = self.xml("styles.xml")
        self.styles = content if styles is None else styles
        root = self.xml("meta.xml")
        if root is not None and (meta := root.find(OFFICE + "meta")) is not None:
            document.fields |= _properties(meta)

    def macros(self) -> list[Unread]:
        scripts = (name for name in self.names if name.startswith(("Basic/", "Scripts/")))
        has_macros = any(not name.endswith(("/", "-lc.xml", "-lb.xml")) for name in scripts)
        has_macros |= self.content.find(f"{OFFICE}scripts//{{*}}source-code") is not None
        return [MACROS] * has_macros


def _properties(meta: Element) -> dict[str, Any]:
    fields: dict[str, Any] = {
        key: visible(meta.findtext(tag) or "").strip() for tag, key in _PROPERTIES.items()
    }
    fields["author"] = fields["author"] or fields["modified_by"]
    fields["keywords"] = ", ".join(word.text for word in meta.iter(META + "keyword") if word.text)
    custom = meta.iter(META + "user-defined")
    fields["custom"] = {entry.get(META + "name", ""): entry.text for entry in custom if entry.text}
    return {key: value for key, value in fields.items() if value}
