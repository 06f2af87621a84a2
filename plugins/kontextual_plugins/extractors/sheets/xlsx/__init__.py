"""Excel workbooks and templates, in Transitional or Strict OOXML."""

from kontextual_plugins.extractors.sheets.xlsx.reader import read_workbook

__all__ = ["read_workbook"]
