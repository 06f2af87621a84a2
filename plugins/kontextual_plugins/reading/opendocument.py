"""The parts of an OpenDocument file, and the pictures and objects that they refer to.

The file is a zip, or flat: one XML document that holds all parts, and binary ones as Base64.
"""

import io
import posixpath
import zipfile
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from lxml import etree

from kontextual import ExtractionError, Source
from kontextual_plugins.reading.content import (
    Embedded,
    Item,
    Link,
    Paragraph,
    Picture,
    unread_object,
)
from kontextual_plugins.reading.ooxml.names import Element, integer
from kontextual_plugins.reading.package import open_package, parse_xml, read_member
from kontextual_plugins.reading.picture_bytes import from_base64
from kontextual_plugins.reading.symbols import symbol_font

_OFFICE, _PRESENTATION, _STYLE, _TEXT, _FO = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "presentation", "style", "text", "xsl-fo-compatible")
)
_USUAL_SIZE = 12  # points, of which a raised text's height is given as a share
_HREF = "{http://www.w3.org/1999/xlink}href"
_MANIFEST = "META-INF/manifest.xml"
_MEDIA_TYPE = "application/vnd.oasis.opendocument."
# By the name of an object's body: the end of its media type, and its extension.
_KINDS = {
    "text": ("text", "odt"),
    "spreadsheet": ("spreadsheet", "ods"),
    "presentation": ("presentation", "odp"),
    "drawing": ("graphics", "odg"),
}


class Parts:
    """Each part and object is given out once, so that no reference can multiply it."""

    def __init__(self, source: Source, losses: list[str] | None = None) -> None:
        self.losses, self._source = losses, source
        self.flat: Element | None = None
        self._zip: zipfile.ZipFile | None = None
        self._given: set[str] = set()
        self._objects: dict[str, Element | None] = {}
        self._flat_objects = 0
        if source.media_type.endswith("-flat-xml"):
            self.flat = self._parse(source.read(), "XML")
        else:
            self._zip = open_package(source, losses)
        self.names = set(self._zip.namelist() if self._zip else ())
        if b"encryption-data" in self.read(_MANIFEST):
            raise ExtractionError("extraction.encrypted", "The file is protected by a password.")

    def read(self, name: str) -> bytes:
        """A part, or nothing if there is none of that name."""
        if self._zip is None or name not in self.names:
            return b""
        return read_member(self._zip, self._zip.getinfo(name), self._source, self.losses)

    def xml(self, name: str) -> Element | None:
        """A part such as `content.xml`. In a flat file, each of them is the whole."""
        if self.flat is not None:
            return self.flat
        if not (data := self.read(name)):
            return None
        try:
            return self._parse(data, f"part {name}")
        except ExtractionError as error:
            if self.losses is None or error.diagnostic.code != "extraction.corrupt":
                raise
            self.losses.append(str(error))
            return None

    def picture(self, image: Element) -> list[Item]:
        """What a `draw:image` shows."""
        name, target = _part_name(image), image.get(_HREF, "")
        if name in self.names:
            return [Picture(posixpath.basename(name), lambda: self.read(name))]
        if ":" in target or target.startswith("../"):
            return [Paragraph("image", links=[Link(target, kind="image")]), Picture()]
        return [Picture(load=lambda: _binary(image))]

    def object_content(self, reference: Element) -> Element | None:
        """The XML of a `draw:object`, the first time that it is asked for."""
        if (inside := _inside(reference)) is not None:
            return inside
        if self.flat is not None or (name := _part_name(reference)) in self._objects:
            return None
        self._objects[name] = self.xml(f"{name}/content.xml")
        return self._objects[name]

    def embedded(self, reference: Element) -> list[Item]:
        """A `draw:object` or `draw:object-ole` as a member."""
        from kontextual_plugins.reading.embedded import embedded_file  # Few files need olefile.

        if (inside := _inside(reference)) is not None:
            self._flat_objects += 1
            name = f"Object {self._flat_objects}"
            if kind := _kind(inside):
                return [Embedded(f"{name}.f{kind[1]}", etree.tostring(inside, with_tail=False))]
            return [embedded_file(name, _binary(reference))]
        name = _part_name(reference)
        if name in self._given:
            return []
        self._given.add(name)
        if name in self.names:
            return [embedded_file(posixpath.basename(name), self.read(name))]
        self.object_content(reference)
        if kind := _kind(self._objects.get(name)):
            return [
                Embedded(f"{posixpath.basename(name)}.{kind[1]}", self._repacked(name, kind[0]))
            ]
        return [unread_object()]

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        folders = defaultdict(list)
        for name in sorted(self.names):
            folders[name.partition("/")[0]].append(name)
        return folders

    def _repacked(self, folder: str, kind: str) -> bytes:
        """An object's folder as a file of its own. Its members carry no time."""
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(zipfile.ZipInfo("mimetype"), _MEDIA_TYPE + kind)
            for name in self._folders[folder.partition("/")[0]]:
                inner = name.removeprefix(f"{folder}/")
                if inner not in (name, "", "mimetype"):
                    archive.writestr(zipfile.ZipInfo(inner), self.read(name))
            for member in archive.infolist():
                member.create_system = 3  # Unix, so that Windows makes the same bytes.
        return file.getvalue()

    def _parse(self, data: bytes, name: str) -> Element:
        root = parse_xml(data, self.losses, name)
        declarations: Any = root.getroottree().docinfo.internalDTD
        # An entity is never resolved, so it would leave a hole in the text.
        if declarations is not None and declarations.entities():
            message = f"Its {name} declares XML entities, which OpenDocument does not use."
            raise ExtractionError("extraction.corrupt", message)
        return root


def mark_changes(properties: Element, fonts: Mapping[str | None, str | None]) -> dict[str, object]:
    """What a style's properties change in `Marks`. `fonts` gives the family of each font face."""
    changes: dict[str, object] = {}
    if shown := properties.get(_TEXT + "display") or properties.get(_PRESENTATION + "visibility"):
        changes["hidden"] = shown in ("none", "hidden")
    # LibreOffice gives only the type for a struck word in a spreadsheet's cell.
    line = properties.get(_STYLE + "text-line-through-style")
    if line := line or properties.get(_STYLE + "text-line-through-type"):
        changes["struck"] = line != "none"
    name = properties.get(_STYLE + "font-name")
    if font := properties.get(_FO + "font-family") or fonts.get(name or "", name):
        changes["font"] = symbol_font(font)
    if position := properties.get(_STYLE + "text-position", "").replace("%", "").split():
        height = {"super": 33, "sub": -33}.get(position[0]) or integer(position[0])
        is_moved = position[1:] == ["100"] and position[0] not in ("super", "sub")
        changes["script"] = 0 if is_moved else (height > 0) - (height < 0)
        changes["offset"] = _USUAL_SIZE * height / 100 if is_moved else 0
    return changes


def _part_name(reference: Element) -> str:
    return posixpath.normpath(unquote(reference.get(_HREF, "")).removeprefix("#"))


def _inside(reference: Element) -> Element | None:
    """The object itself, as a flat file has it. An empty paragraph may stand beside it."""
    return next(
        reference.iterchildren(_OFFICE + "document", _OFFICE + "binary-data", "{*}math"), None
    )


def _kind(root: Element | None) -> tuple[str, str] | None:
    body = None if root is None else root.find(f"{_OFFICE}body/*")
    return None if body is None else _KINDS.get(body.tag.removeprefix(_OFFICE))


def _binary(owner: Element) -> bytes:
    return from_base64(owner.findtext(_OFFICE + "binary-data") or "")
