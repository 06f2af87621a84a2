"""The workbook's shared strings and styles, which give a stored value its text."""

from collections.abc import Iterator

from kontextual_plugins.extractors.sheets.sheet import clean, unescape
from kontextual_plugins.extractors.sheets.streams import stream
from kontextual_plugins.extractors.sheets.styles import UNSTYLED, Runs, SharedTexts, Style, styles
from kontextual_plugins.reading.marks import LOWERED, RAISED, Marks
from kontextual_plugins.reading.ooxml.names import MC, Element, chosen, integer
from kontextual_plugins.reading.ooxml.parts import Part, transitional
from kontextual_plugins.reading.symbols import symbol_font

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
S = f"{{{MAIN}}}"

_T, _R = S + "t", S + "r"
_SCRIPTS = {"superscript": RAISED, "subscript": LOWERED}


class Values:
    def __init__(
        self, strings: list[Part], styling: list[Part], from_1904: bool, losses: list[str]
    ) -> None:
        self.texts = SharedTexts(
            unescape(item[0].text or "") if len(item) == 1 and item[0].tag == _T else runs(item)
            for part in strings[:1]
            for item in stream(transitional(part.read()), [S + "si"], S + "si", losses)
        )
        self.styles: dict[str, Style] = {}  # by a cell's `s` attribute
        for part in styling[:1]:
            root = part.xml()
            own = _listed(root, "numFmts", "numFmt")
            codes = {integer(found.get("numFmtId")): found.get("formatCode", "") for found in own}
            fonts = list(map(_marks, _listed(root, "fonts", "font")))
            numbers = [
                (integer(xf.get("numFmtId")), integer(xf.get("fontId")))
                for xf in _listed(root, "cellXfs", "xf")
            ]
            self.styles = {str(i): s for i, s in styles(numbers, codes, fonts, from_1904).items()}
        self.styles[""] = self.styles.get("0", UNSTYLED)

    def cell(self, kind: str, style_number: str, stored: str) -> tuple[str, str]:
        """A cell's text and what it shows, from its `t` and `s` attributes and its value.

        Raises ValueError if it refers to a text that the file does not hold.
        """
        style = self.styles.get(style_number, UNSTYLED)
        if kind in ("n", ""):
            try:
                return style.written(stored)
            except ValueError:
                return stored.strip(), ""
        if kind == "s":
            if (shared := self.texts.get(int(stored), style)) is None:
                raise ValueError(f"There is no text {stored}.")
            return shared, ""
        if kind == "b":
            return style.value("FALSE" if stored.strip() in ("0", "false") else "TRUE"), ""
        if kind == "d":
            moment = stored.removesuffix("Z").removesuffix(".000").removesuffix("T00:00:00")
            return style.value(moment), ""
        text = unescape(stored)
        return style.text([(text, None)]) if style.marks else clean(text), ""


def runs(item: Element) -> Runs:
    """The text of a string item, without the reading aids that stand above Japanese words."""
    found = []
    for run in item.iterchildren(_T, _R):
        font = next(run.iterchildren(S + "rPr"), None)
        text = "".join([piece.text or "" for piece in run.iter(_T)])
        found.append((unescape(text), None if font is None else _marks(font)))
    return found


def _marks(font: Element) -> Marks:
    said = {child.tag: child.get("val", "1") for child in font}
    return Marks(
        struck=said.get(S + "strike") in ("1", "true"),
        script=_SCRIPTS.get(said.get(S + "vertAlign", ""), 0),
        font=symbol_font(said.get(S + "name") or said.get(S + "rFont")),
    )


def _listed(root: Element, *path: str) -> Iterator[Element]:
    """The elements at a path. Cells count them, so one that has alternatives must count once."""
    for child in root:
        if child.tag == MC + "AlternateContent":
            yield from _listed(chosen(child), *path)
        elif child.tag == S + path[0]:
            yield from _listed(child, *path[1:]) if path[1:] else [child]
