"""The text of an OpenDocument cell: its stored value, with the meaning of what it shows."""

import re
from collections.abc import Iterator

from kontextual_plugins.extractors.sheets.numbers.full import plain
from kontextual_plugins.extractors.sheets.numbers.moments import duration
from kontextual_plugins.extractors.sheets.ods.styles import CellStyle, Styles
from kontextual_plugins.extractors.sheets.sheet import clean
from kontextual_plugins.reading.marks import PLAIN, Marks
from kontextual_plugins.reading.ooxml.names import Element, integer

OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"

_PARAGRAPHS = (TEXT + "p", TEXT + "h")
_SPACES = {TEXT + "s": " ", TEXT + "tab": "\t", TEXT + "line-break": "\n"}
PAGE_NUMBER = _SPACES[TEXT + "page-number"] = "\f"
# Fields whose stored text is a stand-in for what printing fills in, and reading aids.
_SKIPPED = {TEXT + name for name in ("page-count", "sheet-name", "ruby-text")}
_SKIPPED |= {TEXT + "date", TEXT + "time", TEXT + "title", TEXT + "file-name"}
_SHOWN = re.compile(r"(\D*?)([.,]?\d(?:.*\d)?)(\D*)")
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?")


def cell_texts(cell: Element, own: CellStyle, styles: Styles) -> tuple[str, str]:
    """A cell's text, with a number in full, and what the cell shows."""
    kind, shown = cell.get(OFFICE + "value-type"), paragraphs(cell)
    if kind is None or kind == "string" or cell.get(_CALC_TYPE) == "error":
        if shown and (own.style.marks or (styles.has_marks and any(map(len, cell)))):
            return own.style.text(list(_lines(cell, own.style.marks or PLAIN, styles))), ""
        return shown or clean(cell.get(OFFICE + "string-value", "")), ""
    full = _full(cell, kind, shown, own.is_bare)
    shown = shown if shown.strip("#") else full
    return (own.style.value(full), own.style.value(shown)) if own.style.marks else (full, shown)


def _full(cell: Element, kind: str, shown: str, is_bare: bool) -> str:
    if kind == "date":
        return cell.get(OFFICE + "date-value", shown).removesuffix("T00:00:00")
    if kind == "boolean":
        return cell.get(OFFICE + "boolean-value", shown).upper()
    try:
        if kind == "time":
            return _time(cell.get(OFFICE + "time-value", "")) or shown
        value = float(cell.get(OFFICE + "value", ""))
    except (ValueError, OverflowError):
        return shown
    if kind == "percentage":
        return _number(value * 100, shown if "%" in shown else "0%")
    if kind == "currency" and not shown:
        shown = f"0 {cell.get(OFFICE + 'currency', '')}".strip()
    return _number(value, re.sub(r"[^\W\d]", "", shown).strip() if is_bare else shown)


def paragraphs(parent: Element) -> str:
    """The paragraphs directly inside an element, one to a line."""
    return clean("\n".join([inline_text(found) for found in parent.iterchildren(*_PARAGRAPHS)]))


def inline_text(element: Element) -> str:
    if not len(element):
        return element.text or ""
    return "".join([text for text, _ in _runs(element, PLAIN, None)])


def _lines(cell: Element, marks: Marks, styles: Styles) -> Iterator[tuple[str, Marks]]:
    for paragraph in cell.iterchildren(*_PARAGRAPHS):
        yield from _runs(paragraph, marks, styles)
        yield "\n", PLAIN


def _runs(element: Element, marks: Marks, styles: Styles | None) -> Iterator[tuple[str, Marks]]:
    yield element.text or "", marks
    for child in element:
        if child.tag in _SPACES:
            yield _SPACES[child.tag] * min(integer(child.get(TEXT + "c"), 1), 100), marks
        elif str(child.tag).startswith(TEXT) and child.tag not in _SKIPPED:
            inner = styles.marked(marks, child.get(TEXT + "style-name")) if styles else marks
            yield from _runs(child, inner, styles)
        yield child.tail or "", marks


def _time(stored: str) -> str | None:
    if not stored or not (found := _DURATION.fullmatch(stored)):
        return None
    days, hours, minutes, seconds = (float(part or 0) for part in found.groups()[1:])
    length = days + (hours * 3600 + minutes * 60 + seconds) / 86400
    return duration(-length if found[1] else length)


def _number(value: float, shown: str) -> str:
    """The full value, with the currency, unit and zeros that the cell shows around it."""
    text = plain(abs(value))
    if shown == text and value >= 0:
        return text
    if not (found := _SHOWN.fullmatch(shown[:255])):
        return shown if any(map(str.isalpha, shown)) else plain(value)  # such as "Yes"
    prefix, digits, suffix = found.groups()
    bare = re.sub(r"\D", "", digits)
    if text.isdigit() and bare.lstrip("0") == text and not re.search("[.,\xa0\u202f]", digits):
        return shown if value >= 0 else f"-{prefix.strip('-−( ')}{digits}{suffix.rstrip(')-')}"
    own = text.replace(".", "").lstrip("0")
    if decimals := re.search(r"[.,](\d+)$", digits):
        zeros = bare.lstrip("0").removeprefix(own)
        if zeros and not zeros.strip("0") and len(zeros) <= len(decimals[1]):
            text += zeros if "." in text else f".{zeros}"
    prefix, suffix = re.sub(r"[-−(]", "", prefix).lstrip(), suffix.rstrip(")- ")
    return f"{'-' * (value < 0)}{prefix}{text}{suffix}"
