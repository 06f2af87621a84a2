"""Put a presentation together: each slide in the order shown, with its notes and comments."""

import re

from kontextual import DocumentBuilder, ExtractionError, NormalizedDocument
from kontextual_plugins.extractors.slides.layouts import TREE, Template, Templates, shows_template
from kontextual_plugins.extractors.slides.shapes import Shapes
from kontextual_plugins.reading.content import Item, Note, Paragraph, comment
from kontextual_plugins.reading.ooxml.graphics import Graphics
from kontextual_plugins.reading.ooxml.names import Element, P, R, is_on
from kontextual_plugins.reading.ooxml.parts import Package, Part
from kontextual_plugins.reading.ooxml.properties import properties
from kontextual_plugins.reading.ooxml.text import drawing_text
from kontextual_plugins.reading.slides import Slide, write_slides
from kontextual_plugins.reading.writer import Writer

_USUAL_SLIDE = r"ppt/slides/slide\d+\.xml"


def read_presentation(document: DocumentBuilder) -> NormalizedDocument:
    package = Package(document.source, losses=[])
    document.fields = properties(package)
    try:
        deck, parts = _Deck(package.main), _listed_slides(package.main)
        unread = package.macros()
    except ExtractionError:
        # Some programs write the list of slides last, where a broken download loses it.
        deck, parts, unread = _Deck(package.root), _numbered_slides(package), []
        if not (package.losses and parts):
            raise
    writer = Writer(document)
    write_slides(writer, (deck.slide(part) if part else None for part in parts))
    writer.write(unread)
    return writer.finish(package.losses)


def _listed_slides(main: Part) -> list[Part | None]:
    root = main.xml()
    if root.tag != P + "presentation" or (main.package.losses and not main.related("slide")):
        raise main.package.refusal("Its main part is not a presentation.")
    return [main.follow(entry.get(R + "id")) for entry in root.iterfind(f"{P}sldIdLst/{P}sldId")]


def _numbered_slides(package: Package) -> list[Part | None]:
    names = [name for name in package.zip.namelist() if re.fullmatch(_USUAL_SLIDE, name)]
    return [package.part(name) for name in sorted(names, key=lambda name: (len(name), name))]


class _Deck:
    def __init__(self, main: Part) -> None:
        self._graphics = Graphics()
        self._templates = Templates()
        self._seen: set[str] = set()
        self._authors = {
            author.get("id"): author.get("name", "")
            for part in main.related("commentAuthors", "authors")[:2]
            for author in part.xml()
        }

    def slide(self, part: Part) -> Slide:
        if not self._is_new(part):
            return Slide()
        root, layout = part.xml(), self._templates.layout_of(part)
        slide = Slide(self._shapes(root, Shapes(part, self._graphics, layout)))
        slide.hidden = not is_on(root.get("show", "1"))
        for extra in [*root.iterfind(f"*/{P}bg"), *root.iterfind(f"*/{P}controls")]:
            slide.items += self._graphics.read(extra, part, lambda _: [])
        if shows_template(root):
            slide.fixed = self._fixed_text(layout)
        for notes in filter(self._is_new, part.related("notesSlide")):
            slide.notes += self._shapes(notes.xml(), Shapes(notes, self._graphics))
        for comments in filter(self._is_new, part.related("comments")):
            slide.comments += map(self._comment, comments.xml().iter("{*}cm", "{*}reply"))
        return slide

    def _shapes(self, root: Element, shapes: Shapes) -> list[Item]:
        return [item for tree in root.iterfind(TREE) for item in shapes.read(tree)]

    def _fixed_text(self, template: Template | None) -> list[Item]:
        """What a layout and its master print on every slide, given with the first of them."""
        if template is None:
            return []
        items = []
        if self._is_new(template.part):
            shapes = Shapes(template.part, self._graphics, fixed_only=True)
            items = self._shapes(template.root, shapes)
        return items + self._fixed_text(template.master if shows_template(template.root) else None)

    def _comment(self, element: Element) -> Note:
        text = element.findtext(P + "text") or drawing_text(element.find("{*}txBody"))
        author = self._authors.get(element.get("authorId"), "")
        return comment(author, [Paragraph("paragraph", text)])

    def _is_new(self, part: Part) -> bool:
        is_new = part.name not in self._seen
        self._seen.add(part.name)
        return is_new
