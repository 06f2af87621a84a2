"""What goes to a worker, and what comes back."""

from typing import Any, Literal

from msgspec import Struct

from kontextual.model.diagnostic import Diagnostic
from kontextual.model.item import Item
from kontextual.model.listing import Listed, Listing
from kontextual.model.uri import MEMBER

Verdict = Literal["succeeded", "skipped", "failed", "quarantined"]


class Errand(Struct, frozen=True, array_like=True):
    """Fetch the bytes with this digest: a file's, or a member's at these names. Or draw a page."""

    sha256: str
    members: tuple[str, ...]
    page: int | None


class Share(Struct, array_like=True):
    """A step in reading the file with this digest in `count` shares, as `Source.divide` allows.

    A task with a `number` does that share, and its reading has the one result. The last task has
    all `results` and no number. `spent` is the seconds that the steps up to this one have taken.
    """

    sha256: str
    count: int
    number: int | None = None
    results: tuple[bytes, ...] = ()
    spent: float = 0


class Task(Struct, frozen=True, array_like=True, gc=False):
    """Read one file for a job. Without `parse` it is only hashed, to see if it is already known.

    With `if_first`, the ledger is known to lack it, so it is parsed unless a worker has met it.
    A member brings its `data`, and the `media_type` that its container declared. That of a large
    container is `listed` instead, and the worker takes it out.
    """

    job: int
    item: Item
    parse: bool = True
    data: bytes | None = None
    media_type: str | None = None
    if_first: bool = False
    errand: Errand | None = None
    listed: Listed | None = None
    share: Share | None = None

    @property
    def is_member(self) -> bool:
        return self.data is not None or self.listed is not None

    @property
    def may_parse(self) -> bool:
        return self.parse or self.if_first


class Member(Struct, array_like=True):
    name: str
    extraction: "Extraction"


class Extraction(Struct, omit_defaults=True, gc=False):
    """What some bytes gave: a compressed document, or the reason why not.

    `recipe` says how, so that a later scan can tell whether it would do the same. `sha256` is
    empty if the file was not read. `seq` is its row, once the ledger holds it.
    """

    verdict: Verdict
    recipe: str
    sha256: str = ""
    size: int = 0
    media_type: str = ""
    diagnostics: tuple[Diagnostic, ...] = ()
    document_hash: str = ""
    body: bytes | None = None
    links: tuple[str, ...] = ()
    provenance: dict[str, Any] | None = None
    members: tuple[Member, ...] = ()
    extractor: tuple[str, str] = ("", "")
    seq: int | None = None

    @property
    def retriable(self) -> bool:
        return self.verdict == "failed" and any(found.retriable for found in self.diagnostics)

    @property
    def is_damaged(self) -> bool:
        """Whether a part was unreadable, so that a member which it lacks may only be lost."""
        return any(found.code == "extraction.corrupt" for found in self.diagnostics)

    @property
    def has_problem(self) -> bool:
        """Whether it, or a member at any depth, failed or was quarantined."""
        is_bad = self.verdict in ("failed", "quarantined")
        return is_bad or any(member.extraction.has_problem for member in self.members)


class Reading(Struct, array_like=True, gc=False):
    """A task's result. `item` is the file as it was when read; `sniffed` its type by content.

    A file that was only hashed has no `extraction`, and is `met` if a worker seems to have had
    its content. `reused` says that an earlier extraction served. `seconds` is the time that each
    extractor took for it and its members. A large container has a `listing` and no members.
    """

    job: int
    item: Item
    sha256: str = ""
    sniffed: str = ""
    extraction: Extraction | None = None
    reused: bool = False
    met: bool = False
    seconds: dict[str, float] | None = None
    data: bytes | None = None  # What an errand has fetched.
    listing: Listing | None = None
    share: Share | None = None  # In place of an extraction, while the file is divided.

    @property
    def is_part(self) -> bool:
        """Whether it is a listed container or one's member, and so cannot stand in for a file."""
        return self.listing is not None or MEMBER in self.item.uri
