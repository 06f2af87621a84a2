"""Jobs and their reports."""

from datetime import UTC, datetime, timedelta
from typing import Literal

from msgspec import Struct, field

from kontextual.model.diagnostic import Diagnostic
from kontextual.model.options import Options

State = Literal[
    "queued",  # Waiting for its first run.
    "running",  # Claimed under a lease.
    "completed",  # Created, updated, moved or skipped.
    "partially_completed",  # A parent with good children and bad ones.
    "failed",  # No document could be made, or attempts ran out.
    "quarantined",  # Validation refused the source or the output.
    "retried",  # Waiting to run again.
    "canceled",  # Stopped on request, before publication.
]
Kind = Literal["ingest", "file", "submit", "flow", "upkeep"]
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def moment(seconds: float) -> datetime:
    return _EPOCH + timedelta(0, seconds)  # On Windows, `fromtimestamp` ends with the year 3000.


class Counts(Struct, kw_only=True):
    """The first five add up to the files that a job saw. The others overlap them."""

    succeeded: int = 0
    skipped: int = 0
    failed: int = 0
    quarantined: int = 0
    canceled: int = 0
    retriable: int = 0
    moved: int = 0
    deleted: int = 0
    new_problems: int = 0

    def add(self, name: str, amount: int = 1) -> None:
        setattr(self, name, getattr(self, name) + amount)


class Outcome(Struct, frozen=True, gc=False):
    """What became of one file.

    `outcome` is succeeded, skipped, failed, quarantined or canceled, and `pending` until then.
    `action` is what that meant for its asset: created, updated, moved, restored or unchanged.
    A watcher also reports the outcomes `deleted` and `held`.
    """

    uri: str
    outcome: str
    diagnostics: tuple[Diagnostic, ...] = ()
    action: str | None = None
    asset_id: str | None = None
    version: int | None = None
    job_id: str | None = None


class Request(Struct, frozen=True, kw_only=True):
    """What a parent job was asked to do.

    `flow` names the flow that it runs or serves. With `together`, all of its files are published
    in one transaction. `plugins` names the third parties' plugins that its runner must have.
    """

    sources: tuple[str, ...]
    options: Options = Options()
    actor: str
    correlation_id: str
    flow: str | None = None
    together: bool = False
    plugins: tuple[str, ...] = ()


class Summary(Struct, kw_only=True):
    """What a parent job knows beyond its children.

    `unchanged` counts the files that needed no child, and `pages` names the lists of them.
    With `retries_known`, a file that an earlier job found bad is read again. `may_move` says
    that its end has something to decide: files went missing, or content may have changed places.
    `counts` and `members` are the totals, kept once the job has ended.
    """

    unchanged: Counts = field(default_factory=Counts)
    pages: list[str] = []
    deleted: int = 0
    held: int = 0
    diagnostics: list[Diagnostic] = []
    retries_known: bool = False
    may_move: bool = False
    counts: Counts | None = None
    members: Counts | None = None


class Event(Struct, frozen=True):
    """A job's entry into a state."""

    state: State
    time: datetime
    actor: str


class Progress(Struct, frozen=True):
    """How many of the files that a job must read are done."""

    job_id: str
    done: int
    total: int


class Retry(Struct, frozen=True):
    """Whether `retry` would accept the job, and where its automatic attempts stand."""

    possible: bool
    attempts: int
    max_attempts: int
    next_attempt_at: datetime | None


class Job(Struct, frozen=True, kw_only=True):
    """A job's status. `failures` and `assets` hold the first 100; `Workspace.items` has all."""

    job_id: str
    correlation_id: str
    state: State
    actor: str
    counts: Counts
    kind: Kind
    stage: str | None
    parent_id: str | None
    flow: str | None
    sources: tuple[str, ...]
    options: Options
    members: Counts
    held_deletions: int
    diagnostics: tuple[Diagnostic, ...]
    failures: tuple[Outcome, ...]
    assets: tuple[str, ...]
    retry: Retry
    created_at: datetime
    events: tuple[Event, ...]
