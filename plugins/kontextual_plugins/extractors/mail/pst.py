"""Read an Outlook data file, pst or ost: list its items, and hand each over as an msg file."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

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
from kontextual_plugins.reading.extras import formats_extra

with formats_extra("a pst or ost file"):
    import pypff

_SEARCH_FOLDER, _KIND_BITS = 3, 0x1F  # An item's identifier ends with its kind.


def read_pst(source: Source, document: DocumentBuilder) -> NormalizedDocument:
    store = _Store(source.read())
    decoder, rows = Decoder(source, document), []
    for path, storage in store.items():
        fields = msg.fields(Properties(storage, decoder), decoder)
        rows.append(["/".join(path), fields["date"], fields["from"], fields["subject"]])
        name = "/".join([*path, f"{fields['subject'] or 'message'}.msg"])
        document.attach(name, write_storage(storage), "application/vnd.ms-outlook")
    if rows:
        document.table(rows, ["Folder", "Date", "From", "Subject"])
    if store.losses:
        message = f"Damaged items, folders or attachments were not read ({store.losses:,})."
        document.unsupported("part", message, code="extraction.corrupt")
    document.fields["messages"] = len(rows)
    return document.build(confidence=round(len(rows) / max(len(rows) + store.losses, 1), 2) or 1)


class _Store:
    """Walks the folders. Damage costs the item that it hit, which `losses` counts."""

    def __init__(self, data: bytes) -> None:
        self.losses = 0
        self._names, self._root = b"", None
        with self._surviving():
            self._file = file = pypff.open_file_object(io.BytesIO(data))
            self._root = file.get_root_folder()
        if self._root is None:
            message = "The file is cut short or damaged: its index cannot be read."
            hint = "Repair a copy with Outlook's Inbox Repair Tool."
            raise ExtractionError("extraction.corrupt", message, hint)
        with self._surviving():
            if (names := file.get_name_to_id_map()) is not None:
                entry = names.get_record_set(0).get_entry_by_type(NAME_ENTRIES)
                self._names = entry.data or b"" if entry is not None else b""

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except (OSError, MemoryError) as error:
            # The library also raises MemoryError, with its function's name, for a damaged item.
            if not str(error).startswith("pypff_"):
                raise
            self.losses += 1

    def items(self) -> Iterator[tuple[list[str], Storage]]:
        """Each item with the names of its folders."""
        pending: list[tuple[Any, list[str]]] = [(self._root, [])]
        seen = set()
        while pending:
            folder, path = pending.pop()
            # A search folder only shows items that lie elsewhere.
            if folder.identifier in seen or folder.identifier & _KIND_BITS == _SEARCH_FOLDER:
                continue
            seen.add(folder.identifier)
            with self._surviving():
                for index in range(folder.number_of_sub_messages):
                    with self._surviving():
                        yield path, self._item(folder.get_sub_message(index))
            with self._surviving():
                for index in reversed(range(folder.number_of_sub_folders)):
                    with self._surviving():
                        child = folder.get_sub_folder(index)
                        pending.append((child, [*path, one_line(child.name or "") or "Folder"]))

    def _item(self, message: Any) -> Storage:
        values = _values(message.get_record_set(0))
        for kind, size in (UNICODE, 2), (STRING, 1):
            subject = values.get((msg.SUBJECT, kind))
            # Two characters before a subject say how long its `Re:` is.
            if subject and subject.startswith(b"\x01"):
                values[msg.SUBJECT, kind] = subject[2 * size :]
        recipients: list[Values] = []
        attachments: list[Values] = []
        if not isinstance(message, pypff.message):  # Its class is damaged, or unknown to libpff.
            self.losses += 1
            return item_storage(values, recipients, attachments, self._names)
        with self._surviving():
            if (table := message.recipients) is not None:
                recipients = list(map(_values, table.record_sets))
        with self._surviving():
            for index in range(message.number_of_attachments):
                with self._surviving():
                    attachments.append(_attachment(message.get_attachment(index)))
        return item_storage(values, recipients, attachments, self._names)


def _attachment(attachment: Any) -> Values:
    values = _values(attachment.get_record_set(0))
    # The library gives no way into an attached item or object, so msg lists it as not read.
    values.pop((msg.DATA, OBJECT), None)
    return values


def _values(records: Any) -> Values:
    return {(e.entry_type, e.value_type): e.data or b"" for e in records.entries if e.entry_type}
