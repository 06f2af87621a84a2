"""The numbered properties of an Outlook message, recipient or attachment (MS-OXMSG)."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta

from kontextual_plugins.extractors.mail.letter import one_line
from kontextual_plugins.extractors.mail.mime import Decoder
from kontextual_plugins.reading.charsets import codec
from kontextual_plugins.reading.code_pages import page_name
from kontextual_plugins.reading.compound import Storage, write_storage

FIXED, NAMES = "__properties_version1.0", "__nameid_version1.0"
MESSAGE_CODE_PAGE, INTERNET_CODE_PAGE, LOCALE = 0x3FFD, 0x3FDE, 0x3FF1
RECIPIENT, ATTACHMENT = "__recip_version1.0_", "__attach_version1.0_"
NAME_ENTRIES = 3
INTEGER, UNICODE, STRING, BINARY, OBJECT = 0x03, 0x1F, 0x1E, 0x102, 0x0D
BINARIES = 0x1102  # A list of binary values.
_FIXED_SIZE = (2, INTEGER, 4, 5, 6, 7, 0x0B, 0x14, 0x40)  # numbers, truth values and times
# Outlook stores 8-bit text in a Windows code page. Each stands here with the Internet code pages
# that mail in it travels in, and the languages that use it, as the low ten bits of a locale.
_STORED_AS = {
    932: ((50220, 50221, 50222, 51932), (0x11,)),
    949: ((51949,), (0x12,)),
    1250: ((28592,), (0x05, 0x0E, 0x15, 0x18, 0x1B, 0x24)),
    1251: ((20866, 21866, 28595), (0x02, 0x19, 0x22, 0x23)),
    1252: ((28605,), (0x03, 0x06, 0x07, 0x0A, 0x0B, 0x0C, 0x0F, 0x10, 0x13, 0x14, 0x16, 0x1D)),
    1253: ((28597,), (0x08,)),
    1254: ((28599,), (0x1F,)),
    1255: ((28598, 38598), (0x0D,)),
    1256: ((28596,), (0x01, 0x29)),
    1257: ((28594, 28603), (0x25, 0x26, 0x27)),
}
_ANY_LANGUAGE = (0, 1200, 20127, 65001)

Values = dict[tuple[int, int], bytes]  # properties as they are stored, by tag and type


def page_codec(page: int) -> str | None:
    return codec(page_name(page))


def is_internet_address(address: str) -> bool:
    """Exchange's own addresses, such as `/O=…/CN=…`, mean nothing outside it."""
    return "@" in address and not address.startswith("/")


def mailbox(name: str, addresses: Iterable[str]) -> str:
    """`Name <address>`, or whichever of the two there is."""
    name, address = name.strip("'"), next(filter(is_internet_address, addresses), "")
    return f"{name} <{address}>" if name and address and address not in name else name or address


