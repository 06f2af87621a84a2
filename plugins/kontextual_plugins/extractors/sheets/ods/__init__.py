"""OpenDocument spreadsheets and their templates."""

from kontextual_plugins.extractors.sheets.ods.reader import read_workbook

__all__ = ["read_workbook"]
