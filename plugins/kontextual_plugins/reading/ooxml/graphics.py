"""What a drawing holds beside its own text: pictures, charts, diagrams and embedded objects."""

import posixpath
import re
from collections.abc import Callable, Iterator

from kontextual_plugins.reading.ooxml.charts import chart_passages
from kontextual_plugins.reading.ooxml.diagrams import diagram_passages
from kontextual_plugins.reading.ooxml.embedded import embedded_file
from kontextual_plugins.reading.ooxml.names import MC, Element, R, chosen, local_name
from kontextual_plugins.reading.ooxml.output import Output
from kontextual_plugins.reading.ooxml.parts import Part
from kontextual_plugins.reading.ooxml.text import drawing_text
from kontextual_plugins.reading.passages import Link, Passage
from kontextual_plugins.reading.symbols import visible

TextBoxReader = Callable[[Element], list[Passage]]

_UNREADABLE = {
    "contentPart": ("ink", "Handwriting was not read."),
    "control": ("object", "An ActiveX control was not read."),
    "model3d": ("object", "A 3D model was not read."),
    "webextensionref": ("object", "An add-in was not read."),
}
# Nothing beneath these is walked: they are read whole, or hold only previews and geometry.
_LEAVES = {"txbxContent", "txBody", "oleObj", "custGeom", "style", "shapetype", *_UNREADABLE}
# Programs fill in alt text with a file's name, and append a disclaimer to what they guess.
_FILE_NAME = re.compile(r"[^\n]*\.(png|jpe?g|gif|bmp|tiff?|[ew]mf|svg|webp)(@\S+)?", re.IGNORECASE)
_DISCLAIMER = re.compile(r"\n(Description (automatically )?generated|AI-generated content).*")


class Graphics:
    """Reads the drawings of one file. A part that several of them show is read once."""

    def __init__(self, output: Output) -> None:
        self._output = output
        self._seen: set[str] = set()

    def read(self, drawing: Element, part: Part, text_box: TextBoxReader) -> list[Passage]:
        """The passages of a drawing in `part`. Its text boxes are handed to `text_box`."""
        elements = [(local_name(element), element) for element in _walk(drawing)]
        previews = any(name == "OLEObject" for name, _ in elements)
        passages, described = [], set()
        for name, element in elements:
            if name in ("txbxContent", "txBody"):
                passages += text_box(element)
            elif name in ("docPr", "cNvPr") or element.get("alt"):
                # Word repeats a drawing's alt text on the picture inside it.
                if (text := alt_text(element)) not in described:
                    described.add(text)
                    passages.append(Passage("image", text))
            elif not (previews and name == "imagedata"):
                passages += self._element(name, element, part)
        return [found for found in passages if found.text or found.links or found.grid]

    def embed(self, part: Part, relationship_id: str | None, program: str = "") -> list[Passage]:
        """Attach an embedded file as a child, and link to it."""
        what = f"The {program} object" if program else "An embedded object"
        if url := part.url(relationship_id):
            self._output.unread("object", f"{what} is a link to {url} and was not read.")
            return [Passage("paragraph", links=[Link(url, kind="embedded")])]
        if not (target := self._first_use(part, relationship_id, "object")):
            return []
        if not (file := embedded_file(target.name, target.read(), program)):
            self._output.unread("object", f"{what} in {_name(target.name)} was not read.")
            return []
        self._output.document.attach(*file)
        return [Passage("paragraph", links=[Link(file[0], kind="embedded")])]

    def _element(self, name: str, element: Element, part: Part) -> list[Passage]:
        match name:
            case "blip" | "imagedata":
                return self._media("image", element, part)
            case "videoFile" | "audioFile" | "wavAudioFile" | "quickTimeFile":
                return self._media("media", element, part)
            case "chart":
                return self._chart(self._first_use(part, element.get(R + "id"), "chart"))
            case "relIds" if data := self._first_use(part, element.get(R + "dm"), "diagram"):
                return diagram_passages(data.xml())
            case "OLEObject" | "oleObj" | "objectEmbed" | "objectLink":
                program = element.get("ProgID") or element.get("progId") or ""
                return self.embed(part, element.get(R + "id"), program)
            case "hlinkClick" if url := part.url(element.get(R + "id")):
                return [Passage("image", links=[Link(url)])]
            case "textpath":  # WordArt and watermarks
                return [Passage("paragraph", visible(element.get("string", "")))]
            case _ if name in _UNREADABLE:
                self._output.unread(*_UNREADABLE[name])
        return []

    def _media(self, kind: str, element: Element, part: Part) -> list[Passage]:
        id_ = element.get(R + "embed") or element.get(R + "link") or element.get(R + "id")
        if not (found := part.relationships.get(id_ or "")):
            return []
        what = "picture" if kind == "image" else "recording"
        self._output.unread(kind, f"The {what} {_name(found.target)} was not read.")
        link = Link(found.target, kind="image" if kind == "image" else "embedded")
        return [Passage("image", links=[link])] if found.external else []

    def _chart(self, part: Part | None) -> list[Passage]:
        if part is None:
            return []
        passages = chart_passages(part.xml())
        if not any(passage.grid for passage in passages):
            self._output.unread("chart", f"The chart {_name(part.name)} keeps no copy of its data.")
        for shapes in part.related("chartUserShapes")[:1]:
            passages.append(Passage("caption", drawing_text(shapes.xml())))
        return passages

    def _first_use(self, part: Part, relationship_id: str | None, kind: str) -> Part | None:
        target = part.follow(relationship_id)
        if target is None:
            self._output.unread(kind, f"The content of this {kind} is missing from the file.")
        elif target.name not in self._seen:
            self._seen.add(target.name)
            return target
        return None


def alt_text(element: Element) -> str:
    """What the author wrote to describe a picture or shape."""
    texts = [visible(element.get(name, "")).strip() for name in ("title", "descr", "alt")]
    texts = [_DISCLAIMER.sub("", text).strip() for text in texts if not _FILE_NAME.fullmatch(text)]
    return "\n".join(filter(None, dict.fromkeys(texts)))


def _walk(drawing: Element) -> Iterator[Element]:
    pending = [drawing]
    while pending:
        element = pending.pop()
        if element.tag == MC + "AlternateContent":
            element = chosen(element)
        yield element
        if local_name(element) not in _LEAVES:
            pending += element.iterchildren(reversed=True)


def _name(target: str) -> str:
    return posixpath.basename(target.rstrip("/"))
