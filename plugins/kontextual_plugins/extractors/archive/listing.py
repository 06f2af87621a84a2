"""What all archives share: their entries, and the document that is the table of them."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

from kontextual import DocumentBuilder, ExtractionError, ExtractorInfo, NormalizedDocument, Source
from kontextual_plugins.reading.contents import MOST_ROWS, Add, add_table

Header = TypeVar("Header")


class Unreadable(Exception):
    """Why a member cannot be unpacked. `cause` goes on from its name."""

    def __init__(self, code: str, cause: str) -> None:
        self.code, self.cause = code, cause

    def of_member(self) -> ExtractionError:
        """As the member's own outcome."""
        return ExtractionError(self.code, f"It {self.cause}.")


class Entry(NamedTuple, Generic[Header]):
    """A member as its archive lists it. `header` is what the format's reader finds it by.

    `other` says what it is if not a file, such as "a link".
    """

    name: str
    size: int
    header: Header
    other: str | None = None


class Listing:
    def __init__(self, source: Source, info: ExtractorInfo) -> None:
        self.document = DocumentBuilder(source, info)
        self._limits = source.limits
        self._rows: list[list[str]] = []
        self._refusals: list[tuple[str, str]] = []
        self._listed = self._unpacked = 0
        self._most_rows: float = math.inf
        self._has_content = False

    def admit(self, entries: Iterable[Entry[Header]]) -> list[Entry[Header]]:
        """All the entries, unless they pass a limit. Nothing has been unpacked by then."""
        return list(self._within_limits(entries))

    def unpack(self, entries: list[Entry[Header]], read: Callable[[Header], bytes]) -> None:
        """Hand over each file that `read` gives, and list the others with their reason."""
        self._each(entries, lambda entry: self.add(entry.name, read(entry.header)))

    def announce(
        self, entries: Iterable[Entry[Header]], mark: Callable[[Header], tuple[str, str]], add: Add
    ) -> None:
        """As `unpack`, but only tell of each file, with the token and handle from `mark`."""

        def tell(entry: Entry[Header]) -> None:
            token, handle = mark(entry.header)
            add(self._list(entry.name, entry.size), entry.size, token, handle)
            self._unpacked += 1
            self._has_content |= bool(entry.size)

        self._most_rows = MOST_ROWS
        self._each(self._within_limits(entries), tell)

    def _within_limits(self, entries: Iterable[Entry[Header]]) -> Iterator[Entry[Header]]:
        size = 0
        for count, entry in enumerate(entries, 1):
            size += entry.size
            self._limits.check_container(count, size)
            yield entry

    def _each(
        self, entries: Iterable[Entry[Header]], take: Callable[[Entry[Header]], None]
    ) -> None:
        for entry in entries:
            other = "a file manager's own record" if _is_litter(entry.name) else entry.other
            try:
                if other:
                    raise Unreadable("extraction.not_read", f"is {other}")
                take(entry)
            except Unreadable as refusal:
                name = self._list(entry.name, entry.size)
                self.lose(refusal.code, f"The member {name} {refusal.cause}.")

    def add(self, name: str, data: bytes) -> None:
        """Hand over a member that was unpacked."""
        self.document.attach(self._list(name, len(data)), data)
        self._unpacked += 1
        self._has_content |= bool(data)

    def lose(self, code: str, message: str) -> None:
        self.document.unsupported("member", message, code=code)
        self._refusals.append((code, message))

    def lose_the_rest(self) -> None:
        message = "The archive is cut short or damaged, so members may be missing or wrong."
        self.lose("extraction.corrupt", message)

    def build(self) -> NormalizedDocument:
        """The document. An archive that faults kept from yielding anything has failed."""
        faults = [refusal for refusal in self._refusals if refusal[0] != "extraction.not_read"]
        if faults and not self._has_content:
            code, message = faults[0]
            raise ExtractionError(code, f"Nothing in it can be unpacked. {message}")
        for code, message in faults:
            self.document.warn(code, message)
        add_table(self.document, self._rows, ["Name", "Bytes"], self._listed)
        self.document.fields["members"] = self._listed
        share = self._unpacked / (self._unpacked + len(faults)) if faults else 1.0
        return self.document.build(confidence=round(share, 2))

    def _list(self, name: str, size: int) -> str:
        name = "".join(c if c.isprintable() else " " for c in name)
        self._listed += 1
        if self._listed <= self._most_rows:
            self._rows.append([name, str(size)])
        return name


def locked() -> Unreadable:
    return Unreadable("extraction.encrypted", "is protected by a password")


def damaged() -> Unreadable:
    cause = "is damaged, or lies in another part of a split archive"
    return Unreadable("extraction.corrupt", cause)


def unopened(kind: str) -> ExtractionError:
    message = f"The {kind} is cut short or damaged, or is one part of a split archive."
    return ExtractionError("extraction.corrupt", message)


def _is_litter(name: str) -> bool:
    """Whether a member is what a file manager leaves beside the real files."""
    base = name.rpartition("/")[2]
    return base.startswith("._") or base in (".DS_Store", "Thumbs.db")


def decode_names(source: Source, names: list[bytes], default: str) -> list[str]:
    """Names in no declared encoding. Taken together they give the guess more to go on."""
    try:
        decoded = source.decode(b"\n".join(names)).split("\n")
    except ExtractionError:  # A name is no reason to lose the member.
        decoded = []
    return decoded if len(decoded) == len(names) else [n.decode(default, "replace") for n in names]
