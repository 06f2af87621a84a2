"""Access 2000 and later, with pyOpenVBA."""

from collections.abc import Iterator

from pyopenvba.access import AccessDatabase, Table

from kontextual import Source
from kontextual_plugins.extractors.database.tables import UNREAD, Tables, unopened
from kontextual_plugins.reading.faults import failing_as

_JET_3 = b"Standard Jet DB\0\0"  # With its version, 0.
_SINGLE, _COMPLEX = 6, 18  # Types of column. The second holds attachments or several values.


def read_tables(source: Source, tables: Tables) -> None:
    if source.read().startswith(_JET_3, 4):
        message = "Databases of Access 97 and older are not read. Save it in a later format."
        tables.document.unsupported("document", message, code="extraction.depth_unsupported")
        return
    with failing_as(unopened("database", ", or is encrypted")):
        database = AccessDatabase(source.read())
        names = database.table_names()
    for name in names:
        try:
            with failing_as(LookupError()):
                table = database.table(name)
        except LookupError:
            tables.lose(f"The table {name} is damaged.")
        else:
            tables.add(name, table.column_names, _rows(table))


def _rows(table: Table) -> Iterator[list[object]]:
    kinds = {column.name: column.type_code for column in table.columns}
    for row in table.rows():
        yield [_value(row.get(name), kind) for name, kind in kinds.items()]


def _value(value: object, kind: int) -> object:
    if kind == _COMPLEX:
        return UNREAD
    # Seven digits are all that a Single has: 0.1 is not to read 0.10000000149.
    return f"{value:.7g}" if kind == _SINGLE and value is not None else value
