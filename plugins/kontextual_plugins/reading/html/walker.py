"""Walk an HTML tree into blocks. Pages, EPUB chapters and mail bodies all come this way."""

import re
from collections.abc import Callable, Iterator

from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser
from selectolax.lexbor import LexborNode as Node

from kontextual import BlockKind
from kontextual_plugins.reading.content import Item, Link, Paragraph, Picture, Unread, plain_text
from kontextual_plugins.reading.html.components import Components
from kontextual_plugins.reading.html.flow import GAP, Flow, ListItem
from kontextual_plugins.reading.html.looks import (
    BLOCKS,
    ROWS_OF_ITEMS,
    STYLED_TAGS,
    Attributes,
    margins,
    marks_of,
)
from kontextual_plugins.reading.html.nesting import check_depth
from kontextual_plugins.reading.html.numbering import integer, marker
from kontextual_plugins.reading.html.styles import Style, declarations, style_of
from kontextual_plugins.reading.html.tables import Tables
from kontextual_plugins.reading.marks import PLAIN
from kontextual_plugins.reading.picture_bytes import from_base64
from kontextual_plugins.reading.tables import TOP_ROWS, Cell

# A handler yields the nodes to read inside its element, and resumes when they have been read.
# So nothing recurses, though unclosed tags nest real pages thousands deep.
Inside = Iterator[Node]
# Gives the bytes behind an address within the same file, or nothing.
Loader = Callable[[str], bytes]

_UNSEEN = {
    *("-comment", "datalist", "desc", "head", "metadata", "noembed", "rp", "script", "style"),
    *("rt", "rtc", "noframes", "noscript", "title", "xml"),
}
_KINDS: dict[str, BlockKind] = {
    "blockquote": "quote",
    "figcaption": "caption",
    "caption": "caption",
}
_SECTIONS = {"article", "aside", "blockquote", "main", "section"}
_LANGUAGE = re.compile(r"\b(?:language|lang)-([\w+#-]+)")
_NOTE = re.compile(r"(?:foot|end|rear)note\b")
_NO_ADDRESS = re.compile(r"\s*(?:data:|javascript:|about:|#?\s*$)", re.IGNORECASE)
_OBJECT = Unread("object", "A frame, recording or embedded object was not read.")
_HIDDEN = Unread("hidden_text", "An element that a browser hides was left out.")
_DRAWN_FORMULA = "katex-html"  # the class of a drawing of the MathML that stands beside it
_SHORT_NOTICE = 200  # characters, enough to ask for scripts
_MAX_FRAME_DEPTH = 3
_NO_STYLE = Style()


