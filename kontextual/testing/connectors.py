"""Find the ways in which a connector breaks its contract."""

import os
from collections.abc import Callable, Iterator
from typing import BinaryIO

import msgspec
from msgspec import json

from kontextual.model.item import Item, Scan
from kontextual.model.uri import decode_path, encode_path, is_within
from kontextual.plugin.ports import Connector
from kontextual.testing.deltas import Follower

READ = 20  # Files of the source.


def connector_faults(
    connector: Connector, root: str, edit: Callable[[], object] | None = None
) -> Iterator[str]:
    def files(scan: Scan | None = None) -> list[Item]:
        entries = connector.list(scan or Scan(root, lambda *_: None))
        return [entry for entry in entries if isinstance(entry, Item)]

    try:
        items = files()
        if not items:
            yield f"It lists no Item in {root}."
            return
        yield from _listing_faults(items, files(), root)
        for item in [item for item in items if not item.skip][:READ]:
            yield from _read_faults(connector, item)
        if "selects" in connector.info.capabilities and items[0].uri != root:
            if files(Scan(root, lambda *_: "a rule")):
                yield "It says that it `selects`, and lists files that are ignored."
            if files(Scan(root, lambda *_: None, (items[0].uri,))) != items[:1]:
                yield "It says that it `selects`, and does not list just the `paths`."
        yield from _absence_faults(connector, Item(f"{items[0].uri}-{os.urandom(4).hex()}", "", 1))
        has_changes = hasattr(connector, "changes") and items[0].uri != root
        follower = Follower(connector, root)
        if has_changes:
            yield from follower.faults(items)
        if edit:
            edit()
            edited = files()
            if {item.token for item in edited} == {item.token for item in items}:
                yield "No token changed when a file did."
            if has_changes:
                yield from follower.faults(edited)
    except Exception as error:
        yield f"It raised {error!r} on {root}."


def _listing_faults(items: list[Item], again: list[Item], root: str) -> Iterator[str]:
    try:
        json.decode(json.encode(items), type=list[Item])
    except msgspec.ValidationError as error:
        yield f"An Item has a field of the wrong type: {error}."
    if len({item.uri for item in items}) < len(items):
        yield "It lists a URI twice."
    if {(item.uri, item.token) for item in items} != {(item.uri, item.token) for item in again}:
        yield "Two listings of an unchanged source differ in their URIs or tokens."
    for item in items:
        path = item.uri[len(root) :]
        if not is_within(item.uri, root) or path != encode_path(decode_path(path)):
            yield f"{item.uri} must be the root's URI and a path from `encode_path`."


def _read_faults(connector: Connector, item: Item) -> Iterator[str]:
    data, as_read = connector.read(item, item.size + 1)
    if not isinstance(data, bytes) or len(data) != item.size:
        yield f"{item.uri} is listed with another size than it has."
    elif (as_read.uri, as_read.token) != (item.uri, item.token):
        yield f"{item.uri} has another URI or token when it is read."
    elif connector.read(item, 1)[0][:1] != data[:1]:
        yield f"{item.uri} begins with other bytes under a limit."
    elif hasattr(connector, "open"):
        with connector.open(item) as stream:
            yield from _stream_faults(item, stream, data)


def _stream_faults(item: Item, stream: BinaryIO, data: bytes) -> Iterator[str]:
    middle = len(data) // 2
    if stream.read() != data:
        yield f"open() gives other bytes of {item.uri} than read()."
    elif not stream.seekable() or (stream.seek(middle), stream.read()) != (middle, data[middle:]):
        yield f"open() gives a stream of {item.uri} that does not seek."
    elif stream.seek(0, os.SEEK_END) != len(data):
        yield f"open() gives a stream of {item.uri} that does not seek to its end."


def _absence_faults(connector: Connector, absent: Item) -> Iterator[str]:
    try:
        connector.read(absent, 2)
    except FileNotFoundError:
        return
    except Exception as error:
        yield f"Reading a missing file raised {error!r}, not FileNotFoundError."
    else:
        yield "Reading a missing file must raise FileNotFoundError."
