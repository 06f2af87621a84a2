"""A version's bytes, from the first of its copies that still has them."""

from msgspec.structs import replace

from kontextual.ledger.drivers.database import Database
from kontextual.ledger.queries import roots
from kontextual.model.asset import Asset
from kontextual.model.diagnostic import Diagnostic
from kontextual.model.errors import KontextualError
from kontextual.model.extraction import Errand, Task
from kontextual.model.item import Item
from kontextual.model.options import Options
from kontextual.model.uri import MEMBER, to_path
from kontextual.workers.pool import Pool

COPIES_TRIED = 5


def fetch(db: Database, pool: Pool, asset: Asset, page: int | None = None) -> bytes:
    """With `page`, a picture of it. Containers are opened, and pages drawn, in a worker."""
    if page is not None and page < 1:
        raise KontextualError("asset.not_found", f"{to_path(asset.uri)} has no page {page}.")
    known, causes = roots.load(db), list[Diagnostic]()
    for copy in asset.sources[:COPIES_TRIED]:
        file, *members = copy.uri.split(MEMBER)
        root = roots.nearest(known, file)
        size = 1 if members else asset.document.source.size
        errand = Errand(asset.provenance.source_sha256, tuple(members), page)
        options = root.options if root else Options()
        with pool.lane(replace(options, max_size=max(options.max_size, size)), [file]) as lane:
            [reading] = lane.run([Task(0, Item(file, "", size), errand=errand)])
        if reading.data is not None:
            return reading.data
        assert reading.extraction, "an errand gives data or a reason"
        causes += reading.extraction.diagnostics
    cause = causes[0]
    message = f"{to_path(asset.uri)}: {cause.message}"
    raise KontextualError(cause.code, message, cause.hint, cause.retriable)
