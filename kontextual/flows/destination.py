"""Compare a flow's destination with the ledger, which a restore may have set back.

A restart first goes through the assets that the destination holds and the source will not give
again, and sends each as it is now, or its deletion. Only then does the source begin anew.
"""

from bisect import bisect_right
from functools import cached_property

from msgspec.structs import replace

from kontextual.flows.delivery import blamed
from kontextual.flows.inbox import Inbox
from kontextual.flows.sources import FileSource, FlowSource
from kontextual.jobs.context import Context
from kontextual.ledger import schema
from kontextual.ledger.queries import flows
from kontextual.ledger.queries.leases import Lease
from kontextual.model.errors import KontextualError
from kontextual.model.flow import Definition
from kontextual.model.progress import RESTART, Cursor, Entry, Selection
from kontextual.model.publication import Sender

AHEAD = "flow.ahead"
# A restart's position as `migrate` leaves it, and once it has asked the sink. After that, it is
# the id of the last asset that was put right. Both of these sort before any id.
ASKED, BEGUN = Cursor("!", RESTART), Cursor("#", RESTART)
BATCH = 200  # Assets.


class Destination:
    def __init__(
        self, context: Context, lease: Lease, definition: Definition, source: FlowSource
    ) -> None:
        self._db = context.db
        self._lease = lease
        self._address = definition.address
        self._source = source
        self._sink = context.registry.named("sink", definition.design.sink.type)
        self._settings = definition.design.sink.settings
        self._sender = Sender(schema.workspace_id(context.db), definition.name)

    def check(self) -> None:
        """Raise if it has publications of this flow that the ledger knows nothing of."""
        db, name, theirs = self._db, self._address.flow, 0
        if hasattr(self._sink, "last_sequence"):
            with blamed(self._sink):
                theirs = int(self._sink.last_sequence(self._sender, self._settings))
        entry, ours = flows.entry(db, self._address), flows.last_sequence(db, self._address)
        if entry and entry.position == ASKED:
            with self._lease.write():
                flows.skipped(db, name, max(0, theirs - ours))
                flows.set_entry(db, self._address, replace(entry, position=BEGUN))
        elif theirs > ours:
            self._lease.check()  # If another runner has taken over, those publications are its.
            message = (
                f"The destination of the flow {name} is ahead of the ledger: it has publication "
                f"{theirs}, and the ledger knows of {ours}. The workspace was restored from an "
                "older copy, or a copy of it delivers there too."
            )
            hint = f"`kontextual flow migrate {name} --restart` makes it equal to the workspace."
            raise KontextualError(AHEAD, message, hint)

    def select(self, entry: Entry) -> Selection | None:
        """The next batch of a restart. With None, the source has its turn."""
        assert isinstance(entry.position, Cursor)
        start = bisect_right(self._due, entry.position.token or "", key=lambda pair: pair[0])
        if batch := self._due[start : start + BATCH]:
            return Selection(Cursor(batch[-1][0], RESTART), assets=dict(batch))
        with self._lease.write():
            flows.set_entry(self._db, self._address, replace(entry, position=None))
        return None

    @cached_property
    def _due(self) -> list[tuple[str, str]]:
        held: dict[str, str] = {}
        if hasattr(self._sink, "holdings"):
            with blamed(self._sink):
                held = dict(self._sink.holdings(self._sender, self._settings))
        if isinstance(self._source, Inbox):  # Its files are gone, so only the ledger has them.
            held |= flows.assets_within(self._db, self._source.root)
        elif not isinstance(self._source, FileSource):
            current = flows.current_assets(self._db, list(held))  # The feed gives these again.
            held = {asset_id: uri for asset_id, uri in held.items() if asset_id not in current}
        return sorted(held.items())
