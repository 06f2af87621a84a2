"""Reports on a workspace as a whole."""

from msgspec import Struct

from kontextual.model.job import Job, Outcome


class Status(Struct, frozen=True, kw_only=True):
    """`files` counts source files by their last outcome. `problems` holds the first 100."""

    workspace: str
    sources: tuple[str, ...]
    assets: int
    stale: int
    files: dict[str, int]
    cursor: int
    unfinished_jobs: int
    last_job: Job | None
    problems: tuple[Outcome, ...]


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
