"""The text of DrawingML, as shapes, charts and diagrams hold it."""

from kontextual_plugins.reading.ooxml.equations import equation_text
from kontextual_plugins.reading.ooxml.names import MC, A, Element, M, attribute, chosen
from kontextual_plugins.reading.symbols import superscript, symbol_text, visible

_RUN, _FIELD, _BREAK, _TEXT = A + "r", A + "fld", A + "br", A + "t"


def run_text(run: Element) -> str:
    """The text of an `a:r` or `a:fld`."""
    text, properties = run.findtext(_TEXT) or "", run.find(A + "rPr")
    if properties is None:
        return text
    if not text.isascii():
        text = symbol_text(text, attribute(properties, A + "sym", "typeface"))
    raised = properties.get("baseline", "0")[:1] not in "0-"
    return superscript(text) if raised else text


def paragraph_text(paragraph: Element) -> str:
    """The text of one `a:p`, with its fields, line breaks and equations."""
    pieces = []
    for child in paragraph:
        tag = child.tag
        if tag in (_RUN, _FIELD):
            pieces.append(run_text(child))
        elif tag == _BREAK:
            pieces.append("\n")
        elif tag == MC + "AlternateContent":
            pieces.append(paragraph_text(chosen(child)))
        elif tag.endswith("}m"):
            pieces += map(equation_text, child.iter(M + "oMath"))
    # Some writers spell a line break inside a run the way PowerPoint escapes it.
    return visible("".join(pieces).replace("_x000B_", "\n"))


def drawing_text(element: Element | None) -> str:
    """All paragraphs under an element, such as a shape or its `txBody`, one to a line."""
    paragraphs = () if element is None else element.iter(A + "p")
    return "\n".join(filter(None, [paragraph_text(found).strip() for found in paragraphs]))
