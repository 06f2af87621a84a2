"""What a style means for structure: heading, list, quote, code, caption or hidden."""

import re
from functools import cached_property
from typing import NamedTuple

from docx.oxml.styles import CT_Style, CT_Styles

from kontextual import BlockKind
from kontextual_plugins.extractors.word.definitions import load
from kontextual_plugins.extractors.word.markup import child, setting, switch
from kontextual_plugins.reading.ooxml.names import Element, integer
from kontextual_plugins.reading.ooxml.parts import Part

_LONGEST_CHAIN = 50
_BODY_TEXT = 9  # the outline level that means no heading
# Word stores its own styles under English names. Other programs translate them.
_HEADING = re.compile(
    r"(?:heading|überschrift|titre|t[ií]tulo|titolo|encabezado|kop|rubrik|overskrift|otsikko"
    r"|nagłówek|nadpis|címsor|başlık|заголовок|标题|標題|見出し|제목) ?([1-9])"
)
_LIST = re.compile(r"list ?(?:bullet|number) ?([1-9]?)")
_KINDS: dict[BlockKind, re.Pattern[str]] = {
    "quote": re.compile(r"\bquot(e|ations?)$|^block ?(text|quote)$"),
    "caption": re.compile(r"\bcaption$"),
    "code": re.compile(r"^(source ?)?code( ?(block|listing|sample))?$|preformatted|^verbatim$"),
}


class Style(NamedTuple):
    """`level` belongs to a heading or list item. `list_id` and `list_level` give its number."""

    id: str | None = None
    kind: BlockKind = "paragraph"
    level: int = 1
    is_title: bool = False
    list_id: str | None = None
    list_level: int | None = None
    hidden: bool = False

    def formatted(self, properties: Element | None) -> "Style":
        """This style with the settings of a `w:pPr` on top."""
        style = self
        if (outline := setting(properties, "outlineLvl")) is not None:
            if 0 <= (level := integer(outline, _BODY_TEXT)) < _BODY_TEXT:
                style = style._replace(kind="heading", level=level + 1)
            elif style.kind == "heading":
                style = style._replace(kind="paragraph", level=1)
        if (numbering := child(properties, "numPr")) is not None:
            depth = setting(numbering, "ilvl")
            style = style._replace(
                list_id=setting(numbering, "numId") or style.list_id,
                list_level=style.list_level if depth is None else integer(depth),
            )
        return style

    def named(self, name: str) -> "Style":
        """This style with the meaning that its name has."""
        name = name.lower().partition(",")[0]  # aliases follow a comma
        if name == "title":
            return self._replace(kind="heading", level=1, is_title=True)
        if name == "subtitle":
            return self._replace(kind="paragraph", is_title=False)
        if match := _HEADING.fullmatch(name):
            return self._replace(kind="heading", level=int(match[1]), is_title=False)
        if match := _LIST.fullmatch(name):
            return self._replace(kind="list_item", level=int(match[1] or 1))
        kind = next((kind for kind, names in _KINDS.items() if names.search(name)), self.kind)
        return self._replace(kind=kind)


class Styles:
    """A document's styles, which are parsed only if its text names one."""

    def __init__(self, main: Part) -> None:
        self._main = main
        self._resolved: dict[str | None, Style] = {None: Style()}

    def __getitem__(self, style_id: str | None) -> Style:
        if style_id is not None and style_id not in self._resolved:
            self._resolved[style_id] = self._resolve(style_id)
        return self._resolved[style_id]

    @cached_property
    def _definitions(self) -> dict[str | None, CT_Style]:
        styles = load(self._main, "styles", CT_Styles)
        found = () if styles is None else styles.style_lst  # type: ignore[attr-defined]
        return {style.styleId: style for style in found}

    def _resolve(self, style_id: str) -> Style:
        chain: list[CT_Style] = []
        definition = self._definitions.get(style_id)
        while definition is not None and definition not in chain and len(chain) < _LONGEST_CHAIN:
            chain.append(definition)
            definition = self._definitions.get(setting(definition, "basedOn") or "")
        if not chain:
            return Style(style_id).named(style_id)
        style = Style(style_id)
        for definition in reversed(chain):
            style = style.formatted(child(definition, "pPr"))
            style = style.named(setting(definition, "name") or definition.styleId or "")
            if (hidden := switch(child(definition, "rPr"), "vanish")) is not None:
                style = style._replace(hidden=hidden)
        return style
