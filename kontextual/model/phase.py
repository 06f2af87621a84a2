"""Where a job stands: its state, and all else that decides what may happen to it next."""

from enum import Enum

from kontextual.model.job import State


class Phase(Enum):
    """A request's files are jobs too, and so is a flow's run. The schema allows no other pair."""

    QUEUED = "queued", None  # For `kontextual work`.
    DUE = "queued", "due"  # Its caller means to run it at once.

    RUNNING = "running", None  # A file that is being read, or a flow between two publications.
    LISTING = "running", "listing"
    EXTRACTING = "running", "extracting"
    REDOING = "running", "redoing"  # It had ended, and runs only for the files that were retried.
    PREPARED = "running", "prepared"  # A file whose result waits for the end of its scan.
    PUBLISHING = "running", "publishing"
    RECONCILING = "running", "reconciling"

    RETRIED = "retried", None  # It will start over.
    INTERRUPTED = "retried", "interrupted"  # It will list again, and keep what it has read.
    REDO = "retried", "redo"

    COMPLETED = "completed", None
    PARTIALLY_COMPLETED = "partially_completed", None
    QUARANTINED = "quarantined", None
    FAILED = "failed", None
    ABORTED = "failed", "aborted"  # A request that broke off before it reached its deletions.
    CANCELED = "canceled", None

    def __init__(self, state: State, stage: str | None) -> None:
        self.state = state
        self.stage = stage

    @classmethod
    def of(cls, state: str, stage: str | None = None) -> "Phase":
        return next(phase for phase in cls if phase.value == (state, stage))

    @property
    def shown_stage(self) -> str | None:
        """What users see as the `stage`."""
        if self.state != "running":
            return None
        return Phase.EXTRACTING.stage if self is Phase.REDOING else self.stage

    @property
    def is_in_doubt(self) -> bool:
        """A sink may have the publication, so the job can neither fail nor be canceled."""
        return self in (Phase.PUBLISHING, Phase.RECONCILING)

    @property
    def saw_its_end(self) -> bool:
        """Whether a request that can be retried had dealt with its files and its deletions."""
        return self in (Phase.PARTIALLY_COMPLETED, Phase.QUARANTINED, Phase.FAILED)

    @property
    def without_runner(self) -> "Phase":
        """What a running job becomes when its lease ends."""
        if self.is_in_doubt:
            return Phase.RECONCILING
        if self in (Phase.LISTING, Phase.EXTRACTING):
            return Phase.INTERRUPTED
        return Phase.REDO if self is Phase.REDOING else Phase.RETRIED
