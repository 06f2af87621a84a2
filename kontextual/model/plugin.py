"""What plugins say about themselves, and what connectors list."""

from msgspec import Struct

from kontextual.model.document import Depth


class ExtractorInfo(Struct, frozen=True, kw_only=True):
    """An extractor's name and what it reads. A new `version` re-extracts the files it has read.

    Of several extractors for one file, the highest `priority` wins, then a third party's.
    """

    name: str
    version: str
    media_types: tuple[str, ...]
    extensions: tuple[str, ...] = ()
    depth: Depth = "text"
    priority: int = 0


class ConnectorInfo(Struct, frozen=True, kw_only=True):
    """A connector's name, the URI schemes that it serves and what it can do.

    The engine acts on two capabilities. `selects`: it applies the scan's `paths` and `ignored`
    itself. `remote`: reads are slow, so several run at once. At most `max_workers` of this
    machine's workers read from it, for a server that allows few connections.
    """

    name: str
    version: str
    schemes: tuple[str, ...]
    source_types: tuple[str, ...] = ("file", "directory")
    capabilities: tuple[str, ...] = ()
    max_workers: int | None = None


class ValidatorInfo(Struct, frozen=True, kw_only=True):
    """A validator's name. A new `version` has every document judged again."""

    name: str
    version: str


class SinkInfo(Struct, frozen=True, kw_only=True):
    """A sink's name, its settings, and what it promises about recovery.

    `safe_retry`: publishing again changes nothing. `atomic_receipt`: data and receipt appear
    together. `visible_receipts`: a receipt that exists is always found. `retention_days`: how
    long receipts last; `math.inf` is for good and None is unknown.
    """

    name: str
    version: str
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    safe_retry: bool = True
    atomic_receipt: bool = False
    visible_receipts: bool = False
    retention_days: float | None = None


class EmbedderInfo(Struct, frozen=True, kw_only=True):
    """An embedder's name, with which its models are named: `NAME:MODEL`.

    A new `version` has every passage embedded again.
    """

    name: str
    version: str


class Plugin(Struct, frozen=True, kw_only=True):
    """A line of `plugins list`. One that failed to load has the kind `plugin`."""

    kind: str
    name: str
    package: str
    version: str = ""
    available: bool = True
    reason: str | None = None
    media_types: tuple[str, ...] = ()
    extensions: tuple[str, ...] = ()
    depth: Depth | None = None
    schemes: tuple[str, ...] = ()
    source_types: tuple[str, ...] = ()
    capabilities: tuple[str, ...] = ()
