"""Walk a workbook's sheets and the parts that belong to them."""

import re
from html import unescape as resolve_references

from kontextual import ExtractionError, Source
from kontextual_plugins.extractors.sheets.attached import Attached, link_target
from kontextual_plugins.extractors.sheets.sheet import Area, DeclaredTable, Sheet, clean, unescape
from kontextual_plugins.extractors.sheets.styles import UNSTYLED
from kontextual_plugins.extractors.sheets.workbook import Workbook
from kontextual_plugins.extractors.sheets.xlsx.scan import scan_sheet
from kontextual_plugins.extractors.sheets.xlsx.values import S, Values, runs
from kontextual_plugins.reading.ooxml.names import Element, R, attribute, integer, is_on
from kontextual_plugins.reading.ooxml.parts import Package, Part

_FORMULA_RESULT = re.compile(rb"(?:</f>|<f [^>]*/>)<v>(?!0?</v>)")
_LINK_FORMULA = re.compile(rb'<c r="(\w+)"[^>]*>\s*<f(?: [^>]*)?>([^<]*?HYPERLINK\([^<]*)')


def read_workbook(source: Source, workbook: Workbook) -> None:
    package = Package(source, workbook.damage)
    if (root := _list_of_sheets(package)) is None:
        if not workbook.damage:
            raise ExtractionError("extraction.corrupt", "Its main part is not a workbook.")
        _read_remains(package, workbook)
        return
    main = package.main
    from_1904 = is_on(attribute(root, S + "workbookPr", "date1904"))
    values = Values(
        main.related("sharedStrings"), main.related("styles"), from_1904, workbook.damage
    )
    stale = is_on(attribute(root, S + "calcPr", "fullCalcOnLoad"))
    attached, seen = Attached(package, workbook), set()
    for entry in root.iterfind(f"{S}sheets/{S}sheet"):
        hidden = entry.get("state", "visible") != "visible"
        sheet = workbook.open(unescape(entry.get("name", "")), hidden)
        part = main.follow(entry.get(R + "id"))
        if part is None or part.name in seen:
            workbook.note_missing(sheet)
        else:
            seen.add(part.name)
            _read_sheet(part, values, sheet, stale, workbook.damage)
            with attached.optional("comment"):
                _read_comments(part, sheet)
            with attached.optional("table"):
                _read_tables(part, sheet)
            attached.read(part, sheet)
        workbook.close(sheet)


def _list_of_sheets(package: Package) -> Element | None:
    """The main part, unless it or a part that leads from it to the sheets is lost."""
    for main in package.root.related("officeDocument")[:1]:
        root = main.xml()
        is_whole = main.relationships and root.find(f"{S}sheets/{S}sheet") is not None
        return root if root.tag == S + "workbook" and (is_whole or not package.losses) else None
    return None


def _read_remains(package: Package, workbook: Workbook) -> None:
    """Without those parts, the sheets are found under the names that Excel gives them."""
    strings, styles = (package.part(f"xl/{name}.xml") for name in ("sharedStrings", "styles"))
    values = Values(
        [strings] if strings else [], [styles] if styles else [], False, workbook.damage
    )
    for number in range(1, len(package.zip.namelist()) + 1):
        if part := package.part(f"xl/worksheets/sheet{number}.xml"):
            sheet = workbook.open(f"Sheet{number}", False)
            _read_sheet(part, values, sheet, False, workbook.damage)
            workbook.close(sheet)


def _read_sheet(part: Part, values: Values, sheet: Sheet, stale: bool, losses: list[str]) -> None:
    xml = part.read()
    # Libraries that cannot calculate store 0 for every result, and ask Excel to do it on opening.
    zero_is_unset = stale and b"</f>" in xml and not _FORMULA_RESULT.search(xml)
    rest = None if zero_is_unset else scan_sheet(xml, values, sheet)
    if rest is None and b"<chartsheet" in xml[:500]:
        rest = part.xml()
    if rest is None:
        from kontextual_plugins.extractors.sheets.xlsx.parse import SheetParser

        rest = SheetParser(values, sheet, zero_is_unset).parse(xml, losses)
    if rest is not None:
        _read_rest(rest, part, sheet)
    if b"HYPERLINK(" in xml:
        _read_link_formulas(xml, sheet)


def _read_link_formulas(xml: bytes, sheet: Sheet) -> None:
    from kontextual_plugins.extractors.sheets.xlsx import formulas  # openpyxl is slow to import.

    for reference, formula in _LINK_FORMULA.findall(xml):
        target = formulas.link_target(resolve_references(formula.decode(errors="replace")))
        if target and (area := Area.parse(reference.decode())):
            sheet.links.append((area, target))


def _read_rest(root: Element, part: Part, sheet: Sheet) -> None:
    for columns in root.iterfind(f"{S}cols/{S}col"):
        if is_on(columns.get("hidden")):
            first, last = integer(columns.get("min")), integer(columns.get("max"))
            sheet.hidden_columns.append(range(first - 1, last))
    merges = root.iterfind(f"{S}mergeCells/{S}mergeCell")
    sheet.merges = [area for merge in merges if (area := Area.parse(merge.get("ref")))]
    for link in root.iterfind(f"{S}hyperlinks/{S}hyperlink"):
        if area := Area.parse(link.get("ref")):
            sheet.links.append((area, link_target(part, link.get(R + "id"), link.get("location"))))
    for line in root.iterfind(f"{S}headerFooter/*"):
        text = clean(unescape(line.text or ""))
        sheet.add_page_text("header" if line.tag.endswith("Header") else "footer", text)


def _read_comments(part: Part, sheet: Sheet) -> None:
    for root in (found.xml() for found in part.related("comments")):
        authors = dict(enumerate(author.text or "" for author in root.iter(S + "author")))
        for comment in root.iter(S + "comment"):
            area, text = Area.parse(comment.get("ref")), comment.find(S + "text")
            if area and text is not None:
                author = authors.get(integer(comment.get("authorId")), "")
                sheet.add_comment(area, author, UNSTYLED.text(runs(text)))


def _read_tables(part: Part, sheet: Sheet) -> None:
    for table in (found.xml() for found in part.related("table")):
        if area := Area.parse(table.get("ref")):
            has_header = table.get("headerRowCount") != "0"
            sheet.tables.append(DeclaredTable(area, table.get("displayName"), has_header))
