"""Office Math as one line of plain text, such as `x=(-b±√(b^2-4ac))/(2a)`."""

from itertools import pairwise

from kontextual_plugins.reading.ooxml.names import A, Element, M, W, attribute, is_on, local_name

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
    scripts = _script("_", parts.get("sub", "")) + _script("^", parts.get("sup", ""))
    match name:
        case "f" if _setting(element, "type", "bar") == "noBar":
            return f"{parts.get('num', '')}¦{parts.get('den', '')}"
        case "f":
            return f"{_group(parts.get('num', ''))}/{_group(parts.get('den', ''))}"
        case "sSub" | "sSup" | "sSubSup":
            return base + scripts
        case "sPre":
            return f"{scripts} {base}"
        case "nary":
            return f"{_setting(element, 'chr', '∫')}{scripts} {base}"
        case "rad" if parts.get("deg") and not is_on(_setting(element, "degHide", "0")):
            return f"{_group(base)}^(1/{_group(parts['deg'])})"
        case "rad":
            return f"√{_group(base)}"
        case "func":
            return parts.get("fName", "") + (f" {base}" if base.isalnum() else _group(base))
        case "limLow" | "limUpp":
            return base + _script("_" if name == "limLow" else "^", parts.get("lim", ""))
        case "acc" | "bar":
            return _group(base) + _setting(element, "chr", "\u0302" if name == "acc" else "\u0305")
    return _join([text for _, text in children if text])


def _join(pieces: list[str]) -> str:
    """Keep a script or denominator apart from what follows it: `x^2 y` is not `x^2y`."""
    joined = pieces[:1]
    for before, piece in pairwise(pieces):
        touching = before[-1].isalnum() and piece[0].isalnum()
        apart = touching and any(sign in before or sign in piece for sign in "^_/")
        joined.append(f" {piece}" if apart else piece)
    return "".join(joined)


def _each(element: Element) -> list[str]:
    return [equation_text(child) for child in element if not child.tag.endswith("Pr")]


def _setting(element: Element, name: str, default: str) -> str:
    value = attribute(element, f"{element.tag}Pr/{M}{name}", M + "val")
    return default if value is None else value


def _group(text: str) -> str:
    enclosed = text.startswith("(") and text.find(")") == len(text) - 1
    return text if len(text) == 1 or text.isdigit() or enclosed else f"({text})"


def _script(sign: str, text: str) -> str:
    return sign + _group(text) if text else ""
