"""Read the shapes of a slide, a notes page or a template, in reading order."""

from collections.abc import Iterator

from kontextual_plugins.extractors.slides.layouts import Template, placeholder
from kontextual_plugins.extractors.slides.text import text_items
from kontextual_plugins.reading.content import Item, Note, Paragraph, blocks, hide
from kontextual_plugins.reading.ooxml.graphics import Graphics
from kontextual_plugins.reading.ooxml.names import (
    MC,
    A,
    Element,
    P,
    attribute,
    chosen,
    first,
    integer,
    is_on,
)
from kontextual_plugins.reading.ooxml.parts import Part
from kontextual_plugins.reading.slide_order import Box, Placed, reading_order
from kontextual_plugins.reading.slides import title
from kontextual_plugins.reading.tables import Cell, lay_out

_SHAPES = {P + name for name in ("sp", "pic", "graphicFrame", "grpSp", "cxnSp", "contentPart")}
_TRANSFORMS = ((P + "spPr", A + "xfrm"), (P + "xfrm",), (P + "grpSpPr", A + "xfrm"))
_TITLES = ("title", "ctrTitle")
_MARGINS = ("hdr", "ftr", "dt", "sldNum")
_LONGEST_TITLE = 120
_DEFAULT_FONT_SIZE = 1800  # hundredths of a point
_QUARTER_TURN = 90 * 60_000


class Shapes:
    """The shapes of one part. With `fixed_only`, a template's prompts to type are passed over."""

    def __init__(
        self,
        part: Part,
        graphics: Graphics,
        layout: Template | None = None,
        fixed_only: bool = False,
    ) -> None:
        self._part = part
        self._graphics = graphics
        self._layout = layout
        self._fixed_only = fixed_only

    def read(self, tree: Element) -> list[Item]:
        """The title, then the content, then the footers. A group is read as a whole."""
        mirrored = _reads_leftward(tree)
        titles: list[Item] = []
        last: list[Item] = []
        placed: list[tuple[Placed, Element]] = []
        for shape in _shapes(tree):
            role = placeholder(shape)
            kind = role.kind if role else None
            if kind == "sldImg" or (role and self._fixed_only):  # a notes page shows its slide
                continue
            if self._fixed_only or kind in _MARGINS:
                _drop_slide_numbers(shape)
            ancestors = self._layout.ancestors(role) if role and self._layout else []
            if not (items := self._shape(shape, kind, ancestors)):
                continue
            box = next(filter(None, map(_box, [shape, *ancestors])), None)
            if kind in _TITLES:
                titles += items
            elif box is None or kind in _MARGINS:
                last += items
            else:
                box = Box(-box.right, box.top, -box.left, box.bottom) if mirrored else box
                placed.append((Placed(box, items), shape))
        if not blocks(titles) and self._layout and tree.tag == P + "spTree":
            titles += _take_title(placed)
        return titles + reading_order(found for found, _ in placed) + last

    def _shape(self, shape: Element, kind: str | None, ancestors: list[Element]) -> list[Item]:
        if shape.tag == P + "grpSp":
            items = self._graphics.read(shape[0], self._part, _no_text) + self.read(shape)
        elif (table := first(shape, A + "graphic", A + "graphicData", A + "tbl")) is not None:
            items = self._graphics.read(shape[0], self._part, _no_text) + self._table(table)
        else:
            items = self._graphics.read(
                shape, self._part, lambda body: self._text(body, kind, ancestors)
            )
        if is_on(attribute(first(shape, "*"), P + "cNvPr", "hidden")):
            hide(items)
        return items

    def _text(self, body: Element, kind: str | None, ancestors: list[Element]) -> list[Item]:
        styles = [s for shape in ancestors for s in shape.iterfind(f"{P}txBody/{A}lstStyle")]
        if kind in ("body", "obj") and self._layout:
            styles += self._layout.body_styles()
        items = text_items(body, self._part, [] if kind == "subTitle" else styles)
        if items and kind in _MARGINS:
            return [Note("header" if kind == "hdr" else "footer", items)]
        return title(items) if items and kind in _TITLES else items

    def _table(self, table: Element) -> list[Item]:
        rows = table.findall(A + "tr")
        # Unlike Word's, this flag always shows: the first row takes the header's colour.
        marked = is_on(attribute(table, A + "tblPr", "firstRow")) and len(rows) > 1
        cells = []
        for number, row in enumerate(rows):
            for column, cell in enumerate(row.iterchildren(A + "tc")):
                bodies = cell.iterchildren(A + "txBody")
                items = [item for body in bodies for item in text_items(body, self._part, [])]
                if items or not (is_on(cell.get("hMerge")) or is_on(cell.get("vMerge"))):
                    down, across = (max(integer(cell.get(n)), 1) for n in ("rowSpan", "gridSpan"))
                    cells.append(Cell(number, column, items, down, across, marked and not number))
        return lay_out(cells)


def _take_title(placed: list[tuple[Placed, Element]]) -> list[Item]:
    """On a slide without a title placeholder, a top line in the largest type is the title."""
    texts = [entry for entry in placed if _has_text(entry[0].items)]
    if len(texts) < 2:
        return []
    (top, shape), *others = sorted(texts, key=lambda entry: entry[0].box.top)
    match blocks(top.items):
        case [Paragraph("paragraph", text, hidden=False)] if len(text) <= _LONGEST_TITLE:
            size = _font_size(shape)
            if all(size > _font_size(other) for _, other in others):
                placed.remove((top, shape))
                return title(top.items)
    return []


def _has_text(items: list[Item]) -> bool:
    return any(not isinstance(b, Paragraph) or b.kind != "image" for b in blocks(items))


def _font_size(shape: Element) -> int:
    sizes = [integer(found.get("sz")) for found in shape.iter(A + "rPr", A + "defRPr")]
    return max(sizes, default=0) or _DEFAULT_FONT_SIZE


def _drop_slide_numbers(shape: Element) -> None:
    """The locator has the number, which would make each slide's footer a different one."""
    for field in shape.findall(f".//{A}fld[@type='slidenum']"):
        field.clear()


def _no_text(_: Element) -> list[Item]:
    return []


def _shapes(tree: Element) -> Iterator[Element]:
    for element in tree:
        if element.tag == MC + "AlternateContent":
            yield from _shapes(chosen(element))
        elif element.tag == P + "grpSp" and _box(element) is None:
            yield from _shapes(element)
        elif element.tag in _SHAPES:
            yield element


def _box(shape: Element) -> Box | None:
    for path in _TRANSFORMS:
        if (transform := first(shape, *path)) is None:
            continue
        left, top = _pair(first(transform, A + "off"), "x", "y")
        width, height = _pair(first(transform, A + "ext"), "cx", "cy")
        if shape.tag == P + "grpSp" and not (width or height):
            return None
        if round(integer(transform.get("rot")) / _QUARTER_TURN) % 2:
            shift = (width - height) // 2
            left, top, width, height = left + shift, top - shift, height, width
        return Box(left, top, left + width, top + height)
    return None


def _pair(element: Element | None, across: str, down: str) -> tuple[int, int]:
    return (0, 0) if element is None else (integer(element.get(across)), integer(element.get(down)))


def _reads_leftward(tree: Element) -> bool:
    leftward = sum(is_on(properties.get("rtl")) for properties in tree.iter(A + "pPr"))
    return leftward > 0 and 2 * leftward > sum(1 for _ in tree.iter(A + "p"))
