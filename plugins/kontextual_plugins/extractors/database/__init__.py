"""Databases and data files: SQLite, Access, dBASE and Parquet. Each table becomes a table."""

from importlib import import_module

from kontextual import ExtractorInfo, NormalizedDocument, Source, hookimpl
from kontextual_plugins.reading.extras import formats_extra


class Database:
    """One format, read by `read_tables` in the module of its name."""

    def __init__(self, name: str, what: str, media_type: str, *extensions: str) -> None:
        self._what = what
        self.info = ExtractorInfo(
            name=name,
            version="2",
            media_types=(media_type,),
            extensions=extensions,
            depth="structure",
        )

    def extract(self, source: Source) -> NormalizedDocument:
        from kontextual_plugins.extractors.database.tables import Tables

        with formats_extra(self._what):
            reader = import_module(f"{__name__}.{self.info.name}")
        tables = Tables(source, self.info)
        reader.read_tables(source, tables)
        return tables.build()


@hookimpl
def kontextual_extractors() -> list[Database]:
    return [
        Database("sqlite", "SQLite", "application/vnd.sqlite3", ".sqlite", ".sqlite3"),
        Database("access", "an Access database", "application/x-msaccess", ".mdb", ".accdb"),
        Database("dbf", "a dBASE table", "application/x-dbf", ".dbf"),
        Database("parquet", "a Parquet file", "application/vnd.apache.parquet", ".parquet"),
    ]
