"""The parts of an Office package and their relationships. A part is unpacked only when read."""

import posixpath
import re
from functools import cached_property, lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from lxml import etree

from kontextual import ExtractionError, Source
from kontextual_plugins.reading.content import MACROS, Unread
from kontextual_plugins.reading.ooxml.names import Element
from kontextual_plugins.reading.package import open_package, parse_xml, read_member

_USUAL_MAINS = ("word/document.xml", "ppt/presentation.xml", "xl/workbook.xml")
_STRICT = b"http://purl.oclc.org/ooxml/"
_STRICT_NAMESPACE = rb"""(xmlns(?::[\w.-]+)?\s*=\s*["'])http://purl\.oclc\.org/ooxml/(\w+)/"""


def transitional(xml: bytes) -> bytes:
    """Rename the namespaces of Strict OOXML to the usual ones, so that one reader serves both."""
    if _STRICT not in xml:
        return xml
    return re.sub(_STRICT_NAMESPACE, rb"\1http://schemas.openxmlformats.org/\2/2006/", xml)


class Relationship(NamedTuple):
    """`kind` is the last word of the type, such as `image`. Unless `external`, `target` is the
    name of a part."""

    kind: str
    target: str
    external: bool


class Package:
    """An Office file. `root` holds its own relationships, and `main` is the document's part.

    With `losses`, a damaged part gives what is left of it, and adds a message to that list.
    """

    def __init__(self, source: Source, losses: list[str] | None = None) -> None:
        self.losses = losses
        self.zip = open_package(source, losses)
        self._source = source
        self._members = {_key(member.filename): member for member in self.zip.infolist()}
        self.root = Part(self, "")

    @cached_property
    def main(self) -> "Part":
        for part in self.root.related("officeDocument"):
            return part
        for part in filter(None, map(self.part, _USUAL_MAINS if self.losses else ())):
            return part
        raise self.refusal("The main part of its zip is missing.")

    def refusal(self, message: str) -> ExtractionError:
        """The error for a file that gives nothing. Damage that was met is the likelier cause."""
        return ExtractionError("extraction.corrupt", self.losses[0] if self.losses else message)

    def part(self, name: str) -> "Part | None":
        """The part of that name, in any letter case, if the package holds it."""
        member = self._members.get(_key(name))
        return Part(self, member.filename.replace("\\", "/").lstrip("/")) if member else None

    def read(self, name: str) -> bytes:
        return read_member(self.zip, self._members[_key(name)], self._source, self.losses)

    def macros(self) -> list[Unread]:
        return [MACROS] * any(
            found.kind == "vbaProject" for found in self.main.relationships.values()
        )


class Part:
    """One file inside a package."""

    def __init__(self, package: Package, name: str) -> None:
        self.package = package
        self.name = name

    def read(self) -> bytes:
        return self.package.read(self.name)

    def xml(self) -> Element:
        """Parse the part, with Strict namespaces renamed. Each call parses it anew."""
        losses = self.package.losses
        try:
            root = parse_xml(transitional(self.read()), losses, f"part {self.name}")
        except ExtractionError as error:
            if losses is None or error.diagnostic.code != "extraction.corrupt":
                raise
            losses.append(str(error))
            return etree.Element("lost")
        # Office refuses these too, and an unresolved entity would leave a hole in the text.
        if root.getroottree().docinfo.internalDTD is not None:
            message = f"Its part {self.name} has a DOCTYPE, which Office files must not have."
            raise ExtractionError("extraction.corrupt", message)
        return root

    @cached_property
    def relationships(self) -> dict[str, Relationship]:
        """What the part refers to, by relationship id."""
        folder, name = posixpath.split(self.name)
        listing = self.package.part(posixpath.join(folder, "_rels", f"{name}.rels"))
        found = {}
        for entry in () if listing is None else listing.xml():
            target, external = entry.get("Target", ""), entry.get("TargetMode") == "External"
            if not external and not target.startswith("#"):
                target = _resolved(folder, target)
            kind = entry.get("Type", "").rpartition("/")[2]
            found[entry.get("Id", "")] = Relationship(kind, target, external)
        return found

    def related(self, *kinds: str) -> list["Part"]:
        """The parts that this one refers to with a relationship of one of these kinds."""
        ids = [id_ for id_, found in self.relationships.items() if found.kind in kinds]
        return list({part.name: part for part in map(self.follow, ids) if part}.values())

    def follow(self, relationship_id: str | None) -> "Part | None":
        """The part behind a relationship, unless it is external or missing."""
        found = self.relationships.get(relationship_id or "")
        return self.package.part(found.target) if found and not found.external else None

    def url(self, relationship_id: str | None) -> str | None:
        """The target of an external relationship."""
        found = self.relationships.get(relationship_id or "")
        return found.target if found and found.external else None


@lru_cache(maxsize=1024)  # Nearly all files name their parts alike.
def _resolved(folder: str, target: str) -> str:
    return posixpath.normpath(posixpath.join("/", folder, target.replace("\\", "/"))).lstrip("/")


@lru_cache(maxsize=1024)
def _key(name: str) -> str:
    return unquote(name).replace("\\", "/").lstrip("/").lower()
