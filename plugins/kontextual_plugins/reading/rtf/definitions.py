"""What an RTF file declares before its text: encodings, fonts, styles and properties."""

from datetime import datetime
from typing import Any, NamedTuple

from kontextual_plugins.reading.code_pages import (
    FONT_PAGES,
    UTF_8,
    UTF_16,
    WESTERN,
    Decode,
    decoder,
)
from kontextual_plugins.reading.roles import BODY, Role
from kontextual_plugins.reading.rtf.syntax import Group, Tree, Word
from kontextual_plugins.reading.symbols import symbol, symbol_font, visible

_DEFAULT, _SYMBOLS = 1, 2  # the character sets that stand for no code page
_OTHER_STYLES = ("cs", "ds", "ts")  # of characters, sections and tables
_PLATFORMS = {"mac": 10000, "pc": 437, "pca": 850}
_PROPERTIES = {
    **{key: key for key in ("title", "subject", "author", "keywords", "category")},
    "doccomm": "description",
    "operator": "modified_by",
    "company": "company",
    "manager": "manager",
}
_DATES = {"creatim": "created", "revtim": "modified"}
_DATE_PARTS = ("yr", "mo", "dy", "hr", "min", "sec")

WORDS = {"ansicpg", "deff", "f", "fcharset", "cpg", "s", "outlinelevel", *_PLATFORMS, *_DATE_PARTS}


class Font(NamedTuple):
    """`symbols` names a font that has codes of its own in place of an encoding."""

    decoder: Decode
    symbols: str | None = None

    def decode(self, text: bytes | bytearray) -> str:
        if self.symbols:
            return "".join(symbol(self.symbols, code) for code in text)
        return self.decoder(bytes(text))


class Text:
    """Decodes text, in which each Unicode character is followed by a stand-in for old readers."""

    def __init__(self) -> None:
        self._to_skip = 0

    def unicode(self, number: int | None, font: Font, stand_ins: int) -> str:
        self._to_skip = stand_ins
        code = (number or 0) + 0x10000 if (number or 0) < 0 else number or 0
        if font.symbols and code >> 8 == 0xF0:
            return symbol(font.symbols, code)
        return chr(code) if 0 <= code <= 0x10FFFF else "\ufffd"

    def plain(self, text: bytearray | str, font: Font) -> str:
        if self._to_skip:
            text, self._to_skip = text[self._to_skip :], max(self._to_skip - len(text), 0)
        return text if isinstance(text, str) else font.decode(text)

    def end_stand_in(self) -> None:
        self._to_skip = 0


class Definitions:
    """`page` is the file's code page, or 0. `undeclared` decodes text that has no known one."""

    def __init__(self, tree: Tree, undeclared: Decode) -> None:
        root, self._undeclared = tree.root, undeclared
        self._header = {group.name: group for group in root.items if isinstance(group, Group)}
        words = root.words()
        platform = next((page for name, page in _PLATFORMS.items() if name in words), 0)
        self.page = words.get("ansicpg") or platform
        # Western is the format's default. But a script that neither names a code page nor escapes
        # its text writes whatever encoding it has.
        self._base = self._font_in(self.page or (0 if tree.holds_code_page else WESTERN))
        counts = (
            item.number for item in root.items if isinstance(item, Word) and item.name == "uc"
        )
        self._stand_ins = max(next(counts, 1) or 0, 0)
        self._fonts: dict[int | None, Font] = {}
        for table in root.groups("fonttbl"):
            self._add_fonts(table)
        self.default_font = self.font(words.get("deff"))
        styles = (entry for entry in self._entries("stylesheet") if entry.name not in _OTHER_STYLES)
        self.styles = dict(map(self._style, styles))

    def font(self, number: int | None) -> Font:
        return self._fonts.get(number, self._base)

    def text(self, group: Group | None, font: Font | None = None) -> str:
        """A group's text, where no paragraphs are expected."""
        return visible(self._text(group, font or self._base, self._stand_ins)) if group else ""

    def named(self, group: Group, name: str) -> str:
        """The text of the last group of that name, which is the Unicode one where there are two."""
        found = [None, *group.groups(name)]
        return self.text(found[-1]).strip()

    def fields(self) -> dict[str, Any]:
        info = self._header.get("info", Group())
        fields: dict[str, Any] = {key: self.named(info, name) for name, key in _PROPERTIES.items()}
        fields |= {key: _date(date) for name, key in _DATES.items() for date in info.groups(name)}
        custom = self._header.get("userprops", Group())
        pairs = zip(custom.groups("propname"), custom.groups("staticval"), strict=False)
        fields["custom"] = {self.text(name): self.text(value) for name, value in pairs}
        return {key: value for key, value in fields.items() if value}

    def _text(self, group: Group, font: Font, stand_ins: int) -> str:
        parts, text = [], Text()
        for item in group.items:
            if isinstance(item, Group):
                text.end_stand_in()
                parts.append("" if item.is_optional else self._text(item, font, stand_ins))
            elif not isinstance(item, Word):
                parts.append(text.plain(item, font))
            elif item.name == "u":
                parts.append(text.unicode(item.number, font, stand_ins))
            elif item.name == "uc":
                stand_ins = max(item.number or 0, 0)
            elif item.name == "f":
                font = self.font(item.number)
        return "".join(parts)

    def _entries(self, table: str) -> list[Group]:
        items = self._header.get(table, Group()).items
        return [item for item in items if isinstance(item, Group) and not item.is_optional]

    def _add_fonts(self, table: Group) -> None:
        """Entries may each have a group or simply follow one another."""
        number, is_symbols = None, False
        for item in table.items:
            if isinstance(item, Group) and not item.is_optional:
                self._add_fonts(item)
            elif isinstance(item, bytearray):
                name = item.decode("latin-1").partition(";")[0].strip()
                if is_symbols or symbol_font(name):
                    self._fonts[number], is_symbols = self._base._replace(symbols=name), False
            elif isinstance(item, Word) and item.name == "f":
                number = item.number
            elif isinstance(item, Word) and item.name in ("fcharset", "cpg"):
                is_symbols |= item == Word("fcharset", _SYMBOLS)
                if self.page == UTF_8 or item.number is None:
                    continue
                if item.name == "fcharset" and item.number not in (_DEFAULT, _SYMBOLS):
                    self._fonts[number] = self._font_in(FONT_PAGES.get(item.number, 0))
                elif item.name == "cpg" and item.number:
                    self._fonts[number] = self._font_in(item.number)

    def _font_in(self, page: int) -> Font:
        # Some programs name UTF-16, in which no RTF can be written.
        if page == UTF_16 or (decode := decoder(page)) is None:
            return Font(self._undeclared)
        return Font(decode)

    def _style(self, entry: Group) -> tuple[int, Role]:
        words = entry.words()
        role = BODY.outlined(words.get("outlinelevel")).named(self.text(entry).rstrip("; "))
        return words.get("s", 0), role


def _date(group: Group) -> str | None:
    """RTF gives the author's local time, without a zone."""
    words = group.words()
    year, month, day, hour, minute, second = (words.get(part, 0) for part in _DATE_PARTS)
    try:
        return datetime(year, month, day, hour, minute, second).isoformat()
    except (ValueError, OverflowError):
        return None
