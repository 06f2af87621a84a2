"""The text of DrawingML, as shapes, charts and diagrams hold it."""

from collections.abc import Callable
from itertools import groupby

from kontextual_plugins.reading.content import plain_text
from kontextual_plugins.reading.line import Line
from kontextual_plugins.reading.marks import Marks
from kontextual_plugins.reading.ooxml.equations import equation_text
from kontextual_plugins.reading.ooxml.names import (
    MC,
    A,
    Element,
    M,
    R,
    attribute,
    chosen,
    first,
    integer,
)
from kontextual_plugins.reading.symbols import symbol_font, symbol_text

_RUN, _FIELD, _BREAK, _TEXT, _FORMAT = A + "r", A + "fld", A + "br", A + "t", A + "rPr"
_FONT, _SYMBOLS, _LINK = A + "latin", A + "sym", A + "hlinkClick"


def read_line(paragraph: Element, url: Callable[[str], str | None] = lambda _: None) -> Line:
    """One `a:p`, with its fields, breaks and equations. `url` gives a relationship's target."""
    line = Line()
    if next(paragraph.iter(_LINK), None) is None:
        for child in paragraph:
            _add(child, line)
        return line
    for id_, runs in groupby(paragraph, _link_of):
        start = line.position
        for run in runs:
            _add(run, line)
        line.link(id_ and url(id_), start)
    return line


def drawing_text(element: Element | None) -> str:
    """All paragraphs under an element, such as a shape or its `txBody`, one to a line."""
    paragraphs = () if element is None else element.iter(A + "p")
    return plain_text(item for found in paragraphs for item in read_line(found).end())


def _link_of(run: Element) -> str | None:
    return attribute(first(run, _FORMAT), _LINK, R + "id")


def _add(element: Element, line: Line) -> None:
    tag = element.tag
    if tag in (_RUN, _FIELD):
        _add_run(element, line)
    elif tag == _BREAK:
        line.add("\n")
    elif tag == MC + "AlternateContent":
        for child in chosen(element):
            _add(child, line)
    elif tag.endswith("}m"):
        for equation in element.iter(M + "oMath"):
            line.add_equation(equation_text(equation))


def _add_run(run: Element, line: Line) -> None:
    parts = {child.tag: child for child in run}
    # Some writers spell a line break inside a run the way PowerPoint escapes it.
    text = (parts[_TEXT].text or "").replace("_x000B_", "\n") if _TEXT in parts else ""
    if (properties := parts.get(_FORMAT)) is None:
        line.add(text)
        return
    font = None
    for named in properties:
        if named.tag == _FONT:
            font = symbol_font(named.get("typeface"))
        elif named.tag == _SYMBOLS and not text.isascii():  # It is only for the private codes.
            text = symbol_text(text, named.get("typeface"))
    height = integer(properties.get("baseline", "0").rstrip("%"))
    struck = properties.get("strike", "noStrike") != "noStrike"
    line.add(text, Marks(struck=struck, script=(height > 0) - (height < 0), font=font))
