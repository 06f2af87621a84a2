"""The fast path for a sheet's cells, where they are written the way Excel writes them.

It gives what `parse` gives, several times faster and without importing openpyxl, and declines a
sheet that holds anything else.
"""

import re
from html import unescape as resolve_references

from kontextual_plugins.extractors.sheets.sheet import Cells, column_index
from kontextual_plugins.extractors.sheets.xlsx.values import Values
from kontextual_plugins.reading.ooxml.names import Element
from kontextual_plugins.reading.ooxml.parts import transitional
from kontextual_plugins.reading.package import parse_xml

_CELL = re.compile(
    r'<c r="([A-Z]{1,3})(\d+)"(?: s="(\d+)"| t="(\w+)"| [cv]m="\d+")*(?: ?/>|>\s*'
    r"(?:(?:<f(?: [^>]*)?(?:/>|(?<!/)>[^<]*</f>)\s*)?<v>([^<]+)</v>"
    r'|(?<=t="str">)<f(?: [^>]*)?(?:/>|(?<!/)>[^<]*</f>)<v(?: ?/>|></v>)'
    r'|<is>\s*<t(?: xml:space="preserve")?>([^<]*)</t>\s*</is>|<is>\s*(?:<t ?/>\s*)?</is>)?\s*</c>)'
)
_OTHER_ENCODING = re.compile(rb"""<\?xml[^>]*encoding=(?!["']utf-8)""", re.IGNORECASE)
_OTHER_MARKUP = re.compile(r"<!|<\?|<\w+:c\b|&(?!(?:amp|lt|gt|quot|apos|#1[03]|#9);)")
_CHUNK = 1 << 20


def scan_sheet(xml: bytes, values: Values, cells: Cells) -> Element | None:
    """Fill `cells`, and return the rest of the sheet's XML; or None, to decline the sheet."""
    start, end = xml.find(b"<sheetData>"), xml.rfind(b"</sheetData>")
    if start < 0 and re.search(b"<sheetData ?/>", xml):
        start = end = 0
    if not 0 <= start <= end or _OTHER_ENCODING.search(xml, 0, 200):
        return None
    position = start
    while position < end:
        cut = xml.find(b"</row>", position + _CHUNK, end)
        stop = end if cut < 0 else cut
        if not _scan(xml[position:stop].decode("utf-8", "replace"), values, cells):
            cells.clear()
            return None
        position = stop
    return parse_xml(transitional(xml[:start] + xml[end:].removeprefix(b"</sheetData>")))


def _scan(text: str, values: Values, cells: Cells) -> bool:
    found = _CELL.findall(text)
    if len(found) != text.count("<c") or "\ufffd" in text or _has_other_markup(text):
        return False
    show, current = values.text, ""
    row: dict[int, str] = {}
    for letters, number, style, kind, stored, inline in found:
        if inline:
            kind, stored = "str", inline
        elif not stored:
            continue
        if shown := show(kind, style, resolve_references(stored) if "&" in stored else stored):
            if number != current:
                current, row = number, cells[int(number) - 1]
            row[column_index(letters)] = shown
    return True


def _has_other_markup(text: str) -> bool:
    suspect = "&" in text or "<!" in text or "<?" in text or ":c" in text
    return suspect and _OTHER_MARKUP.search(text) is not None
