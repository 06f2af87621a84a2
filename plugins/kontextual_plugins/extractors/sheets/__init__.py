"""Spreadsheets: Excel's formats, and OpenDocument."""

from importlib import import_module

from kontextual import ExtractorInfo, NormalizedDocument, Source, hookimpl

_OOXML = "application/vnd.openxmlformats-officedocument.spreadsheetml."
_EXCEL = "application/vnd.ms-excel"
_ODS = "application/vnd.oasis.opendocument.spreadsheet"


class Spreadsheet:
    """One format, read by `read_workbook` in the module of its name."""

    def __init__(self, name: str, media_types: dict[str, str]) -> None:
        self.info = ExtractorInfo(
            name=name,
            version="4",
            media_types=tuple(dict.fromkeys(media_types.values())),
            extensions=tuple(filter(None, media_types)),
            depth="structure",
        )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.sheets.workbook import Workbook

        workbook = Workbook(source, self.info)
        import_module(f"{__name__}.{self.info.name}").read_workbook(source, workbook)
        return workbook.build()


@hookimpl
def kontextual_extractors() -> list[Spreadsheet]:
    xlsx = {
        ".xlsx": f"{_OOXML}sheet",
        ".xltx": f"{_OOXML}template",
        ".xlsm": f"{_EXCEL}.sheet.macroenabled.12",
        ".xltm": f"{_EXCEL}.template.macroenabled.12",
        ".xlam": f"{_EXCEL}.addin.macroenabled.12",
    }
    return [
        Spreadsheet("xlsx", xlsx),
        Spreadsheet("xlsb", {".xlsb": f"{_EXCEL}.sheet.binary.macroenabled.12"}),
        Spreadsheet("xml2003", {"": f"{_EXCEL}.sheet.xml"}),
        Spreadsheet("xls", {".xls": _EXCEL, ".xlt": _EXCEL, ".xlw": _EXCEL}),
        Spreadsheet("ods", {".ods": _ODS, ".ots": f"{_ODS}-template", ".fods": f"{_ODS}-flat-xml"}),
    ]
