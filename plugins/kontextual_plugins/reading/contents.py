"""The table of what a container holds, which is that container's own document."""

from collections.abc import Callable

from kontextual import DocumentBuilder

MOST_ROWS = 1000  # Of a listed container. Each change to it stores and indexes its table anew.
Add = Callable[..., None]  # Lists a member: name, size, token, handle, media type and key.


def add_table(
    document: DocumentBuilder, rows: list[list[str]], header: list[str], total: int
) -> None:
    if rows:
        document.table(rows, header)
    if total > len(rows):
        message = f"The table shows the first {len(rows):,} of its {total:,} members."
        document.unsupported("part", message)