class Walker:
    """Reads the HTML of one document, which may come in several pages."""

    def __init__(self) -> None:
        self._tables = Tables()
        self._flow = Flow()
        self._components = Components()
        self._load: Loader | None = None
        self._declarations: dict[int, str] = {}
        self._hidden = 0
        self._marks = PLAIN
        self._visible = self._legible = True
        self._keeps_lines = False
        self._list_depth = self._section_depth = self._frame_depth = 0
        self._markers: dict[int, str] = {}

    def read(self, tree: LexborHTMLParser, load: Loader | None = None) -> list[Item]:
        """The content of a page. With `load`, its style sheets and pictures can be read."""
        self._load, self._declarations, self._markers = load, declarations(tree, load), {}
        root = tree.body or tree.css_first("frameset")
        items = self._walk(root)
        if self._declarations and _HIDDEN in items[-1:] and not plain_text(items):
            # A page that hides everything does so only until its scripts have loaded.
            self._declarations = {}
            items = self._walk(root)
        # Usually `noscript` only asks for scripts, but some sites keep all their content there.
        spare = [item for node in tree.css("noscript:not(noscript *)") for item in self._walk(node)]
        is_content = spare and len(plain_text(spare)) > max(len(plain_text(items)), _SHORT_NOTICE)
        return items + spare if is_content else items

    def _walk(self, root: Node | None) -> list[Item]:
        self._flow, self._components, self._hidden = Flow(), Components(), 0
        stack, slotted = [_children(root)] if root else [], self._components.slotted
        while stack:
            for node in stack[-1]:
                if slotted and node.mem_id in slotted:
                    slotted.remove(node.mem_id)
                    continue
                if node.is_text_node:
                    self._text(node.text_content or "")
                elif (tag := node.tag or "-comment") not in _UNSEEN:
                    stack.append(self._element(node, tag))
                    break
            else:
                stack.pop()
        self._flow.end_block()
        return self._flow.items + [_HIDDEN] * self._hidden

    def _text(self, text: str) -> None:
        if not (self._visible and self._legible):
            self._hidden += bool(text.strip())
            text = " "
        elif not self._keeps_lines:
            if not self._flow.runs and text.isspace():  # the indentation between blocks
                return
            text = text.replace("\n", " ").replace("\f", " ")
        self._flow.add(text, self._marks)

    def _element(self, node: Node, tag: str) -> Inside:
        attributes = node.attributes
        is_styled = "style" in attributes or node.mem_id in self._declarations
        style = self._style(node, attributes) if is_styled else _NO_STYLE
        display = style.display
        may_hide = (
            display
            or "hidden" in attributes
            or tag == "dialog"
            or attributes.get("class") == _DRAWN_FORMULA
        )
        if may_hide and self._hides(node, tag, attributes, display):
            return iter(())
        if style.word_list:
            inside = self._word_list(node, style.word_list)
        elif handler := _HANDLERS.get(tag):
            inside = handler(self, node, attributes)
        elif tag in BLOCKS and display != "inline":
            inside = self._block(node, attributes)
        else:
            inside = node.iter(include_text=True)
        if style is _NO_STYLE and tag not in STYLED_TAGS:
            return inside
        if display in ROWS_OF_ITEMS:
            inside = self._apart(inside)
        before, after = ("", "") if self._flow.kind == "code" else margins(node, style)
        if before or after:
            inside = self._between(before, inside, after)
        marks = marks_of(tag, attributes, style) if style.marks or tag in STYLED_TAGS else {}
        inherits = style.visible is not None or style.legible is not None or style.keeps_lines
        return self._styled(inside, style, marks) if marks or inherits else inside

    def _style(self, node: Node, attributes: Attributes) -> Style:
        own, given = attributes.get("style"), self._declarations.get(node.mem_id)
        return style_of(f"{given or ''};{own or ''}") if own or given else _NO_STYLE

    def _hides(
        self, node: Node, tag: str | None, attributes: Attributes, display: str | None
    ) -> bool:
        if attributes.get("class") == _DRAWN_FORMULA:
            return True
        if attributes.get("role") == "tabpanel":
            return False  # a click away, like the inside of `details`
        closed = tag == "dialog" and "open" not in attributes
        marked = "hidden" in attributes and attributes["hidden"] != "until-found"
        hidden = display == "none" or marked or closed
        if hidden and node.text().strip():
            self._hidden += 1
        return hidden

    def _styled(self, inside: Inside, style: Style, marks: dict[str, object]) -> Inside:
        outer = self._visible, self._legible, self._keeps_lines, self._marks
        self._visible = self._visible if style.visible is None else style.visible
        self._legible = self._legible if style.legible is None else style.legible
        self._keeps_lines |= style.keeps_lines
        self._marks = replace(self._marks, **marks) if marks else self._marks
        yield from inside
        self._visible, self._legible, self._keeps_lines, self._marks = outer

    def _between(self, before: str, inside: Inside, after: str) -> Inside:
        self._flow.add(before)
        yield from inside
        self._flow.add(after)

    def _apart(self, inside: Inside) -> Inside:
        """Each child of a flex or grid container is a box of its own."""
        for child in inside:
            yield child
            self._flow.add("" if self._flow.kind == "code" else GAP)

    def _as(self, kind: BlockKind, node: Node, level: int = 1) -> Inside:
        flow = self._flow
        flow.end_block()
        outer = flow.kind, flow.level
        flow.kind, flow.level = kind, level
        yield from node.iter(include_text=True)
        flow.end_block()
        flow.kind, flow.level = outer

    def _block(self, node: Node, attributes: Attributes) -> Inside:
        kind, tag, role = self._flow.kind, node.tag or "", attributes.get("role")
        if kind in ("code", "heading"):
            return self._own_line(node)
        if role == "heading":
            return self._as("heading", node, max(integer(attributes.get("aria-level"), 2), 1))
        book_role = attributes.get("epub:type")
        if (role or book_role) and _NOTE.search(f"{role} {book_role}"):
            return self._as("note", node)
        if tag in ("header", "footer") and not self._section_depth:
            return self._as("header" if tag == "header" else "footer", node)
        inside = self._as(_KINDS.get(tag, kind), node)
        return self._in_section(inside) if tag in _SECTIONS else inside

    def _own_line(self, node: Node) -> Inside:
        flow = self._flow
        yield from _children(node)
        if flow.runs and not flow.runs[-1].text.endswith("\n"):
            flow.add("\n")

    def _in_section(self, inside: Inside) -> Inside:
        self._section_depth += 1
        yield from inside
        self._section_depth -= 1

    def _heading(self, node: Node, _: Attributes) -> Inside:
        # A heading that was never closed would swallow the rest of the page.
        if len(node.text()) > 300 and len(node.css("p, table, ul, ol")) > 1:
            return self._as("paragraph", node)
        return self._as("heading", node, int((node.tag or "h1")[1]))

    def _preformatted(self, node: Node, attributes: Attributes) -> Inside:
        code = node.css_first("code")
        found = _LANGUAGE.search(f"{attributes.get('class')} {code and code.attrs.get('class')}")
        self._flow.end_block()
        self._flow.language = found[1] if found else None
        yield from self._styled(self._as("code", node), Style(keeps_lines=True), {})

    def _list(self, node: Node, attributes: Attributes) -> Inside:
        if node.tag == "ol":
            items = [child for child in node.iter() if child.tag == "li"]
            step = -1 if "reversed" in attributes else 1
            number = integer(attributes.get("start"), len(items) if step < 0 else 1)
            for item in items:
                number = integer(item.attrs.get("value"), number)
                self._markers[item.mem_id] = marker(number, attributes.get("type") or "1")
                number += step
        self._flow.end_block()
        self._list_depth += 1
        yield from _children(node)
        self._flow.end_block()
        self._list_depth -= 1

    def _list_item(self, node: Node, attributes: Attributes) -> Inside:
        item = ListItem(max(self._list_depth, 1), self._markers.get(node.mem_id))
        return self._in_item(item, self._block(node, attributes))

    def _in_item(self, item: ListItem, inside: Inside) -> Inside:
        flow = self._flow
        flow.end_block()
        outer, flow.list_item = flow.list_item, item
        yield from inside
        flow.end_block()
        flow.list_item = outer

    def _word_list(self, node: Node, value: str) -> Inside:
        """Word writes an item as a paragraph with a level, and its marker as text to ignore."""
        if value == "ignore" and self._flow.list_item and self._flow.kind != "heading":
            shown = node.text().strip()
            self._flow.list_item.marker = shown if re.search(r"\d|\w[.)]", shown) else None
            return iter(())
        inside = _HANDLERS.get(node.tag or "", Walker._inline)(self, node, node.attributes)
        if node.tag == "p":
            level = re.search(r"level([1-9])", value)
            inside = self._block(node, {})
            return self._in_item(ListItem(int(level[1]), None), inside) if level else inside
        return inside

    def _inline(self, node: Node, _: Attributes) -> Inside:
        return _children(node)

    def _table(self, node: Node, attributes: Attributes) -> Inside:
        flow = self._flow
        flow.end_block()
        start = len(flow.items)
        yield from (child for child in node.iter() if child.tag == "caption")
        caption = plain_text(flow.items[start:])
        rows: list[list[Cell]] = []
        for group in sorted(filter(self._shows, node.iter()), key=lambda g: g.tag == "tfoot"):
            lines = [line for line in group.iter() if line.tag == "tr" and self._shows(line)]
            for number, line in enumerate(lines):
                rows.append([])
                marks = marks_of("tr", {}, self._style(line, line.attributes))
                for cell in line.iter():
                    if cell.tag in ("td", "th") and self._shows(cell):
                        self._flow = Flow()
                        yield from (
                            self._styled(iter([cell]), _NO_STYLE, marks) if marks else (cell,)
                        )
                        self._flow.end_block()
                        below = len(lines) - number
                        rows[-1].append(
                            _cell(cell, self._flow.items, group.tag, len(rows) - 1, below)
                        )
        self._flow = flow
        layout = attributes.get("role") in ("presentation", "none")
        ruled = integer(attributes.get("border"), 0) > 0
        table = None if layout else self._tables.data(rows, caption, ruled)
        flow.add_items(table or [item for row in rows for cell in row for item in cell.items])

    def _shows(self, node: Node) -> bool:
        attributes = node.attributes
        return not self._hides(node, node.tag, attributes, self._style(node, attributes).display)

    def _anchor(self, node: Node, attributes: Attributes) -> Inside:
        target = attributes.get("href") or ""
        before = node.prev
        if before and before.tag == "a" and before.attrs.get("href") not in (None, target):
            self._flow.add(" ")  # the entries of a menu, which a style sheet sets apart
        if not _NO_ADDRESS.match(target):
            self._flow.start_link(target)
        yield from _children(node)
        self._flow.end_link()

    def _image(self, node: Node, attributes: Attributes) -> Inside:
        if attributes.get("width") not in ("0", "1") and self._visible:  # else a tracking pixel
            alt, target = " ".join((attributes.get("alt") or "").split()), attributes.get("src")
            self._flow.add(f" {alt} " if alt else "")
            self._flow.attach([_picture(target or "", self._load)])
            self._flow.links.append(Link(_address(target), alt, "image"))
        return iter(())

    def _embedded(self, node: Node, attributes: Attributes) -> Inside:
        if (page := attributes.get("srcdoc")) and self._frame_depth < _MAX_FRAME_DEPTH:
            check_depth(page)
            self._frame_depth += 1
            yield from LexborHTMLParser(page).css("body")
            self._frame_depth -= 1
            return
        self._flow.attach([_OBJECT])
        sources = (part.attrs.get("src") for part in node.iter() if part.tag == "source")
        target = attributes.get("src") or attributes.get("data") or next(sources, None)
        self._flow.links.append(Link(_address(target), attributes.get("title") or "", "embedded"))
        if node.tag == "object":
            yield from _children(node)

    def _line_break(self, node: Node, _: Attributes) -> Inside:
        self._flow.line_break()
        return iter(())

    def _ruby(self, node: Node, _: Attributes) -> Inside:
        flow, start = self._flow, self._flow.position
        for child in _children(node):
            if child.tag in ("rt", "rtc"):
                flow.add_reading(child.text(), start)
                start = flow.position
            elif child.tag != "-text" or child.text().strip():
                yield child

    def _math(self, node: Node, attributes: Attributes) -> Inside:
        tex = node.css_first('annotation[encoding*="tex"]')
        text = " ".join(
            (attributes.get("alttext") or (tex.text() if tex else _linear(node))).split()
        )
        if attributes.get("display") == "block":
            self._flow.add_items([Paragraph("equation", text)])
        elif self._visible and self._legible:
            self._flow.add_equation(text)
        return iter(())

    def _input(self, node: Node, attributes: Attributes) -> Inside:
        kind = (attributes.get("type") or "text").lower()
        if kind in ("checkbox", "radio"):
            self._text("☑ " if "checked" in attributes else "")
        elif kind not in ("hidden", "password", "image", "file", "color", "range"):
            self._text(f" {attributes.get('value') or ''} ")
        return iter(())


