"""Excel workbooks from before 2007."""

from kontextual_plugins.extractors.sheets.xls.reader import read_workbook

__all__ = ["read_workbook"]
