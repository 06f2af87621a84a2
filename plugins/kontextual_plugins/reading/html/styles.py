"""As much CSS as it takes to tell what a desktop browser shows."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, SelectolaxError
from selectolax.lexbor import LexborNode as Node

from kontextual_plugins.reading.marks import LOWERED, RAISED
from kontextual_plugins.reading.symbols import symbol_font

# Each selector costs a pass over the page.
MAX_SELECTORS = 1000

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
# What is taken from a style sheet. The other ways to hide text count only in a `style` attribute.
_DECLARATION = re.compile(
    r"(?<![\w-])(?:display|vertical-align|text-decoration(?:-line)?|font-family|position|top|float"
    r"|(?:margin|padding)(?:-left|-right)?)\s*:[^;]*"
)
_OTHER_DEVICE = re.compile(r"@(?!media|layer|supports)|print|speech|max-(?:device-)?width|\bnot\b")
_NO_ELEMENT = re.compile(r"[@&]|::|:(?:hover|focus|before|after|first-l)")
_NAME = re.compile(r"[.#][\w-]+")
_DESCENT = re.compile(r"[\w\s.#>*-]+")  # a selector of tags, names and their nesting alone
_FEW = 8  # elements, within which searching costs less than a pass over the page
_ZERO = re.compile(r"0+(?:\.0*)?[a-z%]*")
_LENGTH = re.compile(r"([-+]?\d{0,9}\.?\d{1,9})(px|pt|r?em|ex|%|mm|cm|in)")
_POINTS = {"px": 0.75, "pt": 1, "ex": 6, "%": 0.12, "mm": 2.8, "cm": 28, "in": 72}
_USUAL_SIZE = 12  # points
_LEAST_GAP = 2.5  # points, about the width of a space
_SCRIPTS = {"super": RAISED, "sub": LOWERED}
_INLINE = ("a", "b", "em", "font", "i", "label", "small", "span", "strong", "time")

Named = dict[str, list[Node]]  # a page's elements by `#id` and `.class`


class Style(NamedTuple):
    """What an element's declarations say. None leaves the matter to its parent or its tag.

    `marks` are changes to the fields of `Marks`. `gaps` says on which sides it keeps others off.
    """

    display: str | None = None
    visible: bool | None = None
    legible: bool | None = None
    keeps_lines: bool = False
    word_list: str = ""  # `mso-list`, with which Word and Outlook make paragraphs into lists
    marks: tuple[tuple[str, object], ...] = ()
    gaps: tuple[bool, bool] = (False, False)
    floats: bool = False


@lru_cache(maxsize=4096)
def style_of(declarations: str) -> Style:
    """Of two declarations of one property, the later wins."""
    text = re.sub(r"!\s*important", "", declarations.lower())
    pairs = (pair.partition(":") for pair in text.split(";"))
    said = {name.strip(): value.strip() for name, _, value in pairs}
    zero = {name for name, value in said.items() if _ZERO.fullmatch(value)}
    clipped = said.get("overflow") == "hidden" and not zero.isdisjoint({"height", "max-height"})
    visibility = said.get("visibility")
    return Style(
        "none" if clipped and "padding-bottom" not in said else said.get("display"),
        visibility not in ("hidden", "collapse") if visibility else None,
        "font-size" not in zero if said.keys() & {"font-size", "font"} else None,
        said.get("white-space", "").startswith("pre"),
        said.get("mso-list", ""),
        tuple(_marks(said)),
        (_has_gap(said, "left"), _has_gap(said, "right")),
        said.get("float") in ("left", "right") or said.get("position") == "absolute",
    )


def _marks(said: dict[str, str]) -> Iterator[tuple[str, object]]:
    if line := said.get("text-decoration-line") or said.get("text-decoration"):
        yield "struck", "line-through" in line
    if "font-family" in said or "font" in said:
        yield "font", symbol_font(said.get("font-family") or said["font"].rpartition(" ")[2])
    if height := said.get("vertical-align"):
        yield "script", _SCRIPTS.get(height, 0)
    moved = -_points(said.get("top", "")) if said.get("position") == "relative" else 0
    if offset := _points(height or "") or moved:
        yield "offset", offset


def _has_gap(said: dict[str, str], side: str) -> bool:
    for name in "margin", "padding":
        sides = said.get(name, "").split() or [""]  # top, right, bottom, left
        shared = sides[3] if side == "left" and len(sides) > 3 else sides[len(sides) > 1]
        if _points(said.get(f"{name}-{side}", shared)) >= _LEAST_GAP:
            return True
    return False


def _points(length: str) -> float:
    found = _LENGTH.fullmatch(length)
    return float(found[1]) * _POINTS.get(found[2], _USUAL_SIZE) if found else 0


class _Rule(NamedTuple):
    is_important: bool
    selector: str
    declarations: str


def declarations(tree: LexborHTMLParser, load: Callable[[str], bytes] | None) -> dict[int, str]:
    """What the page's style sheets declare for its elements, by `mem_id`."""
    rules = []
    for node in tree.css("style, link[rel=stylesheet i]" if load else "style"):
        if not _OTHER_DEVICE.search(node.attrs.sget("media")):
            linked = load(node.attrs.sget("href")) if load and node.tag == "link" else b""
            rules += _rules(linked.decode("utf-8-sig", "replace") or node.text())
    if not rules:
        return {}
    found: dict[int, str] = {}
    named = _by_name(tree)
    for rule in sorted(_needed(rules, named)[:MAX_SELECTORS], key=_precedence):
        with suppress(SelectolaxError):  # A browser, too, skips a selector that it does not know.
            for node in _selected(rule.selector, tree, named):
                found[node.mem_id] = _cascaded(found.get(node.mem_id, ""), rule.declarations)
    return found


