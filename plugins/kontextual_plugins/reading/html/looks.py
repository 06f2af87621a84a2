"""What an element's tag and style do to its text: which marks it gets, and what sets it apart."""

from selectolax.lexbor import LexborNode as Node

from kontextual_plugins.reading.html.flow import GAP
from kontextual_plugins.reading.html.styles import Style
from kontextual_plugins.reading.marks import LOWERED, RAISED
from kontextual_plugins.reading.symbols import symbol_font

Attributes = dict[str, str | None]

BLOCKS = {
    *("address", "article", "body", "center", "dd", "details", "dialog", "div", "dl", "dt"),
    *("fieldset", "figure", "form", "hgroup", "hr", "legend", "main", "nav", "p", "section"),
    *("aside", "summary", "textarea"),
}
_SPACED = {"button", "label", "optgroup", "select", "svg", "text"}
ROWS_OF_ITEMS = {"flex", "inline-flex", "grid", "inline-grid", "-webkit-box"}
_OWN_LINES = {"block", "flex", "grid", "list-item", "table", "table-row"}
_ON_THE_LINE = {None, "inline", "contents", "initial", "inherit", "unset", "ruby"}
_MARKS: dict[str, dict[str, object]] = {
    **{tag: {"struck": True} for tag in ("del", "s", "strike")},
    "sub": {"script": LOWERED},
    "sup": {"script": RAISED},
}
STYLED_TAGS = {*_SPACED, *_MARKS, "font"}


def marks_of(tag: str, attributes: Attributes, style: Style) -> dict[str, object]:
    """A style adds a line or a height, and cannot take away those of a parent or of the tag."""
    marks = {name: value for name, value in style.marks if value or name == "font"}
    if tag in BLOCKS or tag in ("td", "th", "tr", "table"):  # These are moved as a whole.
        marks = {name: value for name, value in marks.items() if name in ("struck", "font")}
    if tag == "font" and (face := attributes.get("face")):
        marks.setdefault("font", symbol_font(face))
    return marks | _MARKS.get(tag, {})


def margins(node: Node, style: Style) -> tuple[str, str]:
    """What keeps an element's text from that before and after it."""
    if style.floats:
        return ("", "") if _is_initial(node) else (GAP, GAP)
    if style.display in _OWN_LINES:
        return "\n", "\n"
    if node.tag in _SPACED or style.display not in _ON_THE_LINE:
        return GAP, GAP
    return GAP * style.gaps[0], GAP * style.gaps[1]


def _is_initial(node: Node) -> bool:
    """Whether it is the first letter of a paragraph, drawn large."""
    inner = node.child if node.child and node.child.tag != "-text" else node  # such as `b`
    text = inner.text(deep=False).strip("“‘«\"' ")
    return len(text) == 1 and text.isalpha()
