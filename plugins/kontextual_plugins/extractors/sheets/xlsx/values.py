"""The workbook's shared strings and number formats, which give a stored value its text."""

import io
from collections.abc import Iterator

from lxml import etree

from kontextual import ExtractionError
from kontextual_plugins.extractors.sheets.numbers import Formatter, formatters, plain
from kontextual_plugins.extractors.sheets.sheet import unescape
from kontextual_plugins.reading.ooxml.names import Element, integer
from kontextual_plugins.reading.ooxml.parts import Part, transitional

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
S = f"{{{MAIN}}}"


class Values:
    def __init__(self, main: Part, from_1904: bool) -> None:
        self.strings = [
            rich_text(item)
            for part in main.related("sharedStrings")[:1]
            for item in stream(part.read(), "si")
        ]
        self.formats: dict[str, Formatter] = {}  # by a cell's `s` attribute
        for part in main.related("styles")[:1]:
            styles = part.xml()
            own = styles.iterfind(f"{S}numFmts//{S}numFmt")
            codes = {integer(found.get("numFmtId")): found.get("formatCode", "") for found in own}
            ids = [integer(xf.get("numFmtId")) for xf in styles.iterfind(f"{S}cellXfs/{S}xf")]
            self.formats = {str(i): f for i, f in enumerate(formatters(ids, codes, from_1904))}
        self.formats[""] = self.formats.get("0", plain)

    def text(self, kind: str, style: str, stored: str) -> str:
        """The text of a cell, from its `t` and `s` attributes and its value."""
        if kind == "s":
            try:
                return self.strings[int(stored)]
            except (IndexError, ValueError) as error:
                message = "A cell refers to a text that the file does not hold."
                raise ExtractionError("extraction.corrupt", message) from error
        if kind in ("", "n"):
            if len(stored) > 15 and stored.isdigit():  # more digits than a float holds
                return stored
            try:
                return self.formats.get(style, plain)(float(stored))
            except ValueError:
                return stored.strip()
        if kind == "b":
            return "FALSE" if stored.strip() in ("0", "false") else "TRUE"
        if kind == "d":
            return stored.removesuffix("Z").removesuffix(".000").removesuffix("T00:00:00")
        return unescape(stored)


def rich_text(element: Element) -> str:
    """The text of a string item, without the reading aids that stand above Japanese words."""
    if len(element) == 1 and element[0].tag == S + "t":
        return unescape(element[0].text or "")
    runs = element.iterchildren(S + "t", S + "r")
    return unescape("".join(found.text or "" for run in runs for found in run.iter(S + "t")))


def stream(xml: bytes, *names: str) -> Iterator[Element]:
    """The elements of these names, each freed once it is read: a large part's tree is huge."""
    events = etree.iterparse(
        io.BytesIO(transitional(xml)),
        tag=[S + name for name in names],
        resolve_entities=False,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        for count, (_, element) in enumerate(events):
            if not count and element.getroottree().docinfo.doctype:
                message = "One of its parts has a DOCTYPE, which Office files must not have."
                raise ExtractionError("extraction.corrupt", message)
            yield element
            element.clear()
            if (before := element.getprevious()) is not None and before.tag == element.tag:
                element.getparent().remove(before)
    except etree.XMLSyntaxError as error:
        raise ExtractionError("extraction.corrupt", f"Its XML is damaged: {error}.") from error
