import io
import sqlite3
import struct
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from kontextual import ExtractionError, Limits
from kontextual.extraction.media import media_type, sniff
from kontextual_plugins.extractors.database import kontextual_extractors, tables
from tests.formats.support import extract
from tests.formats.test_archive_extra import needs_the_extra  # noqa: F401

HEADER = ["Name", "Kilos", "Picked"]
ROWS = [["Cox", "12.5", "2025-09-14"], ["Bäumchen", "0.1", ""]]


def sqlite(script):
    with closing(sqlite3.connect("a.db")) as database:
        database.executescript(script)
    data = Path("a.db").read_bytes()
    Path("a.db").unlink()
    return data


def harvest_sqlite():
    return sqlite(
        """PRAGMA page_size = 512; PRAGMA journal_mode = WAL;
        CREATE TABLE Harvest (Name, Kilos, Picked);
        INSERT INTO Harvest VALUES ('Cox', 12.5, '2025-09-14'), ('Bäumchen', 0.1, NULL);"""
    )


def dbf(fields, rows, code_page=0):
    """A field is its name, type and length. A row is its bytes, after the mark of a deleted one."""
    sizes = len(rows), 33 + 32 * len(fields), 1 + sum(length for *_, length in fields)
    header = struct.pack("<4BI2H17xB2x", 3, 125, 9, 14, *sizes, code_page)
    described = b"".join(struct.pack("<11sc4xB15x", *field) for field in fields)
    return header + described + b"\r" + b"".join(row.ljust(sizes[2]) for row in rows) + b"\x1a"


def harvest_dbf(encoding="cp850", code_page=2):
    rows = [
        " Cox        12.520250914",
        "*Deleted",
        " Bäumchen".encode(encoding).ljust(11) + b"  0.1",
    ]
    rows = [row if isinstance(row, bytes) else row.encode() for row in rows]
    return dbf([(b"Name", b"C", 10), (b"Kilos", b"N", 5), (b"Picked", b"D", 8)], rows, code_page)


def parquet(**columns):
    from arro3.core import Table
    from arro3.io import write_parquet

    write_parquet(Table.from_pydict(columns), buffer := io.BytesIO())
    return buffer.getvalue()


def harvest_parquet():
    from arro3.core import Array, DataType

    days = Array([(date(2025, 9, 14) - date(1970, 1, 1)).days, None], DataType.int32())
    return parquet(
        Name=Array(["Cox", "Bäumchen"], DataType.string()),
        Kilos=Array([12.5, 0.1], DataType.float32()),
        Picked=days.cast(DataType.date32()),
    )


def access(columns, rows):
    from pyopenvba.access import AccessDatabase, ColumnSpec

    with TemporaryDirectory() as folder:  # It is changed in memory from then on.
        database = AccessDatabase.create_new(f"{folder}/blank.accdb")
    table = database.create_table("Harvest", [ColumnSpec(*column) for column in columns])
    for row in rows:
        table.insert_row({name: value for (name, *_), value in zip(columns, row, strict=True)})
    return database.to_bytes()


def harvest_access():
    columns = [("Name", "Text", 20), ("Kilos", "Single"), ("Picked", "DateTime")]
    return access(columns, [("Cox", 12.5, datetime(2025, 9, 14)), ("Bäumchen", 0.1, None)])


def read(data, **settings):
    kind = media_type(".dbf", sniff(data))
    [extractor] = [e for e in kontextual_extractors() if kind in e.info.media_types]
    return extract(extractor, data, **settings).document


def lost(document):
    return [entry.code for entry in document.unsupported]


HARVESTS = [harvest_sqlite, harvest_dbf, harvest_parquet, harvest_access]


