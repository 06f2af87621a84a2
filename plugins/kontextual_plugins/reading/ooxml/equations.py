"""Office Math as one line of plain text, such as `x=(-b±√(b^2-4ac))/(2a)`."""

from kontextual_plugins.reading.formulas import fraction, group, join, root, script
from kontextual_plugins.reading.ooxml.names import (
    A,
    Element,
    M,
    W,
    attribute,
    first,
    is_on,
    local_name,
)

_TEXT = {M + "t", W + "t", A + "t"}
_REMOVED = {W + "del", W + "moveFrom"}


def equation_text(element: Element) -> str:
    """The text of an `m:oMath`, an `m:oMathPara`, or any element inside them."""
    if element.tag in _TEXT:
        return element.text or ""
    if element.tag in _REMOVED or element.tag.endswith("Pr"):
        return ""
    name = local_name(element)
    if name in ("oMathPara", "eqArr"):
        return ("\n" if name == "oMathPara" else "; ").join(_each(element))
    if name == "m":
        return "[" + "; ".join(_each(element)) + "]"
    if name == "mr":
        return ", ".join(_each(element))
    if name == "d":
        inside = _setting(element, "sepChr", "|").join(_each(element))
        return _setting(element, "begChr", "(") + inside + _setting(element, "endChr", ")")
    return _compose(name, element, [(local_name(child), equation_text(child)) for child in element])


def _compose(name: str, element: Element, children: list[tuple[str, str]]) -> str:
    parts = dict(children)
    base = parts.get("e", "")
    scripts = script("_", parts.get("sub", "")) + script("^", parts.get("sup", ""))
    match name:
        case "f" if _setting(element, "type", "bar") == "noBar":
            return f"{parts.get('num', '')}¦{parts.get('den', '')}"
        case "f":
            return fraction(parts.get("num", ""), parts.get("den", ""))
        case "sSub" | "sSup" | "sSubSup":
            return base + scripts
        case "sPre":
            return f"{scripts} {base}"
        case "nary":
            return f"{_setting(element, 'chr', '∫')}{scripts} {base}"
        case "rad":
            is_square = is_on(_setting(element, "degHide", "0"))
            return root(base, "" if is_square else parts.get("deg", ""))
        case "func":
            return parts.get("fName", "") + (f" {base}" if base.isalnum() else group(base))
        case "limLow" | "limUpp":
            return base + script("_" if name == "limLow" else "^", parts.get("lim", ""))
        case "acc" | "bar":
            return group(base) + _setting(element, "chr", "\u0302" if name == "acc" else "\u0305")
    return join([text for _, text in children if text])


def _each(element: Element) -> list[str]:
    return [equation_text(child) for child in element if not child.tag.endswith("Pr")]


def _setting(element: Element, name: str, default: str) -> str:
    value = attribute(first(element, f"{element.tag}Pr"), M + name, M + "val")
    return default if value is None else value