class Properties:
    def __init__(self, storage: Storage, decoder: Decoder, parent: "Properties | None" = None):
        self._storage = storage
        self._decoder = decoder
        table = _stream(storage, FIXED)[8 if parent else 32 :]
        entries = struct.iter_unpack("<2xH4xQ", table[: len(table) // 16 * 16])
        self._fixed: dict[int, int] = dict(entries)
        self._codec: str | None = parent._codec if parent else page_codec(self._code_page())

    def _code_page(self) -> int:
        if own := self.number(MESSAGE_CODE_PAGE):
            return own
        sent_as, language = self.number(INTERNET_CODE_PAGE), self.number(LOCALE) & 0x3FF
        if sent_as in _ANY_LANGUAGE:
            return next((page for page, (_, users) in _STORED_AS.items() if language in users), 0)
        return next((page for page, (forms, _) in _STORED_AS.items() if sent_as in forms), sent_as)

    def number(self, tag: int) -> int:
        return self._fixed.get(tag, 0) & 0xFFFFFFFF

    def time(self, tag: int) -> str:
        """Outlook writes a date in the year 4501 for none."""
        seconds = self._fixed.get(tag, 0) // 10_000_000
        if not 0 < seconds < 2800 * 365 * 86_400:
            return ""
        return (datetime(1601, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)).isoformat()

    def binary(self, tag: int) -> bytes:
        return _stream(self._storage, _name(tag, BINARY))

    def binaries(self, tag: int) -> bytes:
        """One binary value, or a list of them in a row. An msg file has a stream for each."""
        names = sorted(
            name for name in self._storage if name.startswith(_name(tag, BINARIES) + "-")
        )
        return self.binary(tag) + b"".join(_stream(self._storage, name) for name in names)

    def has_binary(self, tag: int) -> bool:
        return _name(tag, BINARY) in self._storage

    def folder(self, tag: int) -> Storage:
        return _folder(self._storage, _name(tag, OBJECT))

    def text(self, tag: int) -> str:
        if wide := _stream(self._storage, _name(tag, UNICODE)):
            return self._decoder.wide_text(wide)
        return self.narrow_text(_stream(self._storage, _name(tag, STRING)))

    def narrow_text(self, data: bytes) -> str:
        return self._decoder.text(data.rstrip(b"\0"), self._codec)

    def line(self, *tags: int) -> str:
        """The first of these properties that has a value, on one line."""
        return next(filter(None, (one_line(self.text(tag)) for tag in tags)), "")

    def children(self, prefix: str) -> Iterator["Properties"]:
        for name, value in sorted(self._storage.items()):
            if name.startswith(prefix) and isinstance(value, dict):
                yield Properties(value, self._decoder, self)

    def named(self) -> dict[int, int]:
        """The tag that this file gave to each of Outlook's further properties."""
        entries = _stream(_folder(self._storage, NAMES), _name(NAME_ENTRIES, BINARY))
        found = struct.iter_unpack("<IHH", entries[: len(entries) // 8 * 8])
        return {name: 0x8000 + index for name, kind, index in found if not kind & 1}

    def enclosed(self, tag: int, outer: "Properties") -> bytes:
        """The message in one of the attachments of `outer`, as a file of its own."""
        if not (message := self.folder(tag)):
            return b""
        table = _stream(message, FIXED)
        own = {FIXED: table[:24] + bytes(8) + table[24:]}  # its header is shorter than a file's
        return write_storage({**message, **own, NAMES: _folder(outer._storage, NAMES)})


def item_storage(
    message: Values, recipients: Sequence[Values], attachments: Sequence[Values], names: bytes
) -> Storage:
    """An item from another of Outlook's formats, laid out as in an msg file."""
    counts = struct.pack("<8x4I8x", *[len(recipients), len(attachments)] * 2)
    storage = _storage(message, counts)
    storage[NAMES] = {_name(NAME_ENTRIES, BINARY): names}
    for prefix, children in (RECIPIENT, recipients), (ATTACHMENT, attachments):
        storage |= {f"{prefix}#{i:08x}": _storage(c, bytes(8)) for i, c in enumerate(children)}
    return storage


def _storage(values: Values, header: bytes) -> Storage:
    storage: Storage = {}
    table = [header]
    for (tag, kind), data in values.items():
        kind = BINARY if kind == BINARIES else kind  # Its values stay in a row, as a pst has them.
        if kind in _FIXED_SIZE:
            table.append(struct.pack("<HH4x8s", kind, tag, data))
        elif kind in (UNICODE, STRING, BINARY):
            table.append(struct.pack("<HH4xQ", kind, tag, len(data)))
            storage[_name(tag, kind)] = data
    return storage | {FIXED: b"".join(table)}


def _name(tag: int, kind: int) -> str:
    return f"__substg1.0_{tag:04x}{kind:04x}"


def _stream(storage: Storage, name: str) -> bytes:
    value = storage.get(name)
    return value if isinstance(value, bytes) else b""


def _folder(storage: Storage, name: str) -> Storage:
    value = storage.get(name)
    return value if isinstance(value, dict) else {}