@pytest.mark.parametrize("make", HARVESTS)
def test_every_format_gives_the_same_table_up_to_the_stated_rows(make):
    whole = read(data := make())
    [table] = whole.tables
    assert (table.header, table.rows, lost(whole)) == (HEADER, ROWS, [])
    assert [column.type for column in table.columns] == ["text", "number", "date"]
    assert lost(read(data, options={"max_rows": 2})) == []
    cut = read(data, options={"max_rows": 1})
    assert (cut.tables[0].rows, lost(cut)) == (ROWS[:1], ["source.too_large"])
    with pytest.raises(ExtractionError, match="max_expanded_size"):
        read(data, limits=Limits(max_expanded_size=20))
    with pytest.raises(ExtractionError, match="damaged"):
        read(data[:40])


def test_a_long_value_that_repeats_ends_the_table_early(monkeypatch):
    from arro3.core import Array, DataType

    monkeypatch.setattr(tables, "MAX_ROWS", 100)
    document = read(parquet(a=Array(["x" * 10_000] * 99, DataType.string())))
    assert (document.tables[0].row_count, lost(document)) == (10, ["source.too_large"])


def test_a_wrong_number_of_rows_is_named():
    with pytest.raises(ExtractionError, match="max_rows is 'all'"):
        read(harvest_sqlite(), options={"max_rows": "all"})


def test_sqlite_gives_what_is_stored_and_runs_no_view():
    document = read(
        sqlite(
            '''CREATE TABLE "a ""b""" (id INTEGER PRIMARY KEY AUTOINCREMENT, scan, note);
            INSERT INTO "a ""b""" VALUES (1, x'89504e00', CAST('Gala' AS BLOB));
            CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('Prune');
            CREATE VIEW endless AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n)
                SELECT max(i) FROM n;'''
        )
    )
    rows = {table.name: table.rows for table in document.tables}
    assert rows == {'a "b"': [["1", "", "Gala"]], "notes": [["Prune"]]}
    assert "column scan" in document.unsupported[0].message


def test_a_computed_column_cannot_outgrow_its_file():
    script = """CREATE TABLE a (n); INSERT INTO a VALUES (900000000);
        ALTER TABLE a ADD COLUMN b AS (zeroblob(n))"""
    with pytest.raises(ExtractionError, match="table a"):
        read(sqlite(script))


def test_a_database_cut_short_gives_its_first_rows():
    values = ",".join(f"('row {number}')" for number in range(900))
    data = sqlite(f"PRAGMA page_size = 512; CREATE TABLE a (b); INSERT INTO a VALUES {values}")
    for cut, first in (data[:4096], "row 0"), (harvest_dbf()[:-9], "Cox"):
        document = read(cut)
        assert (document.tables[0].rows[0][0], lost(document)) == (first, ["extraction.corrupt"])


def test_the_encoding_of_a_dbf_is_its_own_or_the_users_or_detected():
    assert read(harvest_dbf("utf-8", 0)).tables[0].rows == ROWS
    assert (
        read(harvest_dbf("mac-roman", 2), options={"encoding": "mac-roman"}).tables[0].rows == ROWS
    )


def test_odd_values_of_a_dbf_stay_as_stored_and_a_memo_is_named():
    fields = [(b"N", b"N", 20), (b"D", b"D", 8), (b"MEMO", b"M", 2)]
    document = read(dbf(fields, [b" 12345678901234567.8920251399 7", b" ****"]))
    assert document.tables[0].rows == [["12345678901234567.89", "20251399", ""], ["****", "", ""]]
    assert "column MEMO" in document.unsupported[0].message


def test_money_and_small_numbers_of_access_keep_their_value():
    columns = [("Price", "Currency"), ("Count", "Byte"), ("Share", "Decimal", (9, 4))]
    data = access(columns, [(Decimal("6.23"), 200, Decimal("0.05"))])
    assert read(data).tables[0].rows == [["6.2300", "200", "0.0500"]]


def test_access_97_is_kept_with_the_reason():
    document = read(b"\0\1\0\0Standard Jet DB\0\0".ljust(4096, b"\0"))
    assert (document.depth, lost(document)) == ("metadata", ["extraction.depth_unsupported"])
