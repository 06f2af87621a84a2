"""OpenDocument's XML namespaces, as lxml spells them in a tag."""

_OASIS = "{urn:oasis:names:tc:opendocument:xmlns:"

CHART = _OASIS + "chart:1.0}"
DC = "{http://purl.org/dc/elements/1.1/}"
DRAW = _OASIS + "drawing:1.0}"
FIELD = "{urn:openoffice:names:experimental:ooo-ms-interop:xmlns:field:1.0}"  # Word's fields
FORM = _OASIS + "form:1.0}"
LIBREOFFICE = "{urn:org:documentfoundation:names:experimental:office:xmlns:loext:1.0}"
MATH = "{http://www.w3.org/1998/Math/MathML}"
META = _OASIS + "meta:1.0}"
OFFICE = _OASIS + "office:1.0}"
PRESENTATION = _OASIS + "presentation:1.0}"
STYLE = _OASIS + "style:1.0}"
SVG = _OASIS + "svg-compatible:1.0}"
TABLE = _OASIS + "table:1.0}"
TEXT = _OASIS + "text:1.0}"

HREF = "{http://www.w3.org/1999/xlink}href"
ID = "{http://www.w3.org/XML/1998/namespace}id"
