"""Put a presentation together: each slide in the order shown, with its notes and comments."""

from kontextual import ExtractionError, ExtractorInfo, Locator, NormalizedDocument, Source
from kontextual_plugins.extractors.slides.layouts import TREE, Template, Templates, shows_template
from kontextual_plugins.extractors.slides.shapes import Shapes
from kontextual_plugins.reading.ooxml.graphics import Graphics
from kontextual_plugins.reading.ooxml.names import Element, P, R, is_on
from kontextual_plugins.reading.ooxml.output import Output
from kontextual_plugins.reading.ooxml.parts import Package, Part
from kontextual_plugins.reading.ooxml.properties import properties
from kontextual_plugins.reading.ooxml.text import drawing_text
from kontextual_plugins.reading.passages import Passage, merged
from kontextual_plugins.reading.symbols import visible

_FURNITURE = ("header", "footer")


def read_presentation(source: Source, info: ExtractorInfo) -> NormalizedDocument:
    package = Package(source)
    root = package.main.xml()
    if root.tag != P + "presentation":
        raise ExtractionError("extraction.corrupt", "Its main part is not a presentation.")
    output = Output(source, info)
    deck = _Deck(package.main, output)
    entries = root.findall(f"{P}sldIdLst/{P}sldId")
    for number, entry in enumerate(entries, 1):
        output.locator = Locator(slide=number)
        if slide := package.main.follow(entry.get(R + "id")):
            deck.write_slide(slide, number)
        else:
            output.unread("slide", f"Slide {number} is missing from the file.")
    output.document.fields = properties(package) | {"slide_count": len(entries)}
    return output.finish(package, deck.title)


class _Deck:
    def __init__(self, main: Part, output: Output) -> None:
        self.title: str | None = None
        self._output = output
        self._graphics = Graphics(output)
        self._templates = Templates()
        self._seen_parts: set[str] = set()
        self._seen_furniture: set[str] = set()
        self._authors = {
            author.get("id"): author.get("name", "").strip()
            for part in main.related("commentAuthors", "authors")[:2]
            for author in part.xml()
        }

    def write_slide(self, slide: Part, number: int) -> None:
        if not self._is_new(slide):
            return
        root, layout = slide.xml(), self._templates.layout_of(slide)
        self._output.locator = Locator(slide=number, hidden=not is_on(root.get("show", "1")))
        passages = self._shapes(root, Shapes(slide, self._graphics, layout))
        if number == 1 and passages and passages[0].kind == "heading":
            self.title = passages[0].text
        for extra in [*root.iterfind(f"*/{P}bg"), *root.iterfind(f"*/{P}controls")]:
            passages += self._graphics.read(extra, slide, lambda _: [])
        if shows_template(root):
            passages += self._fixed_text(layout)
        for notes in filter(self._is_new, slide.related("notesSlide")):
            found = self._shapes(notes.xml(), Shapes(notes, self._graphics))
            passages.append(merged("note", [p for p in found if p.kind not in _FURNITURE]))
            passages += [p for p in found if p.kind in _FURNITURE]
        for comments in filter(self._is_new, slide.related("comments")):
            passages += map(self._comment, comments.xml().iter("{*}cm", "{*}reply"))
        self._output.write([passage for passage in passages if not self._repeats(passage)])

    def _shapes(self, root: Element, shapes: Shapes) -> list[Passage]:
        return [passage for tree in root.iterfind(TREE) for passage in shapes.read(tree)]

    def _fixed_text(self, template: Template | None) -> list[Passage]:
        """What a layout and its master print on every slide, given with the first of them."""
        if template is None:
            return []
        passages = []
        if self._is_new(template.part):
            shapes = Shapes(template.part, self._graphics, fixed_only=True)
            found = self._shapes(template.root, shapes)
            passages = [merged("footer", [p]) for p in found]
        return passages + self._fixed_text(
            template.master if shows_template(template.root) else None
        )

    def _comment(self, comment: Element) -> Passage:
        text = visible(comment.findtext(P + "text") or "") or drawing_text(
            comment.find("{*}txBody")
        )
        author = self._authors.get(comment.get("authorId"))
        return Passage("comment", f"{author}: {text}" if author and text else text)

    def _is_new(self, part: Part) -> bool:
        is_new = part.name not in self._seen_parts
        self._seen_parts.add(part.name)
        return is_new

    def _repeats(self, passage: Passage) -> bool:
        """Whether this is a header or footer that an earlier slide has shown."""
        if passage.kind not in _FURNITURE or not passage.text:
            return False
        repeats = passage.text in self._seen_furniture
        self._seen_furniture.add(passage.text)
        return repeats
