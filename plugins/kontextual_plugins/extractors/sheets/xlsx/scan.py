"""The fast path for a sheet's cells, where they are written the way Excel writes them.

It gives what `parse` gives, several times faster and without importing openpyxl, and declines a
sheet that holds anything else.
"""

import re
from html import unescape as resolve_references

from kontextual import ExtractionError
from kontextual_plugins.extractors.sheets.sheet import Sheet, column_index
from kontextual_plugins.extractors.sheets.xlsx.values import Values
from kontextual_plugins.reading.ooxml.names import Element
from kontextual_plugins.reading.ooxml.parts import transitional
from kontextual_plugins.reading.package import parse_xml

# A cell that has an end tag. The others are empty, and a formatted sheet is full of them.
_CELL = re.compile(
    r'<c r="(?=[^/>]*+>)([A-Z]{1,3})(\d+)"(?: s="(\d+)"| t="(\w+)"| [cv]m="\d+")*>\s*'
    r"(?:(?:<f(?: [^>]*)?(?:/>|(?<!/)>[^<]*</f>)\s*)?<v>([^<]+)</v>"
    r'|(?<=t="str">)<f(?: [^>]*)?(?:/>|(?<!/)>[^<]*</f>)<v(?: ?/>|></v>)'
    r'|<is>\s*<t(?: xml:space="preserve")?>([^<]*)</t>\s*</is>|<is>\s*(?:<t ?/>\s*)?</is>)?\s*</c>'
)
_HIDDEN = re.compile(r"""hidden\s*=\s*["'](?:1|true)""")
_HIDDEN_ROW = re.compile(r'<row r="(\d+)"[^>]* hidden="(?:1|true)"')
_OTHER_ENCODING = re.compile(rb"""<\?xml[^>]*encoding=(?!["']utf-8)""", re.IGNORECASE)
_OTHER_MARKUP = re.compile(r"<!|<\?|<\w+:c\b|&(?!(?:amp|lt|gt|quot|apos|#1[03]|#9);)")
# One character is searched for many times faster than two.
_SIGNS = (("!", "<!"), ("?", "<?"), (":", ":c"))
_CHUNK = 1 << 20


def scan_sheet(xml: bytes, values: Values, sheet: Sheet) -> Element | None:
    """Fill the sheet's cells, and return the rest of its XML; or None, to decline the sheet."""
    start, end = xml.find(b"<sheetData>"), xml.rfind(b"</sheetData>")
    if start < 0 and re.search(b"<sheetData ?/>", xml):
        start = end = 0
    if not 0 <= start <= end or _OTHER_ENCODING.search(xml, 0, 200):
        return None
    position = start
    try:
        while position < end:
            cut = xml.find(b"</row>", position + _CHUNK, end)
            stop = end if cut < 0 else cut
            _scan(xml[position:stop].decode(), values, sheet)
            position = stop
        return parse_xml(transitional(xml[:start] + xml[end:].removeprefix(b"</sheetData>")))
    except (ValueError, ExtractionError):
        for found in sheet.cells, sheet.shown, sheet.hidden_rows:
            found.clear()
        return None


def _scan(xml: str, values: Values, sheet: Sheet) -> None:
    found, hidden = _CELL.findall(xml), len(_HIDDEN.findall(xml))
    numbers = _HIDDEN_ROW.findall(xml) if hidden else []
    if len(found) != xml.count("</c") or len(numbers) != hidden or _has_other_markup(xml):
        raise ValueError("It is not spelled as Excel spells it.")
    sheet.hidden_rows += [range(int(number) - 1, int(number)) for number in numbers]
    marked = {number for number, style in values.styles.items() if style.marks}
    texts, cell, current = values.texts.plain, values.cell, ""
    row: dict[int, str] = {}
    for letters, number, style, kind, stored, inline in found:
        if inline:
            kind, stored = "str", inline
        elif not stored:
            continue
        if kind == "s" and style not in marked and 0 <= (index := int(stored)) < len(texts):
            text = texts[index]
        else:
            text, shown = cell(kind, style, resolve_references(stored) if "&" in stored else stored)
            if shown and shown != text:
                sheet.shown[int(number) - 1][column_index(letters)] = shown
        if text:
            if number != current:
                current, row = number, sheet.cells[int(number) - 1]
            row[column_index(letters)] = text


def _has_other_markup(text: str) -> bool:
    if "\0" in text:
        return True
    suspect = "&" in text or any(sign in text and pair in text for sign, pair in _SIGNS)
    return suspect and _OTHER_MARKUP.search(text) is not None
