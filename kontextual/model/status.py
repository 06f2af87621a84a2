"""Reports on a workspace as a whole."""

from typing import Generic, TypeVar

from msgspec import Struct

from kontextual.model.diagnostic import Diagnostic
from kontextual.model.job import Job, Outcome
from kontextual.model.passage import IndexStatus

T = TypeVar("T")


class Page(Struct, Generic[T], frozen=True):
    """A part of a list. `next` is the cursor that gives the following part, if there is one."""

    items: tuple[T, ...]
    next: str | None


class Status(Struct, frozen=True, kw_only=True):
    """`files` counts source files by their last outcome, and `queued_files` those that wait.

    `problems` holds the first 100 of them, and `causes` counts all by their code. `seconds` is
    the time that each extractor has taken since the workspace was made. `source_faults` says why
    a source could not be listed when that was last tried. `flow_lags` is what each flow has yet to
    deliver, in its source's unit, or None if that is unknown.
    """

    workspace: str
    sources: tuple[str, ...]
    assets: int
    stale: int
    files: dict[str, int]
    cursor: int
    unfinished_jobs: int
    last_job: Job | None
    problems: tuple[Outcome, ...]
    source_faults: dict[str, Diagnostic]
    causes: dict[str, int]
    held_deletions: int
    queued_files: int
    seconds: dict[str, float]
    index: IndexStatus
    flow_lags: dict[str, int | None] = {}


class Pruned(Struct, frozen=True):
    """How many of each were dropped."""

    versions: int
    assets: int
    changes: int
    jobs: int
    receipts: int


class Preview(Struct, frozen=True):
    """What an ingestion would do: the files to read, those that are gone, and how many neither."""

    read: tuple[str, ...]
    missing: tuple[str, ...]
    unchanged: int
