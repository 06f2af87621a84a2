"""Walk a workbook's sheets and the parts that belong to them."""

import re

from kontextual import ExtractionError, Source
from kontextual_plugins.extractors.sheets.attached import Attached, link_target
from kontextual_plugins.extractors.sheets.sheet import Area, DeclaredTable, Sheet, unescape
from kontextual_plugins.extractors.sheets.workbook import Workbook
from kontextual_plugins.extractors.sheets.xlsx.scan import scan_sheet
from kontextual_plugins.extractors.sheets.xlsx.values import S, Values, rich_text
from kontextual_plugins.reading.ooxml.names import Element, R, attribute, integer, is_on
from kontextual_plugins.reading.ooxml.parts import Package, Part

_FORMULA_RESULT = re.compile(rb"(?:</f>|<f [^>]*/>)<v>(?!0?</v>)")
_LINK_FORMULA = re.compile(
    rb'<c r="(\w+)"[^>]*><f>HYPERLINK\((?:"|&quot;)([^"<]+?)(?:"|&quot;)[,)]'
)


def read_workbook(source: Source, workbook: Workbook) -> None:
    package = Package(source)
    main, root = package.main, package.main.xml()
    if root.tag != S + "workbook":
        raise ExtractionError("extraction.corrupt", "Its main part is not a workbook.")
    values = Values(main, is_on(attribute(root, S + "workbookPr", "date1904")))
    stale = is_on(attribute(root, S + "calcPr", "fullCalcOnLoad"))
    attached, seen = Attached(package, workbook), set()
    for entry in root.iterfind(f"{S}sheets/{S}sheet"):
        hidden = entry.get("state", "visible") != "visible"
        sheet = workbook.open(unescape(entry.get("name", "")), hidden)
        part = main.follow(entry.get(R + "id"))
        if part is None or part.name in seen:
            workbook.unread("sheet", f"The sheet {sheet.name} is missing from the file.")
        else:
            seen.add(part.name)
            _read_sheet(part, values, sheet, stale)
            with attached.optional("comment"):
                _read_comments(part, sheet)
            with attached.optional("table"):
                _read_tables(part, sheet)
            attached.read(part, sheet)
        workbook.close(sheet)


def _read_sheet(part: Part, values: Values, sheet: Sheet, stale: bool) -> None:
    xml = part.read()
    # Libraries that cannot calculate store 0 for every result, and ask Excel to do it on opening.
    zero_is_unset = stale and b"</f>" in xml and not _FORMULA_RESULT.search(xml)
    rest = None if zero_is_unset else scan_sheet(xml, values, sheet.cells)
    if rest is None and b"<chartsheet" in xml[:500]:
        rest = part.xml()
    if rest is None:
        from kontextual_plugins.extractors.sheets.xlsx.parse import parse_sheet

        rest = parse_sheet(xml, values, sheet, zero_is_unset)
    if rest is not None:
        _read_rest(rest, part, sheet)
    for reference, target in _LINK_FORMULA.findall(xml) if b"HYPERLINK(" in xml else ():
        if area := Area.parse(reference.decode()):
            sheet.links.append((area, target.decode(errors="replace").replace("&amp;", "&")))


def _read_rest(root: Element, part: Part, sheet: Sheet) -> None:
    merges = root.iterfind(f"{S}mergeCells/{S}mergeCell")
    sheet.merges = [area for merge in merges if (area := Area.parse(merge.get("ref")))]
    for link in root.iterfind(f"{S}hyperlinks/{S}hyperlink"):
        if area := Area.parse(link.get("ref")):
            sheet.links.append((area, link_target(part, link.get(R + "id"), link.get("location"))))
    for line in root.iterfind(f"{S}headerFooter/*"):
        text = unescape(line.text or "")
        sheet.add_page_text("header" if line.tag.endswith("Header") else "footer", text)


def _read_comments(part: Part, sheet: Sheet) -> None:
    for root in (found.xml() for found in part.related("comments")):
        authors = dict(enumerate(author.text or "" for author in root.iter(S + "author")))
        for comment in root.iter(S + "comment"):
            area, text = Area.parse(comment.get("ref")), comment.find(S + "text")
            if area and text is not None:
                author = authors.get(integer(comment.get("authorId")), "")
                sheet.add_comment(area, author, rich_text(text))


def _read_tables(part: Part, sheet: Sheet) -> None:
    for table in (found.xml() for found in part.related("table")):
        if area := Area.parse(table.get("ref")):
            has_header = table.get("headerRowCount") != "0"
            sheet.tables.append(DeclaredTable(area, table.get("displayName"), has_header))
