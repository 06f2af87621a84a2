"""Walk an HTML tree into blocks. Pages, EPUB chapters and mail bodies all come this way."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from selectolax.lexbor import LexborHTMLParser
from selectolax.lexbor import LexborNode as Node

from kontextual import BlockKind, DocumentBuilder
from kontextual_plugins.reading.html.flow import Flow, Item
from kontextual_plugins.reading.html.nesting import check_depth
from kontextual_plugins.reading.html.numbering import integer, marker
from kontextual_plugins.reading.html.styles import Style, displays, inline_style
from kontextual_plugins.reading.html.tables import Cell, Tables
from kontextual_plugins.reading.passages import Link, Passage, plain_text
from kontextual_plugins.reading.symbols import superscript

# A handler yields the nodes to read inside its element, and resumes when they have been read.
# So nothing recurses, though unclosed tags nest real pages thousands deep.
Inside = Iterator[Node]
Attributes = dict[str, str | None]

_UNSEEN = {
    *("-comment", "datalist", "desc", "head", "metadata", "noembed", "rp", "script", "style"),
    *("noframes", "noscript", "template", "title", "xml"),
}
_BLOCKS = {
    *("address", "article", "body", "center", "dd", "details", "dialog", "div", "dl", "dt"),
    *("fieldset", "figure", "form", "hgroup", "hr", "legend", "main", "nav", "p", "section"),
    *("aside", "summary", "textarea"),
}
_SPACED = {"button", "del", "label", "optgroup", "select", "svg", "text"}
_KINDS: dict[str, BlockKind] = {
    "blockquote": "quote",
    "figcaption": "caption",
    "caption": "caption",
}
_LANGUAGE = re.compile(r"\b(?:language|lang)-([\w+#-]+)")
_NO_ADDRESS = re.compile(r"\s*(?:data:|javascript:|about:|#?\s*$)", re.IGNORECASE)
_NOT_READ = {
    "image": "Images are not read, except for their alt text",
    "object": "Frames, media and embedded objects are not read",
    "hidden_text": "Elements that a browser hides are left out",
}
_MAX_FRAME_DEPTH = 3


class Walker:
    """Reads the HTML of one document, and counts what it sees and does not read."""

    def __init__(self) -> None:
        self._not_read: Counter[str] = Counter()
        self._tables = Tables()
        self._flow = Flow()
        self._displays: dict[int, str] = {}
        self._visible = self._legible = True
        self._keeps_lines = False
        self._list_depth = self._section_depth = self._frame_depth = 0
        self._markers: dict[int, str] = {}

    def read(self, tree: LexborHTMLParser) -> list[Passage]:
        """The blocks of a page."""
        self._displays, self._markers = displays(tree), {}
        root, counted = tree.body or tree.css_first("frameset"), self._not_read.copy()
        parts = self._walk(root)
        if self._displays and not any(part.text for part in parts):
            # A page that hides everything does so only until its scripts have loaded.
            self._displays, self._not_read = {}, counted
            parts = self._walk(root)
        # Usually `noscript` only asks for scripts, but some sites keep all their content there.
        spare = [p for node in tree.css("noscript:not(noscript *)") for p in self._walk(node)]
        return parts + spare if len(plain_text(spare)) > max(len(plain_text(parts)), 200) else parts

    def report(self, document: DocumentBuilder) -> None:
        """List what was not read."""
        for kind, count in self._not_read.items():
            document.unsupported(kind, f"{_NOT_READ[kind]} ({count:,}).")

    def _walk(self, root: Node | None) -> list[Passage]:
        self._flow = Flow()
        stack = [_children(root)] if root else []
        while stack:
            for node in stack[-1]:
                tag = node.tag or "-comment"
                if tag == "-text":
                    self._text(node.text_content or "")
                elif tag not in _UNSEEN:
                    stack.append(self._element(node, tag))
                    break
            else:
                stack.pop()
        self._flow.end_block()
        return self._flow.parts

    def _text(self, text: str) -> None:
        if not (self._visible and self._legible):
            self._not_read.update(["hidden_text"] if text.strip() else [])
            text = " "
        elif not self._keeps_lines:
            text = text.replace("\n", " ").replace("\f", " ")
        self._flow.pieces.append(text)

    def _element(self, node: Node, tag: str) -> Inside:
        attributes = node.attributes
        style = inline_style(attributes.get("style") or "")
        display = style.display or self._displays.get(node.mem_id)
        if self._hides(node, attributes, display):
            return iter(())
        if style.word_list:
            inside = self._word_list(node, style.word_list)
        elif handler := _HANDLERS.get(tag):
            inside = handler(self, node, attributes)
        elif tag in _BLOCKS and display != "inline":
            inside = self._block(node, attributes)
        else:
            inside = _children(node)
        if tag in _SPACED or (display and display != "inline"):
            inside = self._between(" ", inside, " ")
        inherited = style.visible is not None or style.legible is not None or style.keeps_lines
        return self._styled(inside, style) if inherited else inside

    def _hides(self, node: Node, attributes: Attributes, display: str | None) -> bool:
        if attributes.get("class") == "katex-html":
            return True  # a drawing of the MathML that stands beside it
        if attributes.get("role") == "tabpanel":
            return False  # a click away, like the inside of `details`
        closed = node.tag == "dialog" and "open" not in attributes
        marked = "hidden" in attributes and attributes["hidden"] != "until-found"
        hidden = display == "none" or marked or closed
        if hidden and node.text().strip():
            self._not_read["hidden_text"] += 1
        return hidden

    def _styled(self, inside: Inside, style: Style) -> Inside:
        outer = self._visible, self._legible, self._keeps_lines
        self._visible = self._visible if style.visible is None else style.visible
        self._legible = self._legible if style.legible is None else style.legible
        self._keeps_lines |= style.keeps_lines
        yield from inside
        self._visible, self._legible, self._keeps_lines = outer

    def _between(self, before: str, inside: Inside, after: str) -> Inside:
        padded = self._flow.kind != "code" or before != " "
        self._flow.pieces.append(before if padded else "")
        yield from inside
        self._flow.pieces.append(after if padded else "")

    def _as(self, kind: BlockKind, node: Node, level: int = 1) -> Inside:
        flow = self._flow
        flow.end_block()
        outer = flow.kind, flow.level
        flow.kind, flow.level = kind, level
        yield from _children(node)
        flow.end_block()
        flow.kind, flow.level = outer

    def _block(self, node: Node, attributes: Attributes) -> Inside:
        flow, tag = self._flow, node.tag or ""
        role = f"{attributes.get('role')} {attributes.get('epub:type')}"
        if flow.kind in ("code", "heading"):
            yield from _children(node)
            if flow.pieces and not flow.pieces[-1].endswith("\n"):
                flow.pieces.append("\n")
        elif attributes.get("role") == "heading":
            yield from self._as("heading", node, max(integer(attributes.get("aria-level"), 2), 1))
        elif re.search(r"(?:foot|end|rear)note\b", role):
            yield from self._as("note", node)
        elif tag in ("header", "footer") and not self._section_depth:
            yield from self._as("header" if tag == "header" else "footer", node)
        else:
            section = tag in ("article", "aside", "blockquote", "main", "section")
            self._section_depth += section
            yield from self._as(_KINDS.get(tag, flow.kind), node)
            self._section_depth -= section

    def _heading(self, node: Node, _: Attributes) -> Inside:
        # A heading that was never closed would swallow the rest of the page.
        if len(node.css("p, table, ul, ol")) > 1 and len(node.text()) > 300:
            return self._as("paragraph", node)
        return self._as("heading", node, int((node.tag or "h1")[1]))

    def _preformatted(self, node: Node, attributes: Attributes) -> Inside:
        code = node.css_first("code")
        found = _LANGUAGE.search(f"{attributes.get('class')} {code and code.attrs.get('class')}")
        self._flow.end_block()
        self._flow.language = found[1] if found else None
        yield from self._styled(self._as("code", node), Style(keeps_lines=True))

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
        item = Item(max(self._list_depth, 1), self._markers.get(node.mem_id))
        return self._in_item(item, self._block(node, attributes))

    def _in_item(self, item: Item, inside: Inside) -> Inside:
        flow = self._flow
        flow.end_block()
        outer, flow.item = flow.item, item
        yield from inside
        flow.end_block()
        flow.item = outer

    def _word_list(self, node: Node, value: str) -> Inside:
        """Word writes an item as a paragraph with a level, and its marker as text to ignore."""
        if value == "ignore" and self._flow.item and self._flow.kind != "heading":
            shown = node.text().strip()
            self._flow.item.marker = shown if re.search(r"\d|\w[.)]", shown) else None
            return iter(())
        inside = _HANDLERS.get(node.tag or "", Walker._inline)(self, node, node.attributes)
        if node.tag == "p":
            level = re.search(r"level([1-9])", value)
            inside = self._block(node, {})
            return self._in_item(Item(int(level[1]), None), inside) if level else inside
        return inside

    def _inline(self, node: Node, _: Attributes) -> Inside:
        return _children(node)

    def _table(self, node: Node, attributes: Attributes) -> Inside:
        flow = self._flow
        flow.end_block()
        start = len(flow.parts)
        yield from (child for child in node.iter() if child.tag == "caption")
        caption = plain_text(flow.parts[start:])
        rows: list[list[Cell]] = []
        for group in sorted(filter(self._shows, node.iter()), key=lambda g: g.tag == "tfoot"):
            lines = [line for line in group.iter() if line.tag == "tr" and self._shows(line)]
            for number, line in enumerate(lines):
                rows.append([])
                for cell in line.iter():
                    if cell.tag in ("td", "th") and self._shows(cell):
                        self._flow = Flow()
                        yield cell
                        self._flow.end_block()
                        below = len(lines) - number
                        rows[-1].append(_cell(cell, self._flow.parts, group.tag, len(rows), below))
        self._flow = flow
        layout = attributes.get("role") in ("presentation", "none")
        ruled = integer(attributes.get("border"), 0) > 0
        table = None if layout else self._tables.data(rows, caption, ruled)
        flow.parts += table or [part for row in rows for cell in row for part in cell.parts]

    def _shows(self, node: Node) -> bool:
        attributes = node.attributes
        display = inline_style(attributes.get("style") or "").display
        return not self._hides(node, attributes, display or self._displays.get(node.mem_id))

    def _anchor(self, node: Node, attributes: Attributes) -> Inside:
        target = attributes.get("href") or ""
        if node.prev and node.prev.tag == "a" and node.prev.attrs.get("href") not in (None, target):
            self._flow.pieces.append(" ")  # the entries of a menu, which a style sheet sets apart
        if not _NO_ADDRESS.match(target):
            self._flow.start_link(target)
        yield from _children(node)
        self._flow.end_link()

    def _image(self, node: Node, attributes: Attributes) -> Inside:
        if attributes.get("width") not in ("0", "1") and self._visible:  # else a tracking pixel
            alt, target = " ".join((attributes.get("alt") or "").split()), attributes.get("src")
            self._not_read["image"] += 1
            self._flow.pieces.append(f" {alt} " if alt else "")
            self._flow.links.append(Link(_address(target), alt, "image"))
        return iter(())

    def _embedded(self, node: Node, attributes: Attributes) -> Inside:
        if (page := attributes.get("srcdoc")) and self._frame_depth < _MAX_FRAME_DEPTH:
            check_depth(page)
            self._frame_depth += 1
            yield from LexborHTMLParser(page).css("body")
            self._frame_depth -= 1
            return
        self._not_read["object"] += 1
        sources = (part.attrs.get("src") for part in node.iter() if part.tag == "source")
        target = attributes.get("src") or attributes.get("data") or next(sources, None)
        self._flow.links.append(Link(_address(target), attributes.get("title") or "", "embedded"))
        if node.tag == "object":
            yield from _children(node)

    def _line_break(self, node: Node, _: Attributes) -> Inside:
        self._flow.line_break()
        return iter(())

    def _superscript(self, node: Node, _: Attributes) -> Inside:
        """Raise digits, lest 10 to the power of 3 read as 103."""
        flow, start = self._flow, len(self._flow.pieces)
        known = len(flow.links)
        yield from _children(node)
        text = "".join(flow.pieces[start:])
        if re.fullmatch(r"\s*[-+−]?[0-9]+\s*", text):
            raised = superscript(text.strip())
            flow.pieces[start:] = [text.replace(text.strip(), raised)]
            flow.links[known:] = [link._replace(text=raised) for link in flow.links[known:]]

    def _math(self, node: Node, attributes: Attributes) -> Inside:
        tex = node.css_first('annotation[encoding*="tex"]')
        text = attributes.get("alttext") or (tex.text() if tex else node.text(separator=" "))
        if attributes.get("display") == "block":
            self._flow.end_block()
            self._flow.parts.append(Passage("equation", " ".join(text.split())))
        else:
            self._text(text)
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


def _cell(node: Node, parts: list[Passage], group: str | None, row: int, rows_left: int) -> Cell:
    attributes = node.attributes
    # Only the top rows can be a header, and a search in every cell would be slow.
    bold = node.css("b, strong") if row <= 4 and len(parts) == 1 else []
    return Cell(
        parts,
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
    "rt": lambda walker, node, _: walker._between("(", _children(node), ")"),
    "sup": Walker._superscript,
    "table": Walker._table,
}
