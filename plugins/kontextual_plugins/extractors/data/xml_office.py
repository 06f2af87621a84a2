"""Office documents as one XML file: Word 2003, flat OPC, and a bare part of OpenDocument.

Their vocabularies differ in namespace more than in names, so one walk reads them all.
"""

import re
from collections.abc import Iterator

from kontextual import ExtractionError
from kontextual_plugins.extractors.data.elements import Element, attributes, local
from kontextual_plugins.extractors.data.outline import Outline
from kontextual_plugins.reading.marks import LOWERED, PLAIN, RAISED, Marks, Run, spell
from kontextual_plugins.reading.ooxml.equations import equation_text
from kontextual_plugins.reading.symbols import symbol, symbol_font

MAX_ADDED_CELLS = 1_000_000
_ODF = "{urn:oasis:names:tc:opendocument:xmlns:"
_ROOTS = {
    "{http://schemas.microsoft.com/office/word/2003/wordml}wordDocument",
    "{http://schemas.microsoft.com/office/2006/xmlPackage}package",
    "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}document",
    _ODF + "office:1.0}document",
    _ODF + "office:1.0}document-content",
}
_PARAGRAPHS = {"p", "h"}
_APART = _PARAGRAPHS | {"rt", "ruby-text"}  # A reading would split its word.
_TABLES = {"tbl", "table"}
_ROWS = {"tr", "table-row"}
_CELLS = {"tc", "table-cell", "covered-table-cell"}
_BINARY = {"binData", "binaryData", "binary-data"}
# Deleted text, second renderings, formatting and the boilerplate of templates.
_UNSHOWN = _BINARY | {
    *("del", "moveFrom", "tracked-changes", "Fallback", "pPr", "note-citation"),
    *("glossaryDocument", "sldMaster", "sldLayout", "notesMaster", "handoutMaster"),
}
_SPACES = {"tab": "\t", "br": "\n", "cr": "\n", "line-break": "\n", "s": " ", "noBreakHyphen": "-"}
_PROPERTIES = {"title": "title", "author": "author", "creator": "author", "subject": "subject"}


def is_office(root: Element) -> bool:
    return root.tag in _ROOTS


def write_office(root: Element, outline: Outline) -> None:
    document = outline.document
    for group in root.iter("{*}DocumentProperties", "{*}coreProperties", "{*}meta"):
        for entry in group:
            if (key := _PROPERTIES.get(local(entry).lower())) and entry.text:
                document.fields[key] = entry.text
    document.title = document.fields.get("title")
    outline.binaries += sum(1 for _ in root.iter(*(f"{{*}}{name}" for name in _BINARY)))
    grids = _Grids()
    for element in _find(root, _PARAGRAPHS | _TABLES):
        if local(element) in _TABLES:
            document.table(grids.rows(element), name=attributes(element).get("name"))
            continue
        text, *inner = _paragraphs(element)
        if level := _heading_level(element):
            document.heading(text, level)
        else:
            document.paragraph(text)
        for text in inner:
            document.paragraph(text)


def _find(parent: Element, names: set[str]) -> Iterator[Element]:
    """The outermost elements of these names that are shown."""
    for child in parent:
        if local(child) in names:
            yield child
        elif local(child) not in _UNSHOWN:
            yield from _find(child, names)


def _paragraphs(paragraph: Element) -> list[str]:
    """Its own text, then that of the notes and text boxes within it."""
    runs: list[Run] = []
    inner: list[str] = []

    def gather(element: Element, anywhere: bool, marks: Marks) -> None:
        name = local(element)
        if name == "oMath":
            runs.append(Run(equation_text(element), marks))
            return
        shown = (anywhere and name not in ("note", "frame", "annotation")) or name == "t"
        marks = _marks(element) if name == "r" else marks
        runs.append(Run(_SPACES.get(name) or (element.text or "" if shown else ""), marks))
        if name == "sym" and re.fullmatch(
            "[0-9A-Fa-f]{2,4}", (said := attributes(element)).get("char", "")
        ):
            runs.append(Run(symbol(said.get("font", ""), int(said["char"], 16)), marks))
        for child in element:
            if (inner_name := local(child)) in _APART:
                inner.extend(_paragraphs(child))
            elif inner_name not in _UNSHOWN:
                gather(child, shown, marks)
            runs.append(Run(child.tail or "" if shown else "", marks))

    # Word keeps text in `t` alone; its other elements hold field codes and positions.
    gather(paragraph, str(paragraph.tag).startswith(_ODF), PLAIN)
    return [spell([run for run in runs if run.text]).strip(), *inner]


def _marks(run: Element) -> Marks:
    said = {local(child): attributes(child) for child in run.iterfind("{*}rPr/{*}*")}
    on = {name for name, found in said.items() if found.get("val") not in ("0", "off", "false")}
    position = said.get("vertAlign", {}).get("val", "")
    return Marks(
        struck=bool(on & {"strike", "dstrike"}),
        script={"superscript": RAISED, "subscript": LOWERED}.get(position, 0),
        font=symbol_font(said.get("rFonts", {}).get("ascii")),
    )


def _heading_level(paragraph: Element) -> int | None:
    if local(paragraph) == "h":
        return _number(attributes(paragraph).get("outline-level"))
    style = paragraph.find("{*}pPr/{*}pStyle")
    name = "" if style is None else attributes(style).get("val", "")
    found = re.fullmatch(r"heading ?([1-9])", name, re.I)
    return int(found[1]) if found else None


def _number(value: str | None) -> int:
    return max(int(value), 1) if value and value.isdecimal() else 1


class _Grids:
    """Reads tables, within one allowance for the cells that repeats and gaps add."""

    def __init__(self) -> None:
        self._added = 0

    def rows(self, table: Element) -> list[list[str]]:
        rows: list[list[str]] = []
        for element in _find(table, _ROWS):
            if row := self._cells(element):
                repeats = _number(attributes(element).get("number-rows-repeated"))
                self._spend((repeats - 1) * sum(1 + len(text) // 100 for text in row))
                rows += [row] * repeats
        self._spend(len(rows) * max(map(len, rows), default=0) - sum(map(len, rows)))
        return rows

    def _cells(self, row: Element) -> list[str]:
        cells: list[str] = []
        column = 0
        for cell in _find(row, _CELLS):
            said = attributes(cell)
            repeats = _number(said.get("number-columns-repeated"))
            lines = [line for p in _find(cell, _PARAGRAPHS) for line in _paragraphs(p) if line]
            if text := "\n".join(lines):
                self._spend(column - len(cells) + (repeats - 1) * (1 + len(text) // 100))
                cells += [""] * (column - len(cells)) + [text] * repeats
            span = cell.find("{*}tcPr/{*}gridSpan")
            column += repeats if span is None else _number(attributes(span).get("val"))
        return cells

    def _spend(self, cells: int) -> None:
        self._added += cells
        if self._added > MAX_ADDED_CELLS:
            message = f"Its tables expand by more than {MAX_ADDED_CELLS:,} repeated or empty cells."
            raise ExtractionError("source.too_large", message, "Save it as xlsx or ods.")
