"""Read a sheet's cells from any spelling of its XML, and its formulas that have no result."""

from copy import deepcopy

from openpyxl.utils.cell import coordinate_to_tuple

from kontextual_plugins.extractors.sheets.sheet import Area, Sheet
from kontextual_plugins.extractors.sheets.streams import stream
from kontextual_plugins.extractors.sheets.styles import UNSTYLED
from kontextual_plugins.extractors.sheets.xlsx.formulas import Formulas
from kontextual_plugins.extractors.sheets.xlsx.values import S, Values, runs
from kontextual_plugins.reading.ooxml.names import Element, integer, is_on
from kontextual_plugins.reading.ooxml.parts import transitional

_ROW, _CELL, _VALUE, _FORMULA, _INLINE = (S + name for name in ("row", "c", "v", "f", "is"))
_ROOTS = [S + name for name in ("worksheet", "chartsheet", "dialogsheet")]


class SheetParser:
    """`zero_is_unset` says that a formula's 0 only stands in for its result."""

    def __init__(self, values: Values, sheet: Sheet, zero_is_unset: bool) -> None:
        self._values, self._sheet, self._zero_is_unset = values, sheet, zero_is_unset
        self._formulas = Formulas()

    def parse(self, xml: bytes, losses: list[str]) -> Element | None:
        """Fill the sheet's cells, and return the rest of its XML."""
        rest, row, has_lost = None, -1, False
        for element in stream(transitional(xml), [_ROW, *_ROOTS], _ROW, losses):
            if element.tag != _ROW:
                rest = deepcopy(element)
                continue
            row, column = integer(element.get("r"), row + 2) - 1, -1
            if is_on(element.get("hidden")):
                self._sheet.hidden_rows.append(range(row, row + 1))
            for cell in element.iterchildren(_CELL):
                try:
                    address = cell.get("r")
                    number, letter = (
                        coordinate_to_tuple(address) if address else (row + 1, column + 2)
                    )
                    column = letter - 1
                    self._read_cell(cell, number - 1, column)
                except ValueError:
                    has_lost = True
        if has_lost:
            losses.append(f"Cells of the sheet {self._sheet.name} have no valid address or text.")
        return rest

    def _read_cell(self, cell: Element, row: int, column: int) -> None:
        kind, style, sheet = cell.get("t", ""), cell.get("s", ""), self._sheet
        children = {child.tag: child for child in cell}
        stored = children[_VALUE].text or "" if _VALUE in children else None
        if (formula := children.get(_FORMULA)) is not None:
            self._formulas.note(formula, area := Area.cell(row, column))
            is_unset = stored is None or (not stored and kind != "str")
            if (is_unset or (self._zero_is_unset and stored == "0")) and _INLINE not in children:
                sheet.put(row, column, self._formulas.text(formula, area))
                sheet.uncalculated.append(area)
                return
        if _INLINE in children:
            text = self._values.styles.get(style, UNSTYLED).text(runs(children[_INLINE]))
            sheet.put(row, column, text)
        elif stored:
            sheet.put(row, column, *self._values.cell(kind, style, stored))
