"""Read an Outlook data file, pst or ost: list its items, and hand each over as an msg file."""

import hashlib
import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, BinaryIO

from kontextual import DocumentBuilder, ExtractionError, NormalizedDocument, Source
from kontextual_plugins.extractors.mail import msg
from kontextual_plugins.extractors.mail.letter import one_line
from kontextual_plugins.extractors.mail.mapi import (
    NAME_ENTRIES,
    OBJECT,
    STRING,
    UNICODE,
    Properties,
    Values,
    item_storage,
)
from kontextual_plugins.extractors.mail.mime import Decoder
from kontextual_plugins.reading.compound import Storage, write_storage
from kontextual_plugins.reading.contents import MOST_ROWS, Add, add_table
from kontextual_plugins.reading.extras import formats_extra

with formats_extra("a pst or ost file"):
    import pypff

_SEARCH_FOLDER, _KIND_BITS = 3, 0x1F  # An item's identifier ends with its kind.
_SIZE = 0x0E08, 0x3  # The property with an item's size, attachments included.
_MSG = "application/vnd.ms-outlook"
_REPAIR = "Repair a copy with Outlook's Inbox Repair Tool."


def read_pst(source: Source, document: DocumentBuilder) -> NormalizedDocument:
    store, table = _Store(io.BytesIO(source.read())), _Table(document)
    for path, _, message in store.messages():
        with store.surviving():
            storage = store.item(message)
            document.attach(table.add(path, storage), write_storage(storage), _MSG)
    return table.build(store.losses)


class LargePst:
    """An item's handle is the way to it: its folders' places, and then its own."""

    def __init__(self, stream: BinaryIO, document: DocumentBuilder) -> None:
        self._stream = stream
        self._document = document

    @cached_property
    def _store(self) -> "_Store":
        return _Store(self._stream)

    def list(self, add: Add) -> NormalizedDocument:
        store, table = self._store, _Table(self._document, MOST_ROWS)
        for path, way, message in store.messages():
            with store.surviving():
                values = _own_values(message)
                name = table.add(path, item_storage(values, [], [], store.names))
                size = int.from_bytes(values.get(_SIZE, b""), "little")
                add(
                    name,
                    size,
                    _token(values),
                    " ".join(map(str, way)),
                    _MSG,
                    str(message.identifier),
                )
        return table.build(store.losses)

    def read(self, handle: str, token: str) -> bytes | None:
        store = self._store
        message = store.find([*map(int, handle.split())])
        return write_storage(store.item(message)) if _token(_own_values(message)) == token else None


class _Table:
    """The file's own document."""

    def __init__(self, document: DocumentBuilder, most_rows: float = math.inf) -> None:
        self._document = document
        self._decoder = Decoder(document.source, document)
        self._most_rows = most_rows
        self._rows: list[list[str]] = []
        self._count = 0

    def add(self, path: list[str], item: Storage) -> str:
        """Gives the item's name."""
        fields = msg.fields(Properties(item, self._decoder), self._decoder)
        self._count += 1
        if self._count <= self._most_rows:
            self._rows.append(["/".join(path), fields["date"], fields["from"], fields["subject"]])
        return "/".join([*path, f"{fields['subject'] or 'message'}.msg"])

    def build(self, losses: int) -> NormalizedDocument:
        document, count = self._document, self._count
        if losses and not count:
            message = "The file is cut short or damaged: none of its items can be read."
            raise ExtractionError("extraction.corrupt", message, _REPAIR)
        add_table(document, self._rows, ["Folder", "Date", "From", "Subject"], count)
        if losses:
            message = f"Damaged items, folders or attachments were not read ({losses:,})."
            document.unsupported("part", message, code="extraction.corrupt")
        document.fields["messages"] = count
        return document.build(confidence=round(count / (count + losses), 2) if losses else 1)


