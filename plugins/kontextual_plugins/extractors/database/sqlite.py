"""SQLite, from a copy in memory. Views are left out, since reading one runs the file's own SQL."""

import sqlite3
from contextlib import closing

from kontextual import Source
from kontextual_plugins.extractors.database.tables import Tables, unopened

_TABLES = """
    SELECT name, list.type FROM sqlite_master JOIN pragma_table_list AS list USING (name)
    WHERE list.type IN ('table', 'virtual') AND name NOT LIKE 'sqlite!_%' ESCAPE '!'
    ORDER BY sqlite_master.rowid
"""


def read_tables(source: Source, tables: Tables) -> None:
    data = source.read()
    with closing(sqlite3.connect(":memory:")) as database:
        database.text_factory = lambda text: text.decode(errors="replace")
        try:
            # These two bytes say "with a write-ahead log", which a database in memory cannot have.
            database.deserialize(data[:18] + b"\1\1" + data[20:])
            # A computed column could be of any size; what is stored is no larger than the file.
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, min(2 * len(data), 2**31 - 1))
            # With a writable schema SQLite also opens a file that is cut short.
            database.executescript(
                "PRAGMA trusted_schema = OFF; PRAGMA writable_schema = ON; PRAGMA query_only = ON"
            )
            listed = database.execute(_TABLES).fetchall()
        except (sqlite3.Error, UnicodeError) as error:
            raise unopened("database", ", or is encrypted") from error
        for name, kind in listed:
            quoted = name.replace('"', '""')
            try:
                rows = database.execute(f'SELECT * FROM "{quoted}"')
            except (sqlite3.Error, UnicodeError) as error:
                if kind == "virtual" or "no such" in str(error):  # as a function or a collation
                    message = f"The table {name} needs an extension of SQLite."
                    tables.document.unsupported("table", message)
                else:
                    tables.lose(f"The table {name} is damaged.")
            else:
                tables.add(name, [column[0] for column in rows.description], rows)
