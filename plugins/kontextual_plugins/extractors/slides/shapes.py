"""Read the shapes of a slide, a notes page or a template, in reading order."""

from collections.abc import Iterator

from kontextual_plugins.extractors.slides.layouts import Template, placeholder
from kontextual_plugins.extractors.slides.text import text_passages
from kontextual_plugins.reading.ooxml.graphics import Graphics
from kontextual_plugins.reading.ooxml.names import (
    MC,
    A,
    Element,
    P,
    attribute,
    chosen,
    integer,
    is_on,
)
from kontextual_plugins.reading.ooxml.parts import Part
from kontextual_plugins.reading.passages import Passage, merged
from kontextual_plugins.reading.slide_order import Box, Placed, reading_order
from kontextual_plugins.reading.tables import Cell, table_passages

_SHAPES = {P + name for name in ("sp", "pic", "graphicFrame", "grpSp", "cxnSp", "contentPart")}
_TRANSFORMS = (f"{P}spPr/{A}xfrm", f"{P}xfrm", f"{P}grpSpPr/{A}xfrm")
_TITLES = ("title", "ctrTitle")
_FURNITURE = ("hdr", "ftr", "dt", "sldNum")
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

    def read(self, tree: Element) -> list[Passage]:
        """The title, then the content, then the footers. A group is read as a whole."""
        mirrored = _reads_leftward(tree)
        first, placed, last = [], [], []
        for shape in _shapes(tree):
            role = placeholder(shape)
            kind = role.kind if role else None
            if kind == "sldImg" or (role and self._fixed_only):  # a notes page shows its slide
                continue
            if self._fixed_only or kind in _FURNITURE:
                _drop_slide_numbers(shape)
            ancestors = self._layout.ancestors(role) if role and self._layout else []
            if not (passages := self._shape(shape, kind, ancestors)):
                continue
            box = next(filter(None, map(_box, [shape, *ancestors])), None)
            if kind in _TITLES:
                first += passages
            elif box is None or kind in _FURNITURE:
                last += passages
            else:
                box = Box(-box.right, box.top, -box.left, box.bottom) if mirrored else box
                placed.append(Placed(box, passages, _font_size(shape)))
        if not first and self._layout and tree.tag == P + "spTree":
            first = _take_title(placed)
        return first + [found for shape in reading_order(placed) for found in shape.passages] + last

    def _shape(self, shape: Element, kind: str | None, ancestors: list[Element]) -> list[Passage]:
        if shape.tag == P + "grpSp":
            passages = self._graphics.read(shape[0], self._part, _no_text) + self.read(shape)
        elif (table := shape.find(f"{A}graphic/{A}graphicData/{A}tbl")) is not None:
            passages = self._graphics.read(shape[0], self._part, _no_text) + self._table(table)
        else:
            passages = self._graphics.read(
                shape, self._part, lambda body: self._text(body, kind, ancestors)
            )
        if is_on(attribute(shape, f"*/{P}cNvPr", "hidden")):
            for passage in passages:
                passage.hidden = True
        return passages

    def _text(self, body: Element, kind: str | None, ancestors: list[Element]) -> list[Passage]:
        styles = [s for shape in ancestors for s in shape.iterfind(f"{P}txBody/{A}lstStyle")]
        if kind in ("body", "obj") and self._layout:
            styles += self._layout.body_styles()
        passages = text_passages(body, self._part, [] if kind == "subTitle" else styles)
        if kind in _TITLES:
            return [merged("heading", passages)]
        if kind in _FURNITURE:
            return [merged("header" if kind == "hdr" else "footer", passages)]
        return passages

    def _table(self, table: Element) -> list[Passage]:
        rows = []
        for row in table.iterchildren(A + "tr"):
            cells = []
            for column, element in enumerate(row.iterchildren(A + "tc")):
                bodies = element.iterchildren(A + "txBody")
                lines = [line for body in bodies for line in text_passages(body, self._part, [])]
                if lines or not (is_on(element.get("hMerge")) or is_on(element.get("vMerge"))):
                    across, down = (
                        max(integer(element.get(n)), 1) for n in ("gridSpan", "rowSpan")
                    )
                    cells.append(Cell(merged("paragraph", lines), column, across, down))
            rows.append(cells)
        # Unlike Word's, this flag always shows: the first row takes the header's colour.
        marked = is_on(attribute(table, A + "tblPr", "firstRow")) and len(rows) > 1
        return table_passages(rows, int(marked), may_have_header=True)


def _take_title(placed: list[Placed]) -> list[Passage]:
    """On a slide without a title placeholder, a top line in the largest type is the title."""
    texts = [shape for shape in placed if any(found.kind != "image" for found in shape.passages)]
    if len(texts) < 2:
        return []
    top, *others = sorted(texts, key=lambda shape: shape.box.top)
    title = merged("heading", top.passages)
    is_line = [found.kind for found in top.passages] == ["paragraph"] and not top.passages[0].hidden
    is_largest = all(top.font_size > shape.font_size for shape in others)
    if not (is_line and is_largest and len(title.text) <= _LONGEST_TITLE):
        return []
    placed.remove(top)
    return [title]


def _font_size(shape: Element) -> int:
    sizes = [integer(found.get("sz")) for found in shape.iter(A + "rPr", A + "defRPr")]
    return max(sizes, default=0) or _DEFAULT_FONT_SIZE


def _drop_slide_numbers(shape: Element) -> None:
    """The locator has the number, which would make each slide's footer a different one."""
    for field in shape.findall(f".//{A}fld[@type='slidenum']"):
        field.clear()


def _no_text(_: Element) -> list[Passage]:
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
        if (transform := shape.find(path)) is None:
            continue
        left, top = (integer(attribute(transform, A + "off", name)) for name in ("x", "y"))
        width, height = (integer(attribute(transform, A + "ext", name)) for name in ("cx", "cy"))
        if shape.tag == P + "grpSp" and not (width or height):
            return None
        if round(integer(transform.get("rot")) / _QUARTER_TURN) % 2:
            shift = (width - height) // 2
            left, top, width, height = left + shift, top - shift, height, width
        return Box(left, top, left + width, top + height)
    return None


def _reads_leftward(tree: Element) -> bool:
    leftward = sum(is_on(properties.get("rtl")) for properties in tree.iter(A + "pPr"))
    return leftward > 0 and 2 * leftward > sum(1 for _ in tree.iter(A + "p"))
