"""What the engine needs of its plugins and of whatever runs them.

Any plugin may also have `unavailable() -> str | None`, to say why it cannot run here, and
`configure(options)`, to receive its table from `kontextual.toml`.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

from kontextual.extraction.source import Source
from kontextual.model.diagnostic import Diagnostic
from kontextual.model.document import NormalizedDocument
from kontextual.model.item import Gap, Item, Mount, Scan
from kontextual.model.plugin import (
    ConnectorInfo,
    EmbedderInfo,
    ExtractorInfo,
    SinkInfo,
    ValidatorInfo,
)
from kontextual.model.publication import Publication, Receipt
from kontextual.model.rendition import Rendition


class Extractor(Protocol):
    """One with `open_container(source, stream)` has a large file listed like a folder.

    One with `picture(source, page)` gives a page as PNG, at 2 pixels a point.
    """

    info: ExtractorInfo

    def extract(self, source: Source) -> NormalizedDocument | Rendition:
        """Read one file, or raise `ExtractionError`."""


class Validator(Protocol):
    info: ValidatorInfo

    def validate(self, document: NormalizedDocument) -> Iterable[Diagnostic]:
        """Findings about a document. Any with the severity `error` quarantines it."""


class Connector(Protocol):
    """One with `settle(outcomes)` is told, after each job, what became of its files.

    One with `subscribe(root, hint) -> Subscription` need not be polled by `watch`. It calls
    `hint(uri, is_folder, is_removal)`, from any thread, wherever something may have changed.

    One with `open(item) -> BinaryIO` gives a file as a seekable stream, and raises as `read` does.

    One with `changes(scan, cursor) -> Delta` can be a flow's source. The cursor is None at first,
    and then that of an earlier `Delta`, possibly the same one again.
    """

    info: ConnectorInfo

    def list(self, scan: Scan) -> Iterable[Item | Gap | Mount]:
        """Every file of the source. Raise if the listing may be incomplete."""

    def read(self, item: Item, limit: int) -> tuple[bytes, Item]:
        """A file's bytes, of which `limit` are enough, and the item as it was when they were read.

        Raise `FileNotFoundError` or `PermissionError`; any other `OSError` is a passing fault.
        """


class Subscription(Protocol):
    def keep_alive(self) -> None:
        """Called several times a second, to mend a subscription that has died.

        Raise `OSError` if it cannot be mended. The source is then polled.
        """

    def close(self) -> None: ...


class Embedder(Protocol):
    """One with `prepare(model) -> str` is asked first to fetch the model and to name its weights.

    Vectors that were made under another such name are never mixed with the new ones.
    """

    info: EmbedderInfo

    def embed(self, model: str, texts: Sequence[str], question: bool) -> Sequence[Sequence[float]]:
        """A vector for each passage or question, in order. Several threads may call at once."""


class Sink(Protocol):
    info: SinkInfo

    def publish(self, publication: Publication, settings: Mapping[str, Any]) -> Receipt:
        """Write all of the publication or none. If it is there already, return its receipt."""

    def reconcile(self, publication: Publication, settings: Mapping[str, Any]) -> Receipt | None:
        """Its receipt, or None if it is certainly absent. Raise if that cannot be known."""
