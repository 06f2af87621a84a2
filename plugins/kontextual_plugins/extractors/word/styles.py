"""What styles and direct formatting mean: a paragraph's role and list, and a run's marks."""

from functools import cached_property
from typing import NamedTuple

from docx.oxml.styles import CT_Style, CT_Styles
from msgspec.structs import replace

from kontextual_plugins.extractors.word.definitions import load
from kontextual_plugins.extractors.word.markup import VAL, child, children, setting
from kontextual_plugins.reading.marks import LOWERED, PLAIN, RAISED, Marks
from kontextual_plugins.reading.ooxml.names import Element, W, integer, is_on
from kontextual_plugins.reading.ooxml.parts import Part
from kontextual_plugins.reading.roles import BODY, Role
from kontextual_plugins.reading.symbols import symbol_font

_LONGEST_CHAIN = 50
_STYLE, _FONTS, _HIDDEN = W + "rStyle", W + "rFonts", W + "vanish"
_SCRIPT, _OFFSET, _STRUCK = W + "vertAlign", W + "position", (W + "strike", W + "dstrike")
_MARKS = {_FONTS, _HIDDEN, _SCRIPT, _OFFSET, *_STRUCK}
_LATIN_FONT = W + "ascii"
_SCRIPTS: dict[str | None, int] = {"superscript": RAISED, "subscript": LOWERED}
_UNUSED = ((b"w:style", b'w:type="table"'), (b"w:latentStyles", b""))

Changes = dict[str, object]  # to the fields of `Marks`


class Style(NamedTuple):
    """`list_id` and `list_level` give a paragraph's number. `changes` are those to its runs."""

    id: str | None = None
    role: Role = BODY
    list_id: str | None = None
    list_level: int | None = None
    changes: Changes | None = None

    @property
    def marks(self) -> Marks:
        return replace(PLAIN, **self.changes) if self.changes else PLAIN

    def formatted(self, properties: dict[str, Element]) -> "Style":
        """This style with the children of a `w:pPr` on top."""
        style = self
        if (outline := properties.get(W + "outlineLvl")) is not None:
            style = style._replace(role=style.role.outlined(integer(outline.get(VAL), -1)))
        if (numbering := properties.get(W + "numPr")) is not None:
            depth = setting(numbering, "ilvl")
            style = style._replace(
                list_id=setting(numbering, "numId") or style.list_id,
                list_level=style.list_level if depth is None else integer(depth),
            )
        return style


class Styles:
    """A document's styles, which are parsed only if its text names one."""

    def __init__(self, main: Part) -> None:
        self._main = main
        self._resolved: dict[str | None, Style] = {None: Style()}

    def __getitem__(self, style_id: str | None) -> Style:
        if style_id is not None and style_id not in self._resolved:
            self._resolved[style_id] = self._resolve(style_id)
        return self._resolved[style_id]

    def of_paragraph(self, properties: dict[str, Element]) -> Style:
        named = properties.get(W + "pStyle")
        return self[None if named is None else named.get(VAL)].formatted(properties)

    def marked(self, marks: Marks, properties: Element) -> Marks:
        """The marks with those of a run's `w:rPr` on top."""
        changes: Changes = {}
        for element in properties:
            if (tag := element.tag) == _STYLE:
                marks = replace(marks, **self[element.get(VAL)].changes or {})
            elif tag in _MARKS:
                _change(changes, element)
        return replace(marks, **changes) if changes else marks

    @cached_property
    def _definitions(self) -> dict[str | None, CT_Style]:
        styles = load(self._main, "styles", CT_Styles, _without_unused)
        found = () if styles is None else styles.style_lst  # type: ignore[attr-defined]
        return {style.styleId: style for style in found}

    def _resolve(self, style_id: str) -> Style:
        chain: list[CT_Style] = []
        definition = self._definitions.get(style_id)
        while definition is not None and definition not in chain and len(chain) < _LONGEST_CHAIN:
            chain.append(definition)
            definition = self._definitions.get(setting(definition, "basedOn") or "")
        if not chain:
            return Style(style_id, BODY.named(style_id))
        style, changes = Style(style_id), Changes()
        for definition in reversed(chain):
            style = style.formatted(children(child(definition, "pPr")))
            name = setting(definition, "name") or definition.styleId or ""
            style, own = style._replace(role=style.role.named(name)), Changes()
            for element in definition.iterfind(f"{W}rPr/*"):
                _change(own, element)
            changes |= own
        return style._replace(changes=changes)


def _without_unused(xml: bytes) -> bytes:
    """Templates define a hundred styles for tables, which take longer to parse than the text."""
    for tag, rest_of_start in _UNUSED:
        kept, *others = xml.split(b"<%b %b" % (tag, rest_of_start))
        pieces = [piece.partition(b"</%b>" % tag) for piece in others]
        # One that is empty has no end tag, and would take the next one with it.
        if all(end and b"<%b " % tag not in inside for inside, end, _ in pieces):
            xml = b"".join([kept, *(after for _, _, after in pieces)])
    return xml


def _change(changes: Changes, element: Element) -> None:
    tag = element.tag
    if tag == _FONTS:
        if name := element.get(_LATIN_FONT) or element.get(_LATIN_FONT + "Theme"):
            changes["font"] = symbol_font(name)
    elif tag == _HIDDEN:
        changes["hidden"] = is_on(element.get(VAL, "1"))
    elif tag == _SCRIPT:
        changes["script"] = _SCRIPTS.get(element.get(VAL), 0)
    elif tag == _OFFSET:
        changes["offset"] = integer(element.get(VAL)) / 2
    elif tag in _STRUCK:  # One kind of line may be switched off beside the other.
        changes["struck"] = is_on(element.get(VAL, "1")) or changes.get("struck", False)
