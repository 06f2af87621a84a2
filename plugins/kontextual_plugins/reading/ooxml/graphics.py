"""What a drawing holds beside its own text: pictures, charts, diagrams and embedded objects."""

import posixpath
from collections.abc import Callable

from kontextual_plugins.reading.content import (
    Item,
    Link,
    Paragraph,
    Picture,
    Table,
    Unread,
    alt_text,
    damage,
    unread_object,
)
from kontextual_plugins.reading.ooxml.charts import chart_items
from kontextual_plugins.reading.ooxml.diagrams import diagram_items
from kontextual_plugins.reading.ooxml.names import MC, Element, R, chosen, local_name
from kontextual_plugins.reading.ooxml.parts import Part
from kontextual_plugins.reading.ooxml.text import drawing_text
from kontextual_plugins.reading.symbols import visible

TextBoxReader = Callable[[Element], list[Item]]

_UNREADABLE = {
    "contentPart": ("ink", "Handwriting was not read."),
    "control": ("object", "An ActiveX control was not read."),
    "model3d": ("object", "A 3D model was not read."),
    "webextensionref": ("object", "An add-in was not read."),
}
# Nothing beneath these is walked: they are read whole, or hold only previews.
_LEAVES = {"txbxContent", "txBody", "oleObj", "shapetype", *_UNREADABLE}
# Geometry and colours, which are most of a drawing's elements.
_LOOKS = {
    *("xfrm", "prstGeom", "custGeom", "style", "ln", "noFill", "solidFill", "gradFill"),
    *("effectLst", "bodyPr", "cNvSpPr", "positionH", "positionV", "wrapPolygon", "stretch"),
}
_ALTERNATIVES = MC + "AlternateContent"


class Graphics:
    """Reads the drawings of one file. A part that several of them show is read once."""

    def __init__(self) -> None:
        self._seen: set[str] = set()

    def read(self, drawing: Element, part: Part, text_box: TextBoxReader) -> list[Item]:
        """The content of a drawing in `part`. Its text boxes are handed to `text_box`."""
        elements: list[tuple[str, Element]] = []
        _walk(drawing, elements)
        previews = any(name == "OLEObject" for name, _ in elements)
        items: list[Item] = []
        described: list[Item] = []
        for name, element in elements:
            if name in ("txbxContent", "txBody"):
                items += text_box(element)
            elif name in ("docPr", "cNvPr") or element.get("alt"):
                # Word repeats a drawing's alt text on the picture inside it.
                found = alt_text(element.get("title"), element.get("descr"), element.get("alt"))
                if found and found != described:
                    items += found
                    described = found
            elif not (previews and name == "imagedata"):
                items += self._element(name, element, part)
        return items

    def embed(self, part: Part, relationship_id: str | None, program: str = "") -> list[Item]:
        """An embedded file, or the link to one that lies elsewhere."""
        if url := part.url(relationship_id):
            link = Paragraph("paragraph", links=[Link(url, kind="embedded")])
            return [link, unread_object(program)]
        from kontextual_plugins.reading.embedded import embedded_file  # Few files need olefile.

        return self._once(
            part.follow(relationship_id),
            "object",
            lambda found: [embedded_file(_name(found.name), found.read(), program)],
        )

    def _element(self, name: str, element: Element, part: Part) -> list[Item]:
        match name:
            case "blip" | "imagedata":
                return _media("image", element, part)
            case "videoFile" | "audioFile" | "wavAudioFile" | "quickTimeFile":
                return _media("media", element, part)
            case "chart":
                return self._once(part.follow(element.get(R + "id")), "chart", _chart)
            case "relIds":
                data = part.follow(element.get(R + "dm"))
                return self._once(data, "diagram", lambda found: diagram_items(found.xml()))
            case "OLEObject" | "oleObj" | "objectEmbed" | "objectLink":
                program = element.get("ProgID") or element.get("progId") or ""
                return self.embed(part, element.get(R + "id"), program)
            case "hlinkClick" if url := part.url(element.get(R + "id")):
                return [Paragraph("image", links=[Link(url)])]
            case "textpath" if text := element.get("string"):  # WordArt and watermarks
                return [Paragraph("paragraph", visible(text))]
        return [Unread(*_UNREADABLE[name])] if name in _UNREADABLE else []

    def _once(self, part: Part | None, kind: str, read: Callable[[Part], list[Item]]) -> list[Item]:
        if part is None:
            return [damage(f"The content of this {kind} is missing from the file.", kind)]
        if part.name in self._seen:
            return []
        self._seen.add(part.name)
        return read(part)


def _media(kind: str, element: Element, part: Part) -> list[Item]:
    id_ = element.get(R + "embed") or element.get(R + "link") or element.get(R + "id")
    if not (found := part.relationships.get(id_ or "")):
        return []
    name, stored = _name(found.target), part.follow(id_)
    if kind == "image":
        item: Item = Picture(name, stored.read if stored else None)
    else:
        item = Unread(kind, f"The recording {name} was not read.")
    link = Link(found.target, kind="image" if kind == "image" else "embedded")
    return [Paragraph("image", links=[link]), item] if found.external else [item]


def _chart(part: Part) -> list[Item]:
    items = chart_items(part.xml())
    if not any(isinstance(item, Table) for item in items):
        items.append(Unread("chart", f"The chart {_name(part.name)} keeps no copy of its data."))
    for shapes in part.related("chartUserShapes")[:1]:
        items.append(Paragraph("caption", drawing_text(shapes.xml())))
    return items


def _walk(element: Element, found: list[tuple[str, Element]]) -> None:
    """Gather the elements that can bear content, with their names."""
    if element.tag == _ALTERNATIVES:
        element = chosen(element)
    name = local_name(element)
    if name in _LOOKS:
        return
    found.append((name, element))
    if name not in _LEAVES:
        for child in element:
            _walk(child, found)


def _name(target: str) -> str:
    return posixpath.basename(target.rstrip("/"))