class _Store:
    """Walks the folders. Damage costs the item that it hit, which `losses` counts."""

    def __init__(self, stream: BinaryIO) -> None:
        self.losses = 0
        self._last: tuple[list[int], Any] | None = None  # The folder of the item that was found.
        self.names, self._root = b"", None
        with self.surviving():
            self._file = file = pypff.open_file_object(stream)
            self._root = file.get_root_folder()
        if self._root is None:
            message = "The file is cut short or damaged: its index cannot be read."
            raise ExtractionError("extraction.corrupt", message, _REPAIR)
        with self.surviving():
            if (names := file.get_name_to_id_map()) is not None:
                entry = names.get_record_set(0).get_entry_by_type(NAME_ENTRIES)
                self.names = entry.data or b"" if entry is not None else b""

    @contextmanager
    def surviving(self) -> Iterator[None]:
        try:
            yield
        except (OSError, MemoryError) as error:
            # The library also raises MemoryError, with its function's name, for a damaged item.
            if not str(error).startswith("pypff_"):
                raise
            self.losses += 1

    def messages(self) -> Iterator[tuple[list[str], list[int], Any]]:
        """Each item with the names of its folders, and the way to it."""
        pending: list[tuple[Any, list[str], list[int]]] = [(self._root, [], [])]
        seen = set()
        while pending:
            folder, path, way = pending.pop()
            # A search folder only shows items that lie elsewhere.
            if folder.identifier in seen or folder.identifier & _KIND_BITS == _SEARCH_FOLDER:
                continue
            seen.add(folder.identifier)
            with self.surviving():
                for index in range(folder.number_of_sub_messages):
                    with self.surviving():
                        yield path, [*way, index], folder.get_sub_message(index)
            with self.surviving():
                for index in reversed(range(folder.number_of_sub_folders)):
                    with self.surviving():
                        child = folder.get_sub_folder(index)
                        name = one_line(child.name or "") or "Folder"
                        pending.append((child, [*path, name], [*way, index]))

    def find(self, way: list[int]) -> Any:
        # A folder reads its whole table of contents when it is opened.
        if not self._last or self._last[0] != way[:-1]:
            folder: Any = self._root
            for index in way[:-1]:
                folder = folder.get_sub_folder(index)
            self._last = way[:-1], folder
        return self._last[1].get_sub_message(way[-1])

    def item(self, message: Any) -> Storage:
        values = _own_values(message)
        recipients: list[Values] = []
        attachments: list[Values] = []
        if not isinstance(message, pypff.message):  # Its class is damaged, or unknown to libpff.
            self.losses += 1
            return item_storage(values, recipients, attachments, self.names)
        with self.surviving():
            if (table := message.recipients) is not None:
                recipients = list(map(_values, table.record_sets))
        with self.surviving():
            for index in range(message.number_of_attachments):
                with self.surviving():
                    attachments.append(_attachment(message.get_attachment(index)))
        return item_storage(values, recipients, attachments, self.names)


def _own_values(message: Any) -> Values:
    values = _values(message.get_record_set(0))
    for kind, size in (UNICODE, 2), (STRING, 1):
        subject = values.get((msg.SUBJECT, kind))
        # Two characters before a subject say how long its `Re:` is.
        if subject and subject.startswith((1).to_bytes(size, "little")):
            values[msg.SUBJECT, kind] = subject[2 * size :]
    return values


def _token(values: Values) -> str:
    """Its size and time of change are among them, which tell of its attachments too."""
    digest = hashlib.sha256()
    for tag, value in sorted(values.items()):
        digest.update(f"{tag} {len(value)} ".encode() + value)
    return digest.hexdigest()[:32]


def _attachment(attachment: Any) -> Values:
    values = _values(attachment.get_record_set(0))
    # The library gives no way into an attached item or object, so msg lists it as not read.
    values.pop((msg.DATA, OBJECT), None)
    return values


def _values(records: Any) -> Values:
    return {(e.entry_type, e.value_type): e.data or b"" for e in records.entries if e.entry_type}