def _by_name(tree: LexborHTMLParser) -> Named:
    named = defaultdict(list)
    for node in tree.css("[id]"):
        named[f"#{node.id}"].append(node)
    for node in tree.css("[class]"):
        for name in node.attrs.sget("class").split():
            named[f".{name}"].append(node)
    return named


def _selected(selector: str, tree: LexborHTMLParser, named: Named) -> list[Node]:
    """What a selector finds lies within the elements that it names, so only those are searched."""
    if _DESCENT.fullmatch(selector):
        for name in reversed(_NAME.findall(selector)):
            if len(named[name]) <= _FEW:
                return [node for scope in named[name] for node in scope.css(selector)]
    return tree.css(selector)


@lru_cache(maxsize=4096)
def _cascaded(before: str, after: str) -> str:
    latest = {pair.partition(":")[0].strip(): pair for pair in f"{before};{after}".split(";")}
    return ";".join(latest.values())


def _needed(rules: list[_Rule], named: Named) -> list[_Rule]:
    """The rules that can change this page's text, those that show and hide first."""

    @cache
    def is_inline(name: str) -> bool:
        return name in _INLINE or any(node.tag in _INLINE for node in named.get(name, ()))

    names = set(named)
    rules = [rule for rule in rules if names.issuperset(_NAME.findall(rule.selector))]
    styles = [style_of(rule.declarations) for rule in rules]
    used = {mark for style in styles for mark, value in style.marks if value}
    showing, others = [], []
    for rule, style in zip(rules, styles, strict=True):
        sets_apart = (style.floats or any(style.gaps)) and any(map(is_inline, _subject(rule)))
        if style.display:
            showing.append(rule)
        elif sets_apart or not used.isdisjoint(dict(style.marks)):
            others.append(rule)
    return showing + others


def _subject(rule: _Rule) -> list[str]:
    """The tag and classes of the elements that it applies to."""
    return re.findall(r"\.?[\w-]+", re.split(r"[\s>+~]", rule.selector)[-1])


@lru_cache(maxsize=8)  # The chapters of a book share their sheets.
def _rules(sheet: str) -> list[_Rule]:
    rules = []
    preludes: list[str] = []
    foreign = 0  # how many of the open at-rules are for another device
    pieces = re.split(r"([{}])", _COMMENT.sub("", sheet))
    for text, brace in zip(pieces[::2], pieces[1::2], strict=False):
        if brace == "{":
            preludes.append(text.rpartition(";")[2].strip())
            foreign += "@" in text and _is_foreign(preludes[-1])
        elif preludes:
            selectors = preludes.pop()
            foreign -= "@" in selectors and _is_foreign(selectors)
            if not foreign and (said := ";".join(_DECLARATION.findall(text.lower()))):
                is_important = bool(re.search("display[^;]*important", said))
                rules += [
                    _Rule(is_important, selector.strip(), said)
                    for selector in selectors.split(",")
                    if not _NO_ELEMENT.search(selector)
                ]
    return rules


def _is_foreign(prelude: str) -> bool:
    return prelude.startswith("@") and bool(_OTHER_DEVICE.search(prelude.lower()))


def _precedence(rule: _Rule) -> tuple[int, ...]:
    important, selector, _ = rule
    tags = len(re.findall(r"(?:^|[\s>+~])\w", selector))
    return important, selector.count("#"), sum(map(selector.count, ".[:")), tags
