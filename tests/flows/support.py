"""Sample records, and ways to read what a sink holds."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from kontextual import Receipt
from kontextual.model.envelope import Signature, digest
from kontextual.model.flow import Definition, Endpoint
from kontextual.model.progress import (
    Acquisition,
    Advance,
    Content,
    Cursor,
    Prepared,
    Selection,
    Work,
    WorkRequest,
)
from kontextual.rules.contracts import design
from tests.support import replay

NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)
SIGNED = Signature("tester", NOON)
DEFINITION = Definition(
    "index", 1, SIGNED, design(Endpoint("changes", "changes"), Endpoint("jsonl", "jsonl"))
)


def advance(publication, expected, position=None, sha256="a" * 64, definition=DEFINITION.pin):
    position = position or Cursor(f"after {publication}", "test")
    receipt = Receipt(publication, sha256, "somewhere")
    return Advance(DEFINITION.address, definition, expected, position, receipt)


def chain():
    proposed, pin = advance("one", 0), DEFINITION.pin
    content = Content("ledger:0", "0" * 64, 1, "application/json")
    selection = Selection(proposed.position)
    request = WorkRequest(DEFINITION.address, pin, "one", pin, pin, selection, 0, NOON)
    acquisition = Acquisition(digest(request), content, NOON)
    prepared = Prepared(digest(acquisition), pin, content, "a" * 64, proposed.position, NOON)
    return Work(request, acquisition, prepared, proposed)


def declare(source, sink, name="index"):
    """Write a kontextual.toml with one flow."""
    source, sink = (
        ", ".join(f"{key} = {json.dumps(value)}" for key, value in end.items())
        for end in (source, sink)
    )
    text = f"[flows.{name}]\nsource = {{ {source} }}\nsink = {{ {sink} }}\n"
    Path("kontextual.toml").write_text(text)


def records_in(folder):
    files = sorted(Path(folder).glob("*.jsonl"))
    return [json.loads(line) for file in files for line in file.read_bytes().splitlines()]


def texts_in(folder):
    assets = replay(records_in(folder)).values()
    return {asset["uri"].rpartition("/")[2]: asset["document"]["text"] for asset in assets}


def rows_in(url, statement):
    if url.startswith("sqlite:///"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection:
            return connection.execute(statement).fetchall()
    import psycopg

    with psycopg.connect(url) as connection:
        return connection.execute(statement).fetchall()


def documents_in(url):
    rows = rows_in(url, "SELECT uri, text FROM kontextual_documents")
    return {uri.rpartition("/")[2]: text for uri, text in rows}