def _children(node: Node) -> Inside:
    return node.iter(include_text=True)


def _address(target: str | None) -> str:
    return "" if not target or _NO_ADDRESS.match(target) else target


def _linear(math: Node) -> str:
    # Imported here, because it needs lxml and few pages have formulas.
    from kontextual_plugins.reading.mathml import html_math_text

    return html_math_text(math.html or "")


def _picture(address: str, load: Loader | None) -> Picture:
    if address.startswith("data:"):
        return Picture(load=lambda: from_base64(address.partition(",")[2]))
    return Picture(load=lambda: load(address)) if load else Picture()


def _cell(node: Node, items: list[Item], group: str | None, row: int, rows_left: int) -> Cell:
    attributes = node.attributes
    bold = node.css("b, strong") if row < TOP_ROWS and len(items) == 1 else []
    return Cell(
        row,
        0,
        items,
        min(max(integer(attributes.get("rowspan"), 1), 0) or rows_left, rows_left),
        min(max(integer(attributes.get("colspan"), 1), 1), 1000),
        is_header=node.tag == "th" or group == "thead",
        is_bold=bool(bold) and "".join(b.text() for b in bold).split() == node.text().split(),
    )


_HANDLERS: dict[str, Callable[[Walker, Node, Attributes], Inside]] = {
    **dict.fromkeys([*_KINDS, "header", "footer"], Walker._block),
    **dict.fromkeys(["h1", "h2", "h3", "h4", "h5", "h6"], Walker._heading),
    **dict.fromkeys(["pre", "listing", "plaintext", "xmp"], Walker._preformatted),
    **dict.fromkeys(["ul", "ol", "menu", "dir"], Walker._list),
    **dict.fromkeys(["iframe", "frame", "object", "embed", "video", "audio"], Walker._embedded),
    **dict.fromkeys(["img", "image"], Walker._image),
    "a": Walker._anchor,
    "br": Walker._line_break,
    "input": Walker._input,
    "li": Walker._list_item,
    "math": Walker._math,
    "option": lambda walker, node, _: walker._between("", _children(node), "\n"),
    "q": lambda walker, node, _: walker._between("“", _children(node), "”"),
    "ruby": Walker._ruby,
    "slot": lambda walker, node, _: walker._components.slot(node),
    "table": Walker._table,
    "template": lambda walker, node, _: walker._components.template(node),
}
