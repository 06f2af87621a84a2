"""Read a sheet's cells with openpyxl, which takes any spelling of the XML and knows formulas."""

from copy import deepcopy
from typing import Any

from openpyxl.formula.tokenizer import TokenizerError
from openpyxl.formula.translate import TranslatorError

# The public API builds every cell of a sheet's rectangle, or trusts the size that it declares.
from openpyxl.worksheet._reader import WorkSheetParser

from kontextual import ExtractionError
from kontextual_plugins.extractors.sheets.sheet import Area, Sheet, unescape
from kontextual_plugins.extractors.sheets.xlsx.values import S, Values, rich_text, stream
from kontextual_plugins.reading.ooxml.names import Element

_ROOTS = ("worksheet", "chartsheet", "dialogsheet")


def parse_sheet(xml: bytes, values: Values, sheet: Sheet, zero_is_unset: bool) -> Element | None:
    """Fill the sheet's cells, and return the rest of its XML."""
    parser: Any = WorkSheetParser(None, [], data_only=True)  # type: ignore[arg-type]
    rest = None
    for element in stream(xml, "row", *_ROOTS):
        if element.tag != S + "row":
            rest = deepcopy(element)
            continue
        try:
            _parse_row(parser, element, values, sheet, zero_is_unset)
        except (ValueError, OverflowError) as error:
            message = f"A cell of the sheet {sheet.name} has no valid address or style."
            raise ExtractionError("extraction.corrupt", message) from error
    return rest


def _parse_row(
    parser: Any, row: Element, values: Values, sheet: Sheet, zero_is_unset: bool
) -> None:
    parser.row_counter = int(float(row.get("r") or parser.row_counter + 1))
    parser.col_counter = 0
    for cell in row.iterchildren(S + "c"):
        kind, style = cell.get("t", ""), cell.get("s", "")
        # As a plain string, the value comes back as it is stored.
        cell.set("t", "str")
        found = parser.parse_cell(cell)
        stored, number, column = found["value"], found["row"] - 1, found["column"] - 1
        formula, inline = cell.find(S + "f"), cell.find(S + "is")
        unset = (stored is None and kind != "str") or (zero_is_unset and stored == "0")
        if inline is not None:
            text = rich_text(inline)
        elif formula is not None and (unset or cell.find(S + "v") is None):
            text = _formula(parser, cell)
            sheet.uncalculated.append(Area.cell(number, column))
        else:
            if formula is not None and formula.get("ref"):
                _formula(parser, cell)  # Cells that share it may have no result.
            text = values.text(kind, style, stored) if stored else ""
        if text:
            sheet.cells[number][column] = text


def _formula(parser: Any, cell: Element) -> str:
    try:
        formula = parser.parse_formula(cell)
    except (TokenizerError, TranslatorError, IndexError, TypeError):
        formula = f"={cell.findtext(S + 'f')}"
    return unescape(formula if isinstance(formula, str) else getattr(formula, "text", "=TABLE()"))
