"""Document properties, as the `fields` of a document."""

from typing import Any

from kontextual_plugins.reading.ooxml.names import Element, is_on, local_name
from kontextual_plugins.reading.ooxml.parts import Package

_CORE = {
    "title": "title",
    "creator": "author",
    "subject": "subject",
    "keywords": "keywords",
    "description": "description",
    "category": "category",
    "contentStatus": "status",
    "language": "language",
    "lastModifiedBy": "modified_by",
    "created": "created",
    "modified": "modified",
}
_EXTENDED = {"Company": "company", "Manager": "manager"}


def properties(package: Package) -> dict[str, Any]:
    """All properties that have a value. Those that a user added stand under `custom`."""
    fields: dict[str, Any] = {}
    for part in package.root.related("core-properties"):
        fields |= _named(part.xml(), _CORE)
    return fields | further_properties(package)


def further_properties(package: Package) -> dict[str, Any]:
    """The properties beyond the core ones."""
    fields: dict[str, Any] = {}
    for part in package.root.related("extended-properties", "extendedProperties"):
        fields |= _named(part.xml(), _EXTENDED)
    for part in package.root.related("custom-properties", "customProperties"):
        if custom := {
            entry.get("name", ""): _typed(entry[0]) for entry in part.xml() if len(entry)
        }:
            fields["custom"] = custom
    return fields


def _named(root: Element, keys: dict[str, str]) -> dict[str, str]:
    values = {local_name(child): (child.text or "").strip() for child in root}
    return {key: values[name] for name, key in keys.items() if values.get(name)}


def _typed(value: Element) -> str | int | bool:
    text, kind = value.text or "", local_name(value)
    if kind == "bool":
        return is_on(text)
    return int(text) if kind == "i4" and text.removeprefix("-").isdecimal() else text
