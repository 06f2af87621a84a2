"""What xlsx and xlsb files keep alike, in XML parts beside their sheets."""

from collections.abc import Iterator
from contextlib import contextmanager

from kontextual import ExtractionError
from kontextual_plugins.extractors.sheets.sheet import Area, Sheet
from kontextual_plugins.extractors.sheets.workbook import Workbook
from kontextual_plugins.reading.content import Item, Paragraph, Table
from kontextual_plugins.reading.ooxml.graphics import Graphics
from kontextual_plugins.reading.ooxml.names import Element, local_name
from kontextual_plugins.reading.ooxml.parts import Package, Part
from kontextual_plugins.reading.ooxml.properties import properties
from kontextual_plugins.reading.ooxml.text import drawing_text

_NOT_READ = {
    "vbaProject": ("macro", "The macros were not read."),
    "rdRichValue": ("image", "Pictures or linked data inside cells were not read."),
    "control": ("object", "An ActiveX control was not read."),
    "ctrlProp": ("object", "A form control was not read."),
}


class Attached:
    """Reads a workbook's properties, and each sheet's drawings and discussions."""

    def __init__(self, package: Package, workbook: Workbook) -> None:
        self._workbook = workbook
        self._graphics = Graphics()
        main = package.main
        # A chart repeats cells that are read anyway, unless they lie in another file.
        self._chart_data = bool(main.related("externalLink"))
        self._people: dict[str | None, str] = {}
        with self.optional("properties"):
            workbook.document.fields |= properties(package)
        with self.optional("comment"):
            for person in (person for part in main.related("person") for person in part.xml()):
                self._people[person.get("id")] = person.get("displayName", "")
        self._note_unread(main)

    @contextmanager
    def optional(self, kind: str) -> Iterator[None]:
        """Damage to a part beside the cells costs only that part."""
        try:
            yield
        except ExtractionError as error:
            if error.diagnostic.code != "extraction.corrupt":
                raise
            self._workbook.unread(kind, f"A damaged part was not read. {error}")

    def read(self, part: Part, sheet: Sheet) -> None:
        with self.optional("drawing"):
            for drawing in part.related("drawing"):
                for anchor in sorted(drawing.xml(), key=_position):
                    items = self._graphics.read(anchor, drawing, _text_box)
                    sheet.items += [
                        i for i in items if self._chart_data or not isinstance(i, Table)
                    ]
        for id_, found in part.relationships.items():
            if found.kind in ("oleObject", "package"):
                sheet.items += self._graphics.embed(part, id_)
        with self.optional("comment"):
            for thread in part.related("threadedComment"):
                self._read_thread(thread.xml(), sheet)
        self._note_unread(part)

    def _read_thread(self, root: Element, sheet: Sheet) -> None:
        posts = [(area, post) for post in root if (area := Area.parse(post.get("ref")))]
        # Each thread is also stored as a plain comment, for older programs.
        threaded = {area for area, _ in posts}
        sheet.comments = [comment for comment in sheet.comments if comment[0] not in threaded]
        for area, post in posts:
            author = self._people.get(post.get("personId"), "")
            sheet.add_comment(area, author, post.findtext("{*}text") or "")

    def _note_unread(self, part: Part) -> None:
        for found in part.relationships.values():
            if found.kind in _NOT_READ:
                self._workbook.unread(*_NOT_READ[found.kind])


def link_target(part: Part, relationship_id: str | None, location: str | None) -> str:
    """A hyperlink's address, with the place inside it or inside this workbook after `#`."""
    found = part.relationships.get(relationship_id or "")
    return (found.target if found else "") + (f"#{location}" if location else "")


def _text_box(body: Element) -> list[Item]:
    return [Paragraph("paragraph", drawing_text(body))]


def _position(anchor: Element) -> list[int]:
    corner = {local_name(child): child.text or "" for child in anchor.iterfind("{*}from/*")}
    return [int(text) for name in ("row", "col") if (text := corner.get(name, "")).isdecimal()]
