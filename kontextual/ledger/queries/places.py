"""SQL conditions on where a file lies, and on its type."""

import re

from kontextual.extraction.media_types import BY_EXTENSION
from kontextual.model.uri import MEMBER, as_folder

Condition = tuple[str, list[object]]


def span(prefix: str) -> tuple[str, str]:
    """The bounds of all URIs that begin with a prefix ending in a slash."""
    return prefix, prefix[:-1] + "0"


def within(column: str, place: str) -> Condition:
    """It is the place, lies under it, or is a member of it."""
    under = f"{column} >= ? AND {column} < ?"
    values: list[object] = [place, *span(as_folder(place)), *span(place + MEMBER)]
    return f"({column} = ? OR {under} OR {under})", values


def of_type(media_type: str, uri: str, kind: str) -> Condition:
    """`kind` is an extension, or a media type such as `text/*`. The others name columns."""
    kind = re.sub(r"[^\w+./*-]", "", kind.lower())
    if "/" in kind:
        return f"lower({media_type}) LIKE ?", [kind.replace("*", "%")]
    extension = "." + kind.lstrip("*.")
    values: list[object] = [BY_EXTENSION.get(extension, ""), "%" + extension]
    return f"(lower({media_type}) = ? OR lower({uri}) LIKE ?)", values


def all_of(*conditions: Condition | None) -> Condition:
    given = [condition for condition in conditions if condition]
    sql = " AND ".join(sql for sql, _ in given) or "TRUE"
    return sql, [value for _, values in given for value in values]
